"""Language models: `dialogue` decides what to ask, one committed step at a time, and `calling` asks it."""

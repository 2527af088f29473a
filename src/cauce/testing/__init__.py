"""`cauce test`: files that give a run its input and its results, and say what it must do."""

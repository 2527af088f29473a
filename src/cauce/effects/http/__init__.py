"""The `http` module: `request` describes a call, and `exchange` makes it."""

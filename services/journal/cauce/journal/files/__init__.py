"""The store of files. It is here since the journal is the one service on a run's path that knows the database."""

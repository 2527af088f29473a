"""The built-in node types, one to a file. Each file's `MODULE` is found without being listed."""

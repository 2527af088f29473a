"""The types of credential. Each file defines `CREDENTIAL`, and is found by itself."""

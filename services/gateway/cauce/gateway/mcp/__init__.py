"""The Model Context Protocol. Only `surface` is imported before the first request."""

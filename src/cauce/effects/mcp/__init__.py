"""MCP as a client: the official SDK, on Cauce's guarded HTTP client."""

"""Signing in with OpenID Connect, in a browser and for the command line."""

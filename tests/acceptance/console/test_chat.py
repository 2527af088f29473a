"""A chat's page."""

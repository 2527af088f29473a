"""Connectors: an API's operations as data, from which `api` nodes are checked and their requests are made."""

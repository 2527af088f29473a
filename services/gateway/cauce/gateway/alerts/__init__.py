"""Checking alert rules. Their incidents are kept by the engines: see `engine/handlers/alerts.py`."""

"""Credentials: their types, their encryption, and keeping them out of what users can read."""

from cauce.credentials.redaction import redact_request

__all__ = ["redact_request"]

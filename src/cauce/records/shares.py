"""Work is shared out by namespace, then by workflow, then by credential."""

from functools import lru_cache

from cauce.fairness.queue import Share
from cauce.records.names import namespace_of


@lru_cache(maxsize=4_096)
def share_of(workflow: str, credential: str = "") -> Share:
    """From the names as they are stored."""
    return namespace_of(workflow), workflow, credential

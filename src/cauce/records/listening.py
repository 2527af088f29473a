"""Following what a run's effects say while they are performed. None of it is committed."""

from cauce.logstream.records import Growable, Query, Reply
from cauce.records.homes import ToRun


class Listen(Growable, ToRun, Query, frozen=True):
    """Also has the run followed for a while, even if it has yet to start."""

    nodes: tuple[str, ...] | None
    """None for those that answer."""
    feed: str = ""
    position: int = 0


class Heard(Growable, Reply, frozen=True):
    feed: str
    position: int
    """Both for the next `Listen`."""
    news: tuple[bytes, ...]
    waits_for: str
    """The kind of wait that holds the run up, `queued`, or nothing."""

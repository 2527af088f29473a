"""What a run has paid for."""

from cauce.logstream.records import Event, Growable
from cauce.workflow.usage import Usage


class UsageNoted(Growable, Event, frozen=True):
    """Of the attempt that ends next, in the same transaction."""

    run: str
    step: int
    usage: Usage

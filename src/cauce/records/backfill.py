"""Runs for the past instants of a schedule."""

from cauce.logstream.records import Event, Growable
from cauce.records.triggers import StartTriggered


class StartBackfill(StartTriggered, frozen=True):
    """Its run is never skipped, and shares no window. An empty `trigger` is the workflow's own `schedule`."""


class RunBackfilled(Growable, Event, frozen=True):
    """Follows the run's `RunStarted` in the same transaction."""

    run: str

"""A draft run brings its own definition, which never enters the catalog."""

from typing import Self

from msgspec.structs import replace

from cauce.logstream.records import Event, Growable
from cauce.records.commands import StartRun

DRAFT_VERSION = 0
"""The `version` of a draft run. A deployed one counts from 1."""


class Draft(Growable, frozen=True):
    definition: bytes
    stop_after: str = ""
    """The node with which the run ends, if it is not to run whole."""
    trigger: str = ""
    """The one in whose place it runs."""


class StartDraft(Growable, StartRun, frozen=True):
    """Its input has been checked against the draft."""

    draft: Draft = Draft(b"")

    def logged(self) -> Self:
        return replace(super().logged(), draft=Draft(b""))


class DraftAttached(Growable, Event, frozen=True):
    """Follows the run's `RunStarted` in the same transaction."""

    run: str
    draft: Draft


class BranchLeftOut(Growable, Event, frozen=True):
    """A token stood at a node that does not lead to `stop_after`."""

    run: str
    scope: int
    place: int

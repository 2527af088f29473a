"""Calls through a credential that has limits wait for a permit from its home. `engine/handlers/permits.py` has more."""

from enum import IntEnum

from cauce.logstream.records import Command, Event, Growable
from cauce.records.homes import ToStep
from cauce.records.routing import partition_of
from cauce.records.values import StepRef


class Permit(IntEnum):
    NOT_NEEDED = 0
    ASKED = 1
    HELD = 2


class Use(IntEnum):
    """What became of a permit."""

    UNKNOWN = 0
    NONE = 1
    ANSWERED = 2
    FAILED = 3
    """In a way that an outage would explain."""


class _ToGate(Command, frozen=True):
    credential: str

    def home_among(self, partitions: int) -> int:
        return partition_of(self.credential, partitions)


class AskPermit(Growable, _ToGate, frozen=True):
    workflow: str
    step: StepRef
    at_front: bool


class SpendPermit(Growable, _ToGate, frozen=True):
    """The call is under way, so its span of the rate limit can begin."""

    step: StepRef


class ReturnPermit(Growable, _ToGate, frozen=True):
    """Gives up the permit or the place in the line, so a permit that crosses it is returned as well."""

    workflow: str
    step: StepRef
    pause_ms: int = 0
    """The receiver has asked for this long without calls."""
    use: Use = Use.UNKNOWN


class OpenGate(Growable, _ToGate, frozen=True):
    due_ms: int


class UsePermit(Growable, ToStep, frozen=True):
    fair: bool = True
    """The last call through the credential was answered."""


class ReviewPermit(Growable, ToStep, frozen=True):
    """The job lacks a permit that it has come to need, or holds one that it cannot use."""


class DeferJob(Growable, ToStep, frozen=True):
    """Nothing was sent, or it was refused, and the job must wait for its credential's consent."""


class JobRequeued(Growable, Event, frozen=True):
    """The job has not begun. It is in its lane unless it has asked for a permit."""

    job: str
    permit: Permit
    slowdowns: int
    awaited_consent: bool
    fair_tries: int = 0


class PermitAsked(Growable, Event, frozen=True):
    credential: str
    workflow: str
    step: StepRef
    at_front: bool


class PermitIssued(Growable, Event, frozen=True):
    """To the first in this workflow's line, which then goes behind the other workflows' lines."""

    credential: str
    workflow: str


class PermitSpent(Growable, Event, frozen=True):
    credential: str
    step: StepRef
    free_ms: int
    """When it stops counting against the rate."""


class PermitReturned(Growable, Event, frozen=True):
    credential: str
    workflow: str
    step: StepRef


class GateSet(Growable, Event, frozen=True):
    credential: str
    now_ms: int
    closed_until_ms: int
    due_ms: int
    """Of its `OpenGate` timer; 0 for none."""
    failures: int = 0

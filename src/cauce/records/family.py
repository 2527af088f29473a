"""What a run and the child that it waits for tell each other. `engine/runs/family.py` has the rules."""

from typing import Self

from msgspec.structs import replace

from cauce.logstream.records import Event, Growable
from cauce.records.homes import ToRun, ToStep
from cauce.records.values import Failure, StepRef, Verdict


class ChildEnded(Growable, ToStep, frozen=True):
    child: str
    output: bytes
    failure: Failure | None = None
    verdict: Verdict = Verdict.UNKNOWN
    retryable: bool = False
    acted_once: bool = False

    def logged(self) -> Self:
        return replace(self, output=b"")


class RetryParent(Growable, ToStep, frozen=True):
    """The child has been retried, and goes on once it is answered with `RejoinChild`."""

    child: str


class RejoinChild(Growable, ToRun, frozen=True):
    """The child goes on, and reports to this step. Without one, nobody waits for it any more."""

    step: StepRef | None
    may_repeat: bool = True
    """A person asks for it, so an `atMostOnce` node at which the child failed may be sent again."""


class StopChild(Growable, ToRun, frozen=True):
    resumable: bool


class RunSuspended(Growable, Event, frozen=True):
    """The run is about to end as cancelled, and stays as resumable as a failed one."""

    run: str


class ChildActedOnce(Growable, Event, frozen=True):
    """A child of the run, or a run below that, has begun an `atMostOnce` step."""

    run: str


class ParentAwaited(Growable, Event, frozen=True):
    run: str


class RunRejoined(Growable, Event, frozen=True):
    run: str
    step: StepRef | None

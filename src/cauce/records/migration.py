"""Moving a run to another version of its workflow. `engine/runs/versions.py` has the rules."""

from cauce.logstream.records import Event, Growable
from cauce.records.homes import ToRun
from cauce.records.values import StepRef

LATEST = 0


class MigrateRun(Growable, ToRun, frozen=True):
    """Answers `RunAccepted`, NOT_FOUND, or CONFLICT with the reason.

    If the run needs its workflow's variables first, the answer is `Done`, and the true one follows for those who wait.
    """

    version: int = LATEST
    memory: dict[str, bytes] | None = None

    @property
    def idempotent(self) -> bool:
        return True


class RunMigrated(Growable, Event, frozen=True):
    run: str
    version: int
    keeps_trail: bool
    start: str
    """Its first node now, if it has not begun."""


class StepRerouted(Growable, Event, frozen=True):
    """An open step leads where its node does in the version that the run moves to."""

    step: StepRef
    next: tuple[str, ...]
    timeout_path: tuple[str, ...] | None

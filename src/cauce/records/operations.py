"""Operations: one action on many runs. `engine/handlers/operations.py` tells how one goes."""

from enum import StrEnum
from typing import Self

from msgspec.structs import replace

from cauce.logstream.records import Event, Growable, Query, Reply
from cauce.records.homes import ToCatalog, ToRun, ToWorkflow
from cauce.records.migration import MigrateRun
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.records.values import RunStatus

OWN_VERSION = -1


class Action(StrEnum):
    RETRY = "retry"
    CANCEL = "cancel"
    MIGRATE = "migrate"


class OperationStatus(StrEnum):
    SELECTING = "selecting"
    RUNNING = "running"
    STOPPING = "stopping"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"


class Outcome(StrEnum):
    PENDING = "pending"
    DONE = "done"
    REFUSED = "refused"
    SKIPPED = "skipped"
    """It no longer matched, or there was nothing to do."""


class Order(Growable, frozen=True):
    """What to do to each run, and the parts of the filter that its engine checks once more as it does so."""

    action: Action
    version: int = OWN_VERSION
    """A number, `LATEST` or `OWN_VERSION`."""
    dry_run: bool = False
    status: RunStatus | None = None
    on_version: int | None = None
    waiting_at: str | None = None


class Plan(Growable, frozen=True):
    order: Order
    filter: bytes
    """JSON, as the API takes it."""
    rate: float
    """Runs a second."""
    concurrency: int
    """How many of the runs that it retried may be queued or running."""
    by: str


class Target(Growable, frozen=True):
    run: str
    is_child: bool = False
    """Its parent waits for it."""
    outcome: Outcome = Outcome.PENDING
    reason: str = ""


class Refusal(Growable, frozen=True):
    reason: str
    count: int
    run: str
    """The first."""


class Standing(Growable, frozen=True):
    created_ms: int
    status: OperationStatus = OperationStatus.SELECTING
    error: str = ""
    turn: int = 0
    """Counts what drivers have had it do, so that nothing is done twice."""
    page_token: str = ""
    matched: int = 0
    """Its targets are numbered from 0, newest first."""
    left_out: int = 0
    begun: int = 0
    """So many, from the oldest, have been dealt with or are `pending`."""
    pending: int = 0
    done: int = 0
    refused: int = 0
    skipped: int = 0
    refusals: tuple[Refusal, ...] = ()
    driver: str = ""
    leased_ms: int = 0
    acted_ms: int = 0
    pause_ms: int = 0
    """After `acted_ms`, to keep its rate."""
    ended_ms: int = 0
    due_ms: int = 0
    """Of its `ExpireOperation` timer."""
    expired: bool = False


class Operation(Growable, frozen=True):
    id: str
    plan: Plan
    standing: Standing


class ToOperation(Growable, ToCatalog, frozen=True):
    """Unless another answer is named, it is `Operations` with this one, or NOT_FOUND."""

    id: str

    @property
    def idempotent(self) -> bool:
        return True


class BeginOperation(ToOperation, frozen=True):
    """A known id gives the existing one."""

    plan: Plan


class StopOperation(ToOperation, frozen=True):
    error: str = ""


class GetOperation(ToOperation, Query, frozen=True):
    pass


class ListTargets(ToOperation, Query, frozen=True):
    """Answers `Targets`, oldest first."""

    skip: int
    limit: int
    outcome: Outcome | None = None


class ExpireOperation(ToOperation, frozen=True):
    due_ms: int


class TakeTurn(ToOperation, frozen=True):
    """Answers `Turn`, or `NoTurn` and later perhaps a sooner one. NOT_FOUND once it has ended."""

    driver: str


class AddTargets(ToOperation, frozen=True):
    """Answers `Done`. An empty `page_token` ends the selection."""

    turn: int
    targets: tuple[Target, ...]
    left_out: int
    page_token: str

    def logged(self) -> Self:
        return replace(self, targets=())


class ActOnTargets(ToOperation, frozen=True):
    """Answers `Done`."""

    turn: int
    matching: tuple[bool, ...]
    """For each of the next targets, whether history says that it still matches."""


class NoteOutcome(ToOperation, frozen=True):
    place: int
    outcome: Outcome
    reason: str = ""


class ListOperations(Growable, ToCatalog, Query, frozen=True):
    """Answers `Operations`, newest first."""

    after: str
    limit: int
    namespace: str = DEFAULT_NAMESPACE


class AwaitOperations(Growable, ToCatalog, Query, frozen=True):
    """Answers `OpenOperations`, of all namespaces, waiting for a change if they are the `known` ones."""

    known: tuple[str, ...]


class ActOnRun(Growable, ToRun, frozen=True):
    """Always leads to one `NoteOutcome`."""

    operation: str
    place: int
    order: Order
    since_ms: int
    """When the operation was asked for."""
    memory: dict[str, bytes] | None = None


class FetchMemory(Growable, ToWorkflow, frozen=True):
    """Sends the command again, with the workflow's variables as its `memory`."""

    then: ActOnRun | MigrateRun


class Operations(Growable, Reply, frozen=True):
    operations: tuple[Operation, ...]
    more: bool = False


class OpenOperations(Growable, Reply, frozen=True):
    ids: tuple[str, ...]


class Targets(Growable, Reply, frozen=True):
    targets: tuple[Target, ...]
    next_skip: int
    """0 at the end."""


class Turn(Growable, Reply, frozen=True):
    operation: Operation
    upcoming: tuple[str, ...]
    """The next targets' runs."""


class NoTurn(Growable, Reply, frozen=True):
    wait_ms: int


class OperationBegan(Growable, Event, frozen=True):
    id: str
    plan: Plan
    created_ms: int


class OperationChanged(Growable, Event, frozen=True):
    """Its targets beyond `matched` go. So does all of it, once it has `expired` and has none left."""

    id: str
    standing: Standing


class TargetsAdded(Growable, Event, frozen=True):
    id: str
    targets: tuple[Target, ...]


class OutcomeNoted(Growable, Event, frozen=True):
    id: str
    place: int
    outcome: Outcome
    reason: str

"""The parts that several records share."""

from enum import IntEnum, StrEnum
from typing import TypeAlias

from cauce.logstream.records import Growable, Value

Payload: TypeAlias = bytes | int
"""Users' data: small JSON in place, else the number of one of the run's blobs (see `BlobStored`)."""

ROOT_SCOPE = 0
"""A scope is the run itself or one iteration. Other scopes, and steps, are numbered by log position."""


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCESS = "success"
    ERROR = "error"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"


class WaitKind(StrEnum):
    """Each has a file in `engine/waits`. What other services must know of them is here."""

    EFFECT = "effect"
    TASK = "task"
    VARIABLE = "variable"
    PUBLISH = "publish"
    LOOP = "loop"
    TIMER = "timer"
    RETRY = "retry"
    MESSAGE = "message"
    CHILD = "child"
    APPROVAL = "approval"
    """From level 2, as are those below."""
    SESSION = "session"

    @property
    def is_idle(self) -> bool:
        """Nothing is being done for the run meanwhile."""
        return self in ("timer", "retry", "message", "child", "approval", "session")

    @property
    def is_call(self) -> bool:
        """Something outside Cauce carries it out."""
        return self in ("effect", "task")

    @property
    def needs_the_world(self) -> bool:
        """The run alone cannot bring its outcome about, so a test must give one."""
        return self.is_call or self in ("message", "child", "approval")


class EntryKind(StrEnum):
    WORKFLOW = "workflow"
    CREDENTIAL = "credential"
    TOKEN = "token"
    HOLD = "hold"
    """From level 2. Its name is `hold_name`, and it exists while that thing is paused."""
    CONSENT = "consent"
    """From level 2."""
    PERSON = "person"
    """From level 2."""
    MEMBERS = "members"
    """From level 2. One entry holds those of every namespace."""
    NAMESPACE = "namespace"
    """From level 2."""


def hold_name(kind: EntryKind, name: str) -> str:
    return f"{name} {kind}"


class Waiting(Value, frozen=True):
    """What keeps a step open."""

    kind: WaitKind
    name: str = ""
    """The module type, task type, message name or child workflow."""
    key: str = ""
    """The message key, or the child's run id."""
    due_ms: int = 0
    """When the timer ends or the wait times out; 0 for never."""


class Failure(Value, frozen=True):
    type: str
    message: str
    node: str = ""
    details: bytes = b"null"
    """JSON."""


class Answer(Value, frozen=True):
    """What a webhook's caller gets."""

    body: bytes
    """JSON, unless `headers` names another content type."""
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()
    error_type: str = ""
    """Set if the run ended without success and without answering: the failure's type, CANCELLED or SKIPPED."""


class StepRef(Value, frozen=True):
    """Names one attempt at a step, so that a late result for it can be told from a current one."""

    run: str
    scope: int
    step: int
    attempt: int


class Verdict(IntEnum):
    """What is known of a request that did not succeed."""

    UNKNOWN = 0
    """It may have had its effect, in whole or in part."""
    REFUSED = 1
    """Nothing was done."""
    GAVE_UP = 2
    """The child failed on purpose, so going on from there leads nowhere."""
    UNREPEATABLE = 3
    """The child failed at an `atMostOnce` node, which only a person may have sent again."""
    GONE = 4
    """There is no such child to go on with."""


class Effort(Growable, frozen=True):
    """What a visit to a node has asked for already, which its next attempt must reckon with."""

    request: str
    """A digest; empty if it is not known."""
    verdict: Verdict = Verdict.UNKNOWN
    child: str = ""
    workflow: str = ""
    """The child's."""
    output: Payload | None = None
    """The child's, if it succeeded while no step was waiting for it."""


class Sequel(Growable, frozen=True):
    """An open step's outcome is to go back to its module, with this."""

    state: Payload
    part: Payload | None
    catches: bool
    """So is its failure, after the last attempt."""
    keeps: bool = False
    """Its output becomes a part."""


class Parent(Value, frozen=True):
    step: StepRef
    waits: bool
    depth: int
    """1 for the child of a run that has no parent."""


class Origin(Value, frozen=True):
    """Where a run came from."""

    request: bytes = b"null"
    """JSON `{method, headers, query}` of a webhook, with secrets removed."""
    traceparent: str = ""
    scheduled_ms: int = 0
    parent: Parent | None = None
    failed_run: str = ""
    """The run whose `errorWorkflow` this is."""


class CatalogEntry(Value, frozen=True):
    """One version of something that every partition has a copy of."""

    kind: EntryKind
    name: str
    version: int
    body: bytes
    """A definition as JSON, a sealed credential, or a token's hash and scopes."""
    created_ms: int


class Schedule(Value, frozen=True):
    workflow: str
    version: int
    cron: str
    timezone: str
    missed_runs: str
    mark_ms: int
    """Only later instants start a run."""


class LeasedTask(Value, frozen=True):
    token: str
    task_type: str
    input: bytes
    run: str
    workflow: str
    node: str
    attempt: int
    idempotency_key: str
    lease_until_ms: int
    traceparent: str

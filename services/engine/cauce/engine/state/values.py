"""The values in the engine's tables."""

from enum import IntEnum

from cauce.logstream.extension import Extended
from cauce.logstream.records import Growable, Value
from cauce.records.admission import PoolTerms
from cauce.records.drafts import DRAFT_VERSION
from cauce.records.sessions import Claim
from cauce.records.values import Answer, Effort, Failure, Origin, Payload, RunStatus, Sequel, StepRef, Waiting

BLOB_SLACK_BYTES = 512 * 1024
"""What a run may store before it is searched for blobs that it can no longer read."""


class SlotClaim(Value, frozen=True):
    home: int
    pool: str
    ticket: int


class Run(Extended, frozen=True):
    released_fields = 19

    workflow: str
    version: int
    status: RunStatus
    """QUEUED, RUNNING, ERROR or, if `suspended`, CANCELLED. A run that ends in any other way leaves the state."""
    input: Payload
    origin: Origin
    started_ms: int
    keeps_trail: bool
    receipt: str
    caller_chose_id: bool
    blobs: int = 0
    """Its blobs are numbered from 0 up to this."""
    iterations: int = 0
    """How many are live, in all its loops."""
    answered: bool = False
    has_memory: bool = False
    slot: SlotClaim | None = None
    due_ms: int = 0
    """Of its `ExpireRun` timer; 0 without one."""
    runnable: tuple[int, ...] = ()
    """The scopes that were left when it yielded. While there are any, it has a `ContinueRun` timer."""
    yielded_ms: int = 0
    failure: Failure | None = None
    resumed_ms: int = 0
    """When it was last retried."""
    slack_bytes: int = BLOB_SLACK_BYTES
    """Falls with each blob. While it is below zero, the run has a `FreeBlobs` timer."""
    searched: bool = False
    """It has a row in `kept`."""
    efforts: int | None = None
    """How many of its requests may have had an effect. Counted only for a child that is waited for."""
    suspended: bool = False
    awaits_parent: bool = False
    """It was retried, and is queued until its parent has gone on too."""
    trigger: str = ""
    has_link_answers: bool = False
    throttle: SlotClaim | None = None
    window: str = ""
    """The key of the window in which it still gathers inputs."""
    acted_once: bool = False
    """It, or a run below it, has begun an `atMostOnce` step. Kept only where `efforts` is."""

    @property
    def lane(self) -> str:
        """Where its jobs and turns queue. A draft's are apart, so that pausing its workflow does not hold them."""
        return f"{self.workflow}?" if self.version == DRAFT_VERSION else self.workflow

    claims: tuple[Claim, ...] = ()
    backfilled: bool = False

    @property
    def is_draft(self) -> bool:
        """It has a row in `drafts`."""
        return self.version == DRAFT_VERSION

    @property
    def stopped(self) -> bool:
        """It has ended, and can be resumed."""
        return self.status is RunStatus.ERROR or self.status is RunStatus.CANCELLED


class TokenKind(IntEnum):
    PLAIN = 0
    LOOP_RESULTS = 1
    LOOP_COUNT = 2
    IN_DOUBT = 3
    """An at-most-once effect had begun when another branch failed the run."""


class Pages(Value, frozen=True):
    """A list that grows without being copied: full pages are blobs, and only the last is in place."""

    sealed: tuple[int, ...] = ()
    tail: tuple[tuple[int | str, Payload, bool], ...] = ()
    """An iteration's index or a node's id, its data, and whether it succeeded."""


class Gathered(Growable, frozen=True):
    """What the earlier rounds of a loop leave to the next. The fields are those of `Loop`."""

    started: int
    results: Pages
    result_count: int
    result_bytes: int
    due_ms: int
    """Of the whole loop's timeout."""


class Progress(Growable, frozen=True):
    """What a module that goes on is resumed with."""

    state: Payload
    parts: Pages
    outcome: Payload
    failed: bool
    """If so, `outcome` is `{error, input}`."""
    rounds: int = 1
    """How many steps the visit has finished."""
    first_step: int = 0
    began_ms: int = 0
    gathered: Gathered | None = None


class Token(Extended, frozen=True):
    """A branch that has reached a node and waits for its turn."""

    released_fields = 5

    node: str
    data: Payload
    source: str
    kind: TokenKind = TokenKind.PLAIN
    visit: int = 0
    """The step that first tried it, if the run has failed since. It keeps the idempotency key the same."""
    effort: Effort | None = None
    progress: Progress | None = None
    aside: bool = False
    """Its branch only serves an open step, so what it outputs is never its scope's result."""

    @property
    def first_step(self) -> int:
        """Of its visit, however many follow. 0 if there has been none."""
        return self.progress.first_step if self.progress else self.visit


class OpenStep(Extended, frozen=True):
    released_fields = 10

    token: Token
    attempt: int
    waiting: Waiting
    holds_queue: bool
    clock_ms: int
    """When the first attempt began. Every attempt sees this time and this seed, and so asks for the same thing."""
    seed: bytes
    started_ms: int
    next: tuple[str, ...] = ()
    timeout_path: tuple[str, ...] | None = None
    fixed_output: Payload | None = None
    sequel: Sequel | None = None


class Frame(Value, frozen=True):
    """Where an iteration hangs in its run."""

    parent: int
    step: int
    iterator: str
    path: tuple[int, ...]
    item: Payload


class Scope(Value, frozen=True):
    """The run itself, or one iteration."""

    queue: tuple[Token, ...]
    open: dict[int, OpenStep]
    outputs: dict[str, Payload]
    """Each node's latest."""
    last: Payload
    steps: int = 0
    frame: Frame | None = None
    trail: Pages | None = None
    """Every finished step, kept only for workflows that read `context.steps`."""


class Loop(Extended, frozen=True):
    released_fields = 10

    count: int
    concurrency: int
    blob: int
    """The next item is at `offset` in this blob."""
    offset: int = 0
    started: int = 0
    active: tuple[int, ...] = ()
    results: Pages = Pages()
    result_count: int = 0
    result_bytes: int = 0
    last: Payload | None = None
    end_blob: int | None = None
    """The first blob after its items. None if it began at level 1."""
    starts: tuple[tuple[str, ...], ...] | None = None
    """See `LoopRouted`."""


class KeptBlobs(Growable, frozen=True):
    """Of a run's first `count` blobs, only these have not been freed."""

    count: int
    numbers: tuple[int, ...]


class Job(Value, frozen=True):
    step: StepRef
    module: str
    request: bytes
    idempotency_key: str
    timeout_ms: int
    traceparent: str
    at_most_once: bool
    begun: bool = False


class Task(Value, frozen=True):
    job: Job
    """Its `module` is the task type, and its `request` the input."""
    workflow: str
    node: str
    token: str = ""
    """Empty while it waits for a worker."""
    lease_until_ms: int = 0


class Receipt(Value, frozen=True):
    run: str
    workflow: str
    version: int
    expires_ms: int
    status: RunStatus = RunStatus.RUNNING
    answer: Answer | None = None


class EntryHead(Value, frozen=True):
    version: int
    revision: int
    live: bool
    awaited: tuple[tuple[int, int], ...]
    """The revision and partition of each copy that is not yet confirmed."""


class Message(Value, frozen=True):
    data: bytes
    expires_ms: int


class Pool(Extended, frozen=True):
    released_fields = 2

    limit: int
    """Unless it has `terms`."""
    held: int
    terms: PoolTerms | None = None
    priorities: tuple[int, ...] = ()
    """Those at which runs wait, but for the usual one."""
    spent: tuple[tuple[int, int], ...] = ()
    """When some released slots become free, and how many."""
    due_ms: int = 0
    """Of its `ServePool` timer."""
    crowded: bool = False
    """It is in its workflow's list of pools in which runs wait."""


class Window(Growable, frozen=True):
    run: str
    inputs: Pages
    count: int
    size_bytes: int
    due_ms: int

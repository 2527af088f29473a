"""What history answers. Users' data is JSON bytes, and times are milliseconds since the epoch."""

from enum import StrEnum
from typing import Generic, TypeVar

from msgspec import Struct

from cauce.records.names import DEFAULT_NAMESPACE
from cauce.records.values import Answer, Failure, Origin, RunStatus, Waiting
from cauce.workflow.usage import Usage

Item = TypeVar("Item")


class Page(Struct, Generic[Item], frozen=True):
    items: list[Item]
    """May be fewer than asked for, since a page is also bounded in bytes."""
    next_page_token: str = ""
    """Empty on the last page."""
    searched_to_ms: int | None = None
    """Set if time ran out before the page was full: how far back it got. The next page goes on from there."""


class StepStatus(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    SUCCESS = "success"
    ERROR = "error"
    CANCELLED = "cancelled"
    """The run ended first."""


class Attempt(Struct, frozen=True, kw_only=True):
    number: int
    status: StepStatus
    started_ms: int
    ended_ms: int | None
    error: Failure | None
    request: bytes | None
    """What an effect, task, wait or child was asked for. It names credentials but holds none."""
    waited_on: Waiting | None
    """What kept it open; for a child, `key` is the child's run id."""
    seed: bytes
    order: int = 0
    """Rises as a run's attempts end, also within a millisecond; 0 for one that is open or began as it ended."""
    usage: Usage | None = None


class Step(Struct, frozen=True, kw_only=True):
    """One visit to a node, or one round of it."""

    step: int
    """Rises in starting order, with gaps."""
    node: str
    status: StepStatus
    path: tuple[int, ...]
    """The index of each iteration around it, outermost first."""
    started_ms: int
    ended_ms: int | None
    input: bytes | None
    output: bytes | None
    """None until it succeeds, or its failure is handled."""
    error: Failure | None
    """That of the latest attempt, if it failed."""
    next: tuple[str, ...]
    meta: bytes | None
    waiting: Waiting | None
    """Set while it is open."""
    attempts: list[Attempt]
    truncated: bool
    """Large values were left out (as None) to bound the answer. `list_steps` has them."""
    round: int = 0
    """Its place, from 1, in a visit that takes several steps."""
    goes_on: bool = False
    """Its outcome goes back to the node's module, and is not the node's output."""


class StepFilter(Struct, frozen=True, kw_only=True):
    node: str | None = None
    status: StepStatus | None = None
    path: tuple[int, ...] = ()
    """Only steps in this iteration, or in one inside it."""


class OpenWait(Struct, frozen=True):
    step: int
    node: str
    path: tuple[int, ...]
    waiting: Waiting


class RunSummary(Struct, frozen=True, kw_only=True):
    run: str
    workflow: str
    version: int
    status: RunStatus
    started_ms: int
    ended_ms: int | None
    error: Failure | None
    """In a list, a large one has its message cut and no details."""
    parent: str | None
    """The id of the run that started it as a sub-workflow."""
    step_count: int
    trigger: str | None = None
    """Its id, or else `webhook`, `schedule`, `api`, `subworkflow` or `errorWorkflow`. None from an old replica."""
    usage: Usage | None = None
    """Of its own calls to models, if it made any."""
    tags: dict[str, str] = {}
    waiting_on: list[OpenWait] = []
    """The first open steps, loops aside: 3 in a list, and else 100."""


class Firing(Struct, frozen=True):
    """An instant of a schedule."""

    scheduled_ms: int
    run: RunSummary | None
    """None once it has been pruned."""


class Run(RunSummary, frozen=True, kw_only=True):
    input: bytes
    output: bytes | None
    """None until it ends."""
    origin: Origin
    memory: dict[str, bytes] | None
    """The variables as it loaded them, if its workflow has memory."""
    answer: Answer | None
    """What a node answered the caller, if one did."""
    steps: list[Step]
    """The first 1,000."""
    next_steps_token: str
    """For `list_steps`, if there are more."""


class NodeSummary(Struct, kw_only=True):
    """How often a run visited a node, by the status of the visit."""

    node: str
    running: int = 0
    waiting: int = 0
    success: int = 0
    error: int = 0
    cancelled: int = 0
    duration_ms: int = 0
    """Of all finished attempts."""
    next: dict[str, int] = {}
    """How often each edge out of it was taken."""
    rounds: int = 0
    """Further steps, such as pages, that succeeded on the way."""


class Trace(Struct, frozen=True):
    step: int
    node: str
    level: str
    message: str
    created_ms: int


class RunFilter(Struct, frozen=True, kw_only=True):
    namespace: str = DEFAULT_NAMESPACE
    workflow: str | None = None
    status: RunStatus | None = None
    error_type: str | None = None
    parent: str | None = None
    """Only the children of this run."""
    since_ms: int | None = None
    """Started at or after."""
    until_ms: int | None = None
    """Started before."""
    ended_since_ms: int | None = None
    ended_until_ms: int | None = None
    include_drafts: bool = True
    version: int | None = None
    search: str | None = None
    """A whole value in the input, a tag's value, `name:value`, or the start of the id."""
    tags: tuple[tuple[str, str], ...] = ()
    trigger: str | None = None
    node: str | None = None
    """Where it failed."""
    error_text: str | None = None
    http_status: int | None = None
    cause: str | None = None
    waiting_at: str | None = None
    """A node at which it has an open step."""
    only_open: bool = False
    runs: tuple[str, ...] | None = None
    """Only among these."""

    @property
    def by_failure(self) -> bool:
        return any(each is not None for each in (self.node, self.error_text, self.http_status, self.cause))

    @property
    def needs_sifting(self) -> bool:
        """Whether it may take more than one index to tell that a run matches."""
        loose_version = self.version is not None and self.workflow is None
        others = any(each is not None for each in (self.search, self.trigger, self.waiting_at))
        return self.by_failure or bool(self.tags) or loose_version or others

    @property
    def by_end(self) -> bool:
        """Whether it bounds the runs' ends, which then order them too."""
        return self.ended_since_ms is not None or self.ended_until_ms is not None


class Selected(Struct, frozen=True, array_like=True):
    run: str
    status: RunStatus
    is_child: bool
    """Its parent waits for it."""


class Selection(Struct, frozen=True):
    runs: list[Selected]
    left_out: int
    next_page_token: str


class Count(Struct, frozen=True):
    runs: int
    exact: bool
    """Otherwise there may be more."""


class Cause(Struct, frozen=True):
    """The failed runs that share a workflow, a node, an error type and an HTTP status."""

    id: str
    workflow: str
    node: str
    error_type: str
    http_status: int | None
    runs: int
    first_ms: int
    last_ms: int
    example: str
    message: str
    """The example's."""


class Causes(Struct, frozen=True):
    causes: list[Cause]
    """The largest first."""
    complete: bool
    """Otherwise only the latest failures were counted, or the smallest causes are left out."""


class Activity(Struct, frozen=True, kw_only=True):
    """Runs that ended, each counted once, by its latest ending. Durations are from start to end."""

    runs: int
    failures: int
    mean_ms: float
    p50_ms: int
    p95_ms: int
    p99_ms: int
    usage: Usage | None = None
    """Of the calls to models that ended in the period, those of draft runs too. An interval has none."""


class Overview(Struct, frozen=True, kw_only=True):
    total: Activity
    interval_ms: int
    """Whole minutes: one, or as many as keep `intervals` to about 360."""
    intervals: dict[int, Activity]
    """By the start of the interval, oldest first. Those without runs are left out."""
    workflows: dict[str, Activity]
    """By name, busiest first."""
    error_types: dict[str, int]
    """How many runs failed with each, commonest first."""
    exact: bool = False
    """Otherwise a percentile is the mean of the runs that took about as long, and within a quarter of the truth."""

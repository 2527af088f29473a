"""What stands in for the world around a run in the sandbox, and what is kept of that run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from msgspec import Raw

from cauce.offline.places import place
from cauce.records.run_events import StepOpened
from cauce.records.values import Answer, Failure, RunStatus, Waiting, WaitKind
from cauce.workflow.values import dumps, loads

LAST = 2**62
"""As an `order`: after all else that happens in that millisecond."""


class Stop(Exception):
    """A script does not know what happens next, so the run goes no further."""


class VisitKey(NamedTuple):
    """Names a step in a way that holds from one execution of a run to another."""

    node: str
    path: tuple[int, ...]
    earlier: int
    """How many steps of this node, in this iteration, came before."""


class Pin(NamedTuple):
    """What a visit's templates see of the clock and of chance."""

    now_ms: int | None
    seed: bytes


class Moment(NamedTuple):
    at_ms: int
    order: int = 0
    """Settles which comes first within a millisecond."""


class Outcome(NamedTuple):
    """How an attempt ends."""

    moment: Moment | None
    """None for never."""
    output: bytes = b"null"
    failure: Failure | None = None
    retryable: bool = False


NO_ANSWER = Outcome(None)


@dataclass(slots=True, eq=False)
class PlayedStep:
    key: VisitKey
    input: bytes = b"null"
    opened: StepOpened | None = None
    """The latest attempt that waited for something."""
    attempt: int = 1
    requests: list[bytes] = field(default_factory=list)
    retrying: bool = False
    finished: bool = False
    output: bytes | None = None
    error: Failure | None = None
    next: tuple[str, ...] = ()
    answered: bool = False
    round: int = 1
    """Its place in its visit."""
    parts: Callable[[], list[bytes] | None] = list
    """Those of its visit, while it is open."""


@dataclass(slots=True)
class PlayedRun:
    steps: list[PlayedStep] = field(default_factory=list)
    """In starting order."""
    inner_steps: list[PlayedStep] = field(default_factory=list)
    """Those of its sub-workflows, whose nodes are called `workflow/node`."""
    status: RunStatus = RunStatus.WAITING
    output: bytes | None = None
    failure: Failure | None = None
    answer: Answer | None = None
    elapsed_ms: int = 0
    variables: dict[str, bytes] = field(default_factory=dict)
    refusal: str = ""
    """Why the run did not start."""
    stop: tuple[VisitKey, str] | None = None
    """Where the script stopped it, and why."""

    @property
    def path(self) -> list[str]:
        return [place(step.key.node, step.key.path) for step in self.steps if step.round == 1]


class Script(Protocol):
    """`pin` and `outcome` may raise `Stop`."""

    def pin(self, key: VisitKey) -> Pin | None: ...

    def outcome(self, step: PlayedStep, opened: StepOpened) -> Outcome | None:
        """None leaves a timer, a loop, a variable, a `publish` or a sub-workflow to the engine."""

    def wake(self, step: PlayedStep, due_ms: int) -> Moment | None:
        """When the step's timer fires, if ever: its sleep, its timeout or the pause before its retry."""

    def deadline(self, due_ms: int) -> Moment | None:
        """When the run's timeout fires, if ever."""


def whole_request(waiting: Waiting, request: bytes) -> bytes:
    """A step's request, with the parts that the log keeps beside it."""
    if waiting.kind is WaitKind.TASK:
        return dumps({"taskType": waiting.name, "input": Raw(request)})
    if waiting.kind is WaitKind.CHILD and not waiting.key:
        return request[:-1] + b',"wait":false}'
    return request


def is_paged(request: bytes | None) -> bool:
    """Its outcome is then a page: `{status, headers, body, url}`."""
    return (
        request is not None
        and b'"paged":true' in request
        and isinstance(asked := loads(request), dict)
        and "paged" in asked
    )


def is_own_work(kind: WaitKind, round: int) -> bool:
    """Of a step between a node's calls, such as an agent's wait for its tools. A test gives it no result."""
    return kind is WaitKind.SESSION or (kind is WaitKind.LOOP and round > 1)


def asks_a_model(request: bytes | None) -> bool:
    return bool(request) and isinstance(asked := loads(request or b""), dict) and {"model", "messages"} <= asked.keys()

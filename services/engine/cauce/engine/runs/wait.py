"""What the engine must know of each kind of wait. The kinds are in `engine/waits`, one to a file."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from cauce.engine.state.tables import Tables
from cauce.engine.state.values import Gathered, OpenStep
from cauce.records.run_events import StepOpened
from cauce.records.values import Payload, StepRef, Waiting, WaitKind
from cauce.workflow.errors import NodeError

if TYPE_CHECKING:
    from cauce.engine.runs.live import LiveRun
    from cauce.engine.runs.visit import Visit

WAITS: dict[WaitKind, "Wait"] = {}
WAITS_BY_ACTION: dict[type, "Wait"] = {}


class Opening(NamedTuple):
    """A step that is about to open."""

    waiting: Waiting
    request: bytes = b""
    """What history shows as asked for."""
    then: Callable[[], object] | None = None
    """Sets the thing in motion, once the step is open."""
    passes_on: bool = False
    """Its output is its input, unless the module gave one."""
    timeout_path: tuple[str, ...] | None = None
    timeout_ms: int = 0
    """For a wait whose time is counted by whoever carries it out."""


class Wait:
    """A subclass registers itself. The methods that take `tables` are called by appliers, and decide nothing."""

    kind: ClassVar[WaitKind]
    action: ClassVar[type | None] = None
    """What a module returns in order to open it."""
    holds_queue: ClassVar[bool] = False
    """The scope's other branches wait meanwhile, unless the workflow is `parallel`."""
    acts: ClassVar[bool] = True
    """It changes something outside the run."""
    under_way: ClassVar[bool] = True
    """An attempt is, as opposed to the pause between two."""
    can_be_asked_again: ClassVar[bool] = False
    """An outcome that is lost comes again if the step is opened again, under its old key."""
    keeps_progress: ClassVar[bool] = False
    """When its own failure ends the run, it stays open, so that a retry repeats nothing of it."""

    def __init_subclass__(cls) -> None:
        WAITS[cls.kind] = wait = cls()
        if cls.action is not None:
            WAITS_BY_ACTION[cls.action] = wait

    def prepare(self, visit: "Visit", action: Any) -> Opening:
        """May raise NodeError."""
        raise NotImplementedError

    def due(self, visit: "Visit", step: OpenStep) -> NodeError | None:
        """The step's timer has fired. Returns the error with which its attempt fails, if it does."""
        return visit.timeout(retryable=True)

    def take_output(self, live: "LiveRun", step: OpenStep, output: bytes) -> Payload:
        return live.store(output)

    def outlasts_failure(self, step: OpenStep) -> bool:
        """It stays open when another branch fails the run."""
        return False

    def let_go(self, live: "LiveRun", ref: StepRef, step: OpenStep) -> None:
        """The step is about to be interrupted: withdraw what it has on other partitions."""

    def opened(self, tables: Tables, event: StepOpened, visit: int) -> None:
        """`visit` is the number behind its idempotency key."""

    def closed(self, tables: Tables, run: str, id: int, step: OpenStep) -> None:
        pass

    def in_doubt(self, tables: Tables, id: int, step: OpenStep) -> bool:
        """It is `atMostOnce`, and has begun."""
        return False

    def gathered(self, tables: Tables, run: str, id: int, step: OpenStep) -> Gathered | None:
        """What it has for its node's successors, if the node goes on."""
        return None

    def onward(self, tables: Tables, run: str, id: int, output: Payload) -> Payload | None:
        """If the step's successors have had their turn already, the last output that they gave."""
        return None

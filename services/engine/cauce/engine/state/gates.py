"""On a credential's home partition: its permits, and the calls that wait for one, in a line for each workflow."""

from cauce.engine.state.queues import PagedQueues, Queues
from cauce.engine.state.spans import Spent
from cauce.logstream.records import Growable
from cauce.records.values import StepRef
from cauce.stream.processor import RecordProcessorContext
from cauce.stream.state import Table


class Gate(Growable, frozen=True):
    held: int = 0
    unspent: int = 0
    """Of the permits that are held. These count against the rate for as long as that lasts."""
    spent: Spent = ()
    closed_until_ms: int = 0
    due_ms: int = 0
    failures: int = 0
    """In a row. Counted only for a breaker, and no further than it needs."""


class Gates:
    def __init__(self, context: RecordProcessorContext) -> None:
        self.gates: Table[Gate] = context.table("gate", Gate, level=2)
        self.permits: Table[bool] = context.table("permit", bool, level=2)
        """Whether each has been spent."""
        self.turns: Queues[bool] = Queues(context, "gate-turn", bool, level=2)
        """For each credential, the workflows that have a line."""
        self.lines: PagedQueues[StepRef] = PagedQueues(context, "gate-line", StepRef, level=2)

    def __getitem__(self, credential: str) -> Gate:
        return self.gates.get(credential) or Gate()

    def put(self, credential: str, gate: Gate) -> None:
        self.gates.put(credential, None if gate == Gate() else gate)


def line_of(credential: str, workflow: str) -> str:
    return f"{credential} {workflow}"

"""The short form of the commonest work."""

from cauce.logstream.records import Event, Growable
from cauce.records.run_events import StepCompleted
from cauce.records.values import Payload


class StretchCompleted(Growable, Event, frozen=True):
    """Pure nodes in a row succeeded. Each took the only token of a scope with no open step and no trail."""

    run: str
    scope: int
    step: int
    """The first one's. The others' follow without a gap."""
    input: Payload
    path: tuple[int, ...]
    nodes: list[str]
    """One more than `outputs`, if the last step leads to another node."""
    outputs: list[bytes | None]
    """None passes the input on."""

    @property
    def positions(self) -> int:
        return len(self.outputs)

    def unfolded(self) -> list[StepCompleted]:
        steps, input = [], self.input
        for place, output in enumerate(self.outputs):
            node, next = self.nodes[place], tuple(self.nodes[place + 1 : place + 2])
            steps.append(
                StepCompleted(self.run, self.scope, self.step + place, node, 0, input, output, next, self.path)
            )
            input = input if output is None else output
        return steps

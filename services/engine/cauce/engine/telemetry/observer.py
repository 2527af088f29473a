"""The engine's side of telemetry. This observer sees nothing, as suits a sandbox or a test."""

from typing import NamedTuple

from cauce.engine.state.values import Run
from cauce.records.run_events import RunEnded, Traced
from cauce.records.values import StepRef, WaitKind
from cauce.workflow.tracing import SpanLabel


class Attempt(NamedTuple):
    step: StepRef
    node: str
    module: str
    """Empty if it was interrupted, since a run can end without its definition."""
    path: tuple[int, ...]
    waited_for: WaitKind | None
    started_ms: int
    ended_ms: int
    error_type: str = ""
    label: SpanLabel | None = None
    inside: str = ""
    """The key of the enclosure that it is in, if any."""


class Stretch(NamedTuple):
    """Pure nodes in a row, each of which succeeded at once."""

    first: StepRef
    nodes: list[tuple[str, str]]
    """Each one's id and module."""
    path: tuple[int, ...]
    at_ms: int
    inside: str


class Enclosure(NamedTuple):
    """A visit or a scope that has a span of its own."""

    run: str
    key: str
    inside: str
    label: SpanLabel
    started_ms: int
    ended_ms: int
    error_type: str


class Observer:
    """Handlers call the methods that give a traceparent at once, and leave the others to a post-commit task."""

    def traceparent_for_run(self, id: str, parent: str) -> str:
        """What a run that is starting keeps in its `Origin`."""
        return parent

    def traceparent_of_run(self, id: str, run: Run) -> str:
        return run.origin.traceparent

    def traceparent_of_attempt(self, kept: str, step: StepRef) -> str:
        """`kept` is from the `Origin` of the step's run."""
        return kept

    def traces(self, kept: str) -> bool:
        """Whether it wants `trace_attempt` for the attempts of a run."""
        return False

    def run_started(self, workflow: str) -> None:
        pass

    def run_ended(self, run: Run, event: RunEnded, now_ms: int) -> None:
        pass

    def count_attempt(self, workflow: str, module: str, waited_ms: int | None, failed: bool) -> None:
        """Only for one that waited or failed: the rest are too many, and too quick, to be worth the time."""

    def trace_attempt(self, run: Run, attempt: Attempt) -> None:
        pass

    def trace_stretch(self, run: Run, stretch: Stretch) -> None:
        pass

    def trace_enclosure(self, run: Run, enclosure: Enclosure) -> None:
        pass

    def line_written(self, run: Run, event: Traced) -> None:
        pass

"""One run, for the length of one command."""

from collections.abc import Iterator, Sequence

from cauce.engine.state.parts import PageItem, items_of, json_of_each
from cauce.engine.state.values import OpenStep, Pages, Run, Scope
from cauce.engine.work import Work
from cauce.records.flow_events import EffortNoted
from cauce.records.names import SEPARATOR, beside
from cauce.records.run_events import BlobStored
from cauce.records.values import Effort, EntryKind, Payload, RunStatus, StepRef, WaitKind
from cauce.workflow.definition.workflow import Node, Workflow
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import MIB
from cauce.workflow.values import Json, loads
from cauce.workflow.wording import show

INLINE_BYTES = 512
"""A payload up to this size is copied from step to step, which is cheaper than referring to it."""
_BYTES_PER_TURN = 4 * MIB
"""Keeps a stretch of large outputs below the limit on what one command writes."""


class LiveRun:
    __slots__ = (
        "_workflow",
        "active",
        "emit",
        "id",
        "lacking",
        "limits",
        "runnable",
        "steps_left",
        "stored_bytes",
        "tables",
        "traced",
        "until_ms",
        "work",
    )

    def __init__(self, work: Work, id: str, workflow: Workflow | None = None) -> None:
        self.work = work
        self.id = id
        self.tables = work.tables
        self.limits = work.environment.limits
        self.emit = work.result.append_record
        self._workflow = workflow
        header = self.header
        self.active = header.status is RunStatus.RUNNING
        """False while it is queued and once it has ended."""
        self.runnable = dict.fromkeys(header.runnable)
        """The scopes that may be able to go on, in order."""
        self.lacking: dict[int, Node] = {}
        """The scopes that stand at a node which this engine cannot run."""
        self.stored_bytes = self.steps_left = self.until_ms = 0
        """What bounds its turn: see `advance`."""
        self.traced = bool(kept := header.origin.traceparent) and work.environment.observer.traces(kept)

    @property
    def header(self) -> Run:
        return self.tables.runs[self.id]

    @property
    def has_stored_enough(self) -> bool:
        return self.stored_bytes > _BYTES_PER_TURN

    @property
    def workflow(self) -> Workflow:
        """Compiled only when needed, so that a run can be ended even if its definition no longer compiles."""
        if self._workflow is None and self.header.is_draft:
            self._workflow = self.work.environment.compiled_draft(self.tables.drafts[self.id])
        elif self._workflow is None:
            entry = self.tables.entry(EntryKind.WORKFLOW, self.header.workflow, self.header.version)
            assert entry is not None
            self._workflow = self.work.environment.compiled(entry.body)
        return self._workflow

    def stored_name(self, name: str) -> str:
        """Of something that the run's definition names."""
        if SEPARATOR in name:
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"{show(name)} holds a control character")
        return beside(self.header.workflow, name)

    def note(self, step: StepRef, effort: Effort | None) -> None:
        self.emit(EffortNoted(self.id, step.scope, step.step, effort))

    def scope(self, id: int) -> Scope:
        return self.tables.scopes[f"{self.id}/{id}"]

    def scopes_under(self, id: int) -> Iterator[tuple[int, Scope]]:
        """The scope and all the iterations inside it, outer ones first."""
        yield id, (scope := self.scope(id))
        for step_id, step in scope.open.items():
            yield from self.scopes_inside(step_id, step)

    def scopes_inside(self, step_id: int, step: OpenStep) -> Iterator[tuple[int, Scope]]:
        if step.waiting.kind is WaitKind.LOOP:
            active = self.tables.loops[f"{self.id}/{step_id}"].active
            self.tables.scopes.prefetch(f"{self.id}/{inner}" for inner in active)
            for inner in active:
                yield from self.scopes_under(inner)

    def store(self, json: bytes) -> Payload:
        if len(json) <= INLINE_BYTES:
            return json
        number = self.header.blobs
        self.stored_bytes += len(json)
        self.emit(BlobStored(self.id, number, json))
        return number

    def json(self, payload: Payload) -> bytes:
        return self.tables.json(self.id, payload)

    def json_of_each(self, payloads: Sequence[Payload]) -> list[bytes]:
        return json_of_each(self.tables, self.id, payloads)

    def value(self, payload: Payload, shared: bool = True) -> Json:
        """A `shared` value may be the same object for other steps, so only trusted code gets one."""
        if isinstance(payload, bytes):
            return loads(payload)
        return self.work.environment.decoded(self.json(payload)) if shared else loads(self.json(payload))

    def items_of(self, pages: Pages) -> list[PageItem]:
        return items_of(self.tables, self.id, pages)

"""How each event changes a run's history."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from cauce.history.storage.activity import Activity
from cauce.history.storage.contents import StoredStep
from cauce.history.storage.indexes import FailureRow, Indexes, failure_row
from cauce.history.storage.packs import PLAIN, Detail, StoredAttempt, unpack
from cauce.history.storage.rows import BlobRow, Head, RunRow, TraceRow, as_key, decode_head, decode_origin, encode
from cauce.history_client.views import StepStatus
from cauce.logstream.records import Event
from cauce.records import run_events as events
from cauce.records.admission import WindowClosed
from cauce.records.drafts import DRAFT_VERSION, DraftAttached
from cauce.records.flow_events import RoundBegan, SequelSet
from cauce.records.migration import RunMigrated
from cauce.records.stretches import StretchCompleted
from cauce.records.tags import RunTagged
from cauce.records.triggers import RunTriggered
from cauce.records.usage import UsageNoted
from cauce.records.values import Failure, Origin, Payload, RunStatus, Waiting, WaitKind
from cauce.workflow.usage import total_of

_MAX_INLINE_BYTES = 1_024
_MAX_MESSAGE_CHARACTERS = 2_000
_KEPT_ATTEMPTS = 1_000
_MERE_WAITS = frozenset(kind for kind in WaitKind if kind.is_idle)


class RunFold:
    """One run during one flush: its row as it was found, and what the events since then add."""

    def __init__(
        self, run: str, workflow: str, version: int, started_ms: int, head: Head, status: str, activity: Activity
    ) -> None:
        self.run = run
        self.workflow = workflow
        self.version = version
        self.started_ms = started_ms
        self.head = head
        self.ended_ms: int | None = None
        self.resumable_until_ms: int | None = None
        self.parent: str | None = None
        self.finished: list[StoredAttempt] = []
        """The attempts of finished steps that are in no segment yet."""
        self.open: dict[int, StoredStep] = {}
        """Only the open steps that this flush touches."""
        self.blobs: list[BlobRow] = []
        self.traces: list[TraceRow] = []
        self._rounds: dict[int, int] = {}
        """Of the steps whose first event comes next."""
        self.origin: Origin | None = None
        """If it started in this flush, or was skipped."""
        self.new_tags: dict[str, str] | None = None
        self.new_failure: FailureRow | None = None
        self.was_resumed = False
        self._status = status
        self._activity = activity

    @classmethod
    def start(cls, event: events.RunStarted, activity: Activity) -> Self:
        status = RunStatus.QUEUED if event.queued else RunStatus.RUNNING
        head = Head(event.input, b"")
        fold = cls(as_key(event.run), as_key(event.workflow), event.version, event.started_ms, head, status, activity)
        head.origin, fold.origin = fold._keep(encode(event.origin)), event.origin
        if parent := event.origin.parent:
            fold.parent = as_key(parent.step.run)
        return fold

    @classmethod
    def load(cls, row: RunRow, activity: Activity) -> Self:
        fold = cls(row.id, row.workflow, row.version, row.started_ms, decode_head(row.head), row.status, activity)
        fold.ended_ms, fold.resumable_until_ms, fold.parent = row.ended_ms, row.resumable_until_ms, row.parent
        if row.attempts and row.pool:
            fold.finished = unpack(row.attempts, row.pool)
        return fold

    @property
    def status(self) -> str:
        if self.ended_ms is not None or self._status == RunStatus.QUEUED:
            return self._status
        return RunStatus.WAITING if self.head.waiting_steps and not self.head.working_steps else RunStatus.RUNNING

    @property
    def error_type(self) -> str | None:
        return as_key(self.head.failure.type) if self.head.failure and self._status == RunStatus.ERROR else None

    def window_closed(self, event: WindowClosed, at_ms: int) -> None:
        self.head.input = event.input

    def triggered(self, event: RunTriggered, at_ms: int) -> None:
        self.head.trigger = event.trigger

    def tagged(self, event: RunTagged, at_ms: int) -> None:
        self.head.tags = self.new_tags = (self.head.tags or {}) | event.tags

    def draft_attached(self, event: DraftAttached, at_ms: int) -> None:
        self.head.draft = self._keep_blob(encode(event.draft))

    def admitted(self, _: events.RunAdmitted, at_ms: int) -> None:
        self._status = RunStatus.RUNNING

    def blob_stored(self, event: events.BlobStored, at_ms: int) -> None:
        self.blobs.append(BlobRow(event.number, self.run, event.json))

    def memory_changed(self, event: events.MemoryChanged, at_ms: int) -> None:
        if event.loaded and self.head.memory is None:
            values = {key: value for key, value in event.values.items() if value is not None}
            self.head.memory = self._keep(encode(values))

    def round_began(self, event: RoundBegan, at_ms: int) -> None:
        self._rounds[event.step] = event.round

    def sequel_set(self, event: SequelSet, at_ms: int) -> None:
        attempt = self.open[event.step.step][-1]
        attempt.detail = replace(attempt.detail, round=attempt.detail.round or 1, goes_on=True)

    def step_opened(self, event: events.StepOpened, at_ms: int) -> None:
        step, opened = self._take(event.step)
        detail = Detail(
            event.attempt,
            StepStatus.WAITING if event.waiting.kind in _MERE_WAITS else StepStatus.RUNNING,
            waiting=event.waiting,
            request=self._keep(event.request) if event.request else None,
            seed=event.seed,
            round=self._round(event.step, opened),
        )
        started_ms = event.started_ms or at_ms
        self._open(step, StoredAttempt(event.step, event.node, event.input, None, (), started_ms, event.path, detail))

    def step_completed(self, event: events.StepCompleted, at_ms: int) -> None:
        if event.step in self.open or event.started_ms or event.seed or event.meta or self._rounds:
            step, opened = self._take(event.step)
            self.finished += step
            meta = self._keep(event.meta) if event.meta else None
            detail = replace(self._ended(opened, event, at_ms), meta=meta, order=self._next_order(opened))
        else:
            self.head.steps += 1
            detail = PLAIN
        output = event.input if event.output is None else event.output
        self.finished.append(
            StoredAttempt(event.step, event.node, event.input, output, event.next, at_ms, event.path, detail)
        )

    def stretch_completed(self, event: StretchCompleted, at_ms: int) -> None:
        """As `step_completed` of each."""
        nodes, path, input, add = event.nodes, event.path, event.input, self.finished.append
        for place, output in enumerate(event.outputs):
            next, result = tuple(nodes[place + 1 : place + 2]), input if output is None else output
            add(StoredAttempt(event.step + place, nodes[place], input, result, next, at_ms, path, PLAIN))
            input = result
        self.head.steps += len(event.outputs)

    def step_failed(self, event: events.StepFailed, at_ms: int) -> None:
        step, opened = self._take(event.step)
        failure, whole = self._keep_failure(event.failure)
        detail = replace(self._ended(opened, event, at_ms), order=self._next_order(opened))
        detail = replace(detail, status=StepStatus.ERROR, failure=failure, whole_failure=whole)
        failed = StoredAttempt(event.step, event.node, event.input, event.output, event.next, at_ms, event.path, detail)
        step.append(failed)
        if event.retry_ms:
            pause = Detail(
                event.attempt + 1, StepStatus.WAITING, waiting=Waiting(WaitKind.RETRY, due_ms=event.retry_ms)
            )
            self._open(step, replace(failed, detail=replace(pause, round=detail.round, goes_on=detail.goes_on)))
        else:
            self.finished += step

    def step_interrupted(self, event: events.StepInterrupted, at_ms: int) -> None:
        if event.step in self.open:
            step, opened = self._take(event.step)
            assert opened
            self.finished += [*step, opened.cancelled(at_ms)]

    def usage_noted(self, event: UsageNoted, at_ms: int) -> None:
        self.head.usage = total_of((self.head.usage, event.usage))
        self._activity.add_usage(self.workflow, at_ms, event.usage)
        if step := self.open.get(event.step):
            step[-1] = replace(step[-1], detail=replace(step[-1].detail, usage=event.usage))

    def traced(self, event: events.Traced, at_ms: int) -> None:
        self.head.traces += 1
        body = msgspec.json.encode((event.node, event.level.upper(), event.message))
        self.traces.append(TraceRow(self.head.traces, event.step, at_ms, self.run, body))

    def responded(self, event: events.RunResponded, at_ms: int) -> None:
        self.head.answer = self._keep(encode(event.answer))

    def ended(self, event: events.RunEnded, at_ms: int) -> None:
        self._status, self.ended_ms, self.head.output = event.status, at_ms, event.output
        if event.failure:
            self.head.failure, self.head.whole_failure = self._keep_failure(event.failure)
        if event.status is RunStatus.ERROR and event.failure:
            self.new_failure = failure_row(self.run, self.workflow, self.version, self.started_ms, at_ms, event.failure)
        elif event.status is RunStatus.SKIPPED and isinstance(self.head.origin, bytes):
            self.origin = decode_origin(self.head.origin)
        self.resumable_until_ms = event.keep_until_ms or None
        if self.version != DRAFT_VERSION:
            self._activity.add(self.workflow, self.error_type, self.started_ms, at_ms)

    def resumed(self, event: events.RunResumed, at_ms: int) -> None:
        if self.ended_ms is not None:
            self._activity.add(self.workflow, self.error_type, self.started_ms, self.ended_ms, -1)
        self._status = RunStatus.QUEUED if event.queued else RunStatus.RUNNING
        self.version = event.version
        self.ended_ms = self.resumable_until_ms = None
        self.head.output = self.head.failure = self.head.whole_failure = self.new_failure = None
        self.was_resumed = True

    def migrated(self, event: RunMigrated, at_ms: int) -> None:
        self.version = event.version

    def index(self, indexes: Indexes) -> None:
        if (origin := self.origin) is not None and (self.head.trigger or origin.scheduled_ms or origin.failed_run):
            indexes.note_origin(self.run, self.workflow, self.started_ms, self.status, self.head.trigger, origin)
        if self.new_tags:
            indexes.tag(self.run, self.started_ms, self.new_tags)
        if self.new_failure or self.was_resumed:
            indexes.failures[self.run] = self.new_failure

    def _open(self, step: StoredStep, attempt: StoredAttempt) -> None:
        # An open step is written whole at every flush, so its length must not depend on its retries.
        del step[1 : max(1, len(step) - _KEPT_ATTEMPTS + 2)]
        self.open[attempt.step] = [*step, attempt]
        self._count_open(attempt, 1)

    def _take(self, number: int) -> tuple[StoredStep, StoredAttempt | None]:
        """A step's failed attempts, and the open one that the caller replaces. Neither exists if the step is new."""
        if step := self.open.pop(number, None):
            self._count_open(step[-1], -1)
            return step[:-1], step[-1]
        self.head.steps += 1
        return [], None

    def _next_order(self, opened: StoredAttempt | None) -> int:
        if opened is None:
            return 0
        self.head.endings += 1
        return self.head.endings

    def _count_open(self, attempt: StoredAttempt, change: int) -> None:
        if attempt.detail.status is StepStatus.WAITING:
            self.head.waiting_steps += change
        elif not attempt.waits_for(WaitKind.LOOP):
            self.head.working_steps += change

    def _keep(self, data: bytes) -> Payload:
        return data if len(data) <= _MAX_INLINE_BYTES else self._keep_blob(data)

    def _keep_blob(self, data: bytes) -> int:
        self.head.own_blobs += 1
        self.blobs.append(BlobRow(-self.head.own_blobs, self.run, data))
        return -self.head.own_blobs

    def _keep_failure(self, failure: Failure) -> tuple[Failure, int | None]:
        whole = encode(failure)
        if len(whole) <= _MAX_INLINE_BYTES:
            return failure, None
        cut = Failure(as_key(failure.type), failure.message[:_MAX_MESSAGE_CHARACTERS], failure.node)
        return cut, self._keep_blob(whole)

    def _round(self, step: int, opened: StoredAttempt | None) -> int:
        return opened.detail.round if opened else self._rounds.pop(step, 0)

    def _ended(
        self, opened: StoredAttempt | None, event: events.StepCompleted | events.StepFailed, at_ms: int
    ) -> Detail:
        began = opened.detail if opened and not opened.waits_for(WaitKind.RETRY) else PLAIN
        return Detail(
            event.attempt,
            duration_ms=at_ms - (event.started_ms or at_ms),
            waiting=began.waiting,
            request=began.request,
            seed=event.seed or began.seed,
            round=self._round(event.step, opened),
            goes_on=began.goes_on,
            usage=began.usage,
        )


Handler = Callable[[RunFold, Any, int], None]

HANDLERS: Mapping[type[Event], Handler] = {
    WindowClosed: RunFold.window_closed,
    RunTriggered: RunFold.triggered,
    RunMigrated: RunFold.migrated,
    RunTagged: RunFold.tagged,
    DraftAttached: RunFold.draft_attached,
    events.RunAdmitted: RunFold.admitted,
    events.BlobStored: RunFold.blob_stored,
    events.MemoryChanged: RunFold.memory_changed,
    RoundBegan: RunFold.round_began,
    SequelSet: RunFold.sequel_set,
    events.StepOpened: RunFold.step_opened,
    events.StepCompleted: RunFold.step_completed,
    StretchCompleted: RunFold.stretch_completed,
    events.StepFailed: RunFold.step_failed,
    events.StepInterrupted: RunFold.step_interrupted,
    UsageNoted: RunFold.usage_noted,
    events.Traced: RunFold.traced,
    events.RunResponded: RunFold.responded,
    events.RunEnded: RunFold.ended,
    events.RunResumed: RunFold.resumed,
}

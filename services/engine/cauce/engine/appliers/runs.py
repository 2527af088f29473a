"""A run from its start to its end."""

from msgspec.structs import replace

from cauce.engine.appliers.admission import discard_window
from cauce.engine.appliers.blobs import discard_blobs
from cauce.engine.appliers.coordination import receipt_issued
from cauce.engine.appliers.loops import discard_scope
from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables
from cauce.engine.state.values import Pages, Run, Scope, SlotClaim, Token
from cauce.records.answers import answer_at_end
from cauce.records.backfill import RunBackfilled
from cauce.records.coordination_events import ReceiptIssued
from cauce.records.family import ChildActedOnce, ChildEnded, ParentAwaited, RunRejoined, RunSuspended
from cauce.records.flow_events import DeadlineSet, RunForgotten, RunYielded, SlotRequested
from cauce.records.internal import ExpireRun
from cauce.records.migration import RunMigrated
from cauce.records.run_events import MemoryChanged, RunAdmitted, RunEnded, RunResponded, RunResumed, RunStarted
from cauce.records.values import ROOT_SCOPE, Answer, RunStatus


def receipt_of_id(run: str) -> str:
    """The key under which a caller's own run id is remembered once the run has left the state."""
    return f"id/{run}"


@applier
def run_started(tables: Tables, event: RunStarted) -> None:
    run = Run(
        event.workflow,
        event.version,
        RunStatus.QUEUED if event.queued else RunStatus.RUNNING,
        event.input,
        event.origin,
        event.started_ms,
        event.keeps_trail,
        event.receipt,
        event.caller_chose_id,
    )
    if (parent := event.origin.parent) is not None and parent.waits and tables.level >= ChildEnded.format_level:
        run = replace(run, efforts=0)
    tables.runs.create(event.run, run)
    trail = Pages() if event.keeps_trail else None
    root = Scope((Token(event.start, event.input, ""),), {}, {}, event.input, 0, None, trail)
    tables.scopes.create(f"{event.run}/{ROOT_SCOPE}", root)


@applier
def slot_requested(tables: Tables, event: SlotRequested) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], slot=SlotClaim(event.home, event.pool, event.ticket)))


@applier
def run_admitted(tables: Tables, event: RunAdmitted) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], status=RunStatus.RUNNING, throttle=None))


@applier
def deadline_set(tables: Tables, event: DeadlineSet) -> None:
    tables.runs.put(event.run, _expiring(tables, event.run, tables.runs[event.run], event.due_ms))


@applier
def memory_changed(tables: Tables, event: MemoryChanged) -> None:
    values = event.values if event.loaded else tables.memories[event.run] | event.values
    memory = {key: value for key, value in values.items() if value is not None}
    if event.loaded:
        tables.memories.create(event.run, memory)
        tables.runs.put(event.run, replace(tables.runs[event.run], has_memory=True))
    else:
        tables.memories.put(event.run, memory)


@applier
def run_yielded(tables: Tables, event: RunYielded) -> None:
    run = _without_continuation(tables, event.run, tables.runs[event.run])
    if event.scopes:
        tables.set_turn(run.lane, event.due_ms, event.run)
        run = replace(run, runnable=event.scopes, yielded_ms=event.due_ms)
    tables.runs.put(event.run, run)


@applier
def run_responded(tables: Tables, event: RunResponded) -> None:
    run = tables.runs[event.run]
    tables.runs.put(event.run, replace(run, answered=True))
    tables.answers.create(event.run, event.answer)
    _update_receipt(tables, event.run, run, run.status, event.answer)


@applier
def run_ended(tables: Tables, event: RunEnded) -> None:
    run = tables.runs[event.run]
    if run.runnable:
        run = _without_continuation(tables, event.run, run)
    if run.receipt:
        answer = None if run.answered else answer_at_end(event, tables.json(event.run, event.output))
        _update_receipt(tables, event.run, run, event.status, answer)
    if event.status is RunStatus.ERROR or run.suspended:
        run = replace(run, status=event.status, failure=event.failure, slot=None, throttle=None, awaits_parent=False)
        tables.runs.put(event.run, _expiring(tables, event.run, run, event.keep_until_ms))
        return
    remember_id(tables, event.run, run, event.status, event.keep_until_ms)
    discard_scope(tables, event.run, ROOT_SCOPE)
    discard_run(tables, event.run, run)


@applier
def run_suspended(tables: Tables, event: RunSuspended) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], suspended=True))


@applier
def child_acted_once(tables: Tables, event: ChildActedOnce) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], acted_once=True))


@applier
def parent_awaited(tables: Tables, event: ParentAwaited) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], awaits_parent=True))


@applier
def run_rejoined(tables: Tables, event: RunRejoined) -> None:
    run = tables.runs[event.run]
    assert run.origin.parent is not None
    origin = replace(run.origin, parent=replace(run.origin.parent, step=event.step or run.origin.parent.step))
    tables.runs.put(event.run, replace(run, origin=origin, awaits_parent=False))


@applier
def run_resumed(tables: Tables, event: RunResumed) -> None:
    run = _expiring(tables, event.run, tables.runs[event.run], 0)
    status = RunStatus.QUEUED if event.queued else RunStatus.RUNNING
    run = replace(run, version=event.version, status=status, keeps_trail=event.keeps_trail, failure=None)
    tables.runs.put(event.run, replace(run, resumed_ms=event.resumed_ms, suspended=False))
    _update_receipt(tables, event.run, run, status, None)
    _start_trail(tables, event)


@applier
def run_migrated(tables: Tables, event: RunMigrated) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], version=event.version, keeps_trail=event.keeps_trail))
    if event.start:
        root = tables.scopes[key := f"{event.run}/{ROOT_SCOPE}"]
        tables.scopes.put(key, replace(root, queue=(replace(root.queue[0], node=event.start),)))
    _start_trail(tables, event)


@applier
def run_backfilled(tables: Tables, event: RunBackfilled) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], backfilled=True))


def _start_trail(tables: Tables, event: RunResumed | RunMigrated) -> None:
    root = tables.scopes[key := f"{event.run}/{ROOT_SCOPE}"]
    if event.keeps_trail and root.trail is None:
        # The older version kept no trail. Each node's latest output is the nearest thing to one.
        tail = tuple((node, output, True) for node, output in root.outputs.items())
        tables.scopes.put(key, replace(root, trail=Pages((), tail)))


@applier
def run_forgotten(tables: Tables, event: RunForgotten) -> None:
    discard_scope(tables, event.run, ROOT_SCOPE)
    discard_run(tables, event.run, tables.runs[event.run])


def remember_id(tables: Tables, id: str, run: Run, status: RunStatus, until_ms: int) -> None:
    if run.caller_chose_id:
        key = receipt_of_id(id)
        receipt_issued(tables, ReceiptIssued(key, id, run.workflow, run.version, until_ms))
        tables.receipts.put(key, replace(tables.receipts[key], status=status))


def _expiring(tables: Tables, id: str, run: Run, due_ms: int) -> Run:
    if run.due_ms:
        tables.clear_timer(run.due_ms, f"run/{id}")
    if due_ms:
        tables.set_timer(due_ms, f"run/{id}", ExpireRun(id, due_ms))
    return replace(run, due_ms=due_ms)


def _without_continuation(tables: Tables, id: str, run: Run) -> Run:
    if run.runnable:
        tables.clear_turn(run.lane, run.yielded_ms, id)
    return replace(run, runnable=(), yielded_ms=0)


def _update_receipt(tables: Tables, id: str, run: Run, status: RunStatus, answer: Answer | None) -> None:
    """A node's answer stays. One that came from a failure gives way if the run is resumed."""
    receipt = tables.receipts.get(run.receipt) if run.receipt else None
    if receipt is not None and receipt.run == id:
        tables.receipts.put(
            run.receipt, replace(receipt, status=status, answer=receipt.answer if run.answered else answer)
        )


def discard_run(tables: Tables, id: str, run: Run) -> None:
    """All but its scopes."""
    if run.due_ms:
        tables.clear_timer(run.due_ms, f"run/{id}")
    if run.blobs:
        discard_blobs(tables, id, run)
    if run.answered:
        tables.answers.delete(id)
    if run.has_memory:
        tables.memories.delete(id)
    discard_window(tables, id, run)
    if run.has_link_answers:
        tables.link_answers.delete(id)
    if run.is_draft:
        tables.drafts.delete(id)
    tables.runs.delete(id)

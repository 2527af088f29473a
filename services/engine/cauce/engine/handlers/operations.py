"""Operations, on the catalog partition. All that one knows is here, and whichever gateway leases it drives it.

1. The driver pages through history, and adds the runs that match as targets.
2. It asks history whether the next few still match, oldest first, and has those acted on.
3. Each run's partition checks once more, acts, and reports. When all have, the driver gets its next turn.

A driver's command counts only for the turn that it names, so the lease merely spares history the same question twice.
"""

from math import ceil

from msgspec.structs import replace

from cauce.engine.state.operations import OPEN
from cauce.engine.topics import OPERATIONS_TOPIC, turn_topic
from cauce.engine.work import Work, handler
from cauce.records.names import local_name, namespace_of
from cauce.records.operations import (
    Action,
    ActOnRun,
    ActOnTargets,
    AddTargets,
    AwaitOperations,
    BeginOperation,
    ExpireOperation,
    GetOperation,
    ListOperations,
    ListTargets,
    NoteOutcome,
    NoTurn,
    OpenOperations,
    Operation,
    OperationBegan,
    OperationChanged,
    Operations,
    OperationStatus,
    Outcome,
    OutcomeNoted,
    Standing,
    StopOperation,
    TakeTurn,
    Target,
    Targets,
    TargetsAdded,
    Turn,
)
from cauce.records.replies import Done, Reason

MAX_TARGETS = 1_000_000
MAX_OPEN = 20
"""In each namespace."""

_LEASE_MS = 6_000
_BATCH_TARGETS = 200
_BATCHES_A_SECOND = 5
_TARGETS_AT_ONCE = 10_000
"""The most that one command reads or deletes."""
_DRY_RUN_KEPT_MS = 3_600_000


@handler
def begin_operation(work: Work, command: BeginOperation) -> None:
    operations, id = work.tables.operations, command.id
    if operations.standings.get(id) is None:
        if sum(namespace_of(each) == namespace_of(id) for each in _open(work).ids) >= MAX_OPEN:
            work.reject(Reason.CONFLICT, f"{MAX_OPEN} operations are under way; wait for one, or stop one")
            return
        work.result.append_record(OperationBegan(id, command.plan, work.result.now_ms))
        work.result.notify(OPERATIONS_TOPIC, _open(work))
    elif operations.plans[id] != command.plan:
        work.reject(Reason.CONFLICT, f"the id {local_name(id)!r} belongs to another operation")
        return
    _show(work, id)


@handler
def stop_operation(work: Work, command: StopOperation) -> None:
    operation = work.tables.operations.get(command.id)
    if operation is not None and not operation.standing.ended_ms:
        _change(work, operation, replace(operation.standing, status=OperationStatus.STOPPING, error=command.error))
    _show(work, command.id)


@handler
def get_operation(work: Work, command: GetOperation) -> None:
    _show(work, command.id)


@handler
def list_operations(work: Work, command: ListOperations) -> None:
    operations = work.tables.operations
    ids = operations.lists.get(command.namespace) or ()
    if local_name(command.after):
        ids = ids[ids.index(command.after) + 1 :] if command.after in ids else ()
    operations.standings.prefetch(shown := ids[: command.limit])
    operations.plans.prefetch(shown)
    work.result.with_response(Operations(tuple(filter(None, map(operations.get, shown))), len(ids) > len(shown)))


@handler
def list_targets(work: Work, command: ListTargets) -> None:
    if (operation := _existing(work, command.id)) is None:
        return
    most = command.limit if command.outcome is None else _TARGETS_AT_ONCE
    found: list[Target] = []
    skip = command.skip
    for _, target in work.tables.operations.oldest_first(operation, skip, most):
        if len(found) == command.limit:
            break
        skip += 1
        if command.outcome in (None, target.outcome):
            found.append(target)
    work.result.with_response(Targets(tuple(found), skip if skip < operation.standing.matched else 0))


@handler
def await_operations(work: Work, command: AwaitOperations) -> None:
    current = _open(work)
    work.result.with_response(current, OPERATIONS_TOPIC if current.ids == command.known else None)


@handler
def take_turn(work: Work, command: TakeTurn) -> None:
    operation, now_ms = work.tables.operations.get(command.id), work.result.now_ms
    if operation is None or (standing := operation.standing).ended_ms:
        work.reject(Reason.NOT_FOUND, "the operation has ended")
        return
    lease_left_ms = _left_ms(now_ms, standing.leased_ms, _LEASE_MS)
    if lease_left_ms and standing.driver != command.driver:
        work.result.with_response(NoTurn(lease_left_ms))
        return
    if lease_left_ms < _LEASE_MS * 2 // 3:
        standing = replace(standing, driver=command.driver, leased_ms=now_ms)
        work.result.append_record(OperationChanged(command.id, standing))
    if standing.pending:
        work.result.with_response(NoTurn(0), turn_topic(command.id))
    elif pause_left_ms := _left_ms(now_ms, standing.acted_ms, standing.pause_ms):
        work.result.with_response(NoTurn(min(pause_left_ms, _LEASE_MS // 3)))
    else:
        batch = min(ceil(operation.plan.rate / _BATCHES_A_SECOND), _BATCH_TARGETS)
        running = standing.status is OperationStatus.RUNNING
        upcoming = work.tables.operations.oldest_first(operation, standing.begun, batch if running else 0)
        work.result.with_response(Turn(operation, tuple(target.run for _, target in upcoming)))


@handler
def add_targets(work: Work, command: AddTargets) -> None:
    if (operation := _at_turn(work, command.id, command.turn, OperationStatus.SELECTING)) is None:
        return
    work.result.append_record(TargetsAdded(command.id, command.targets))
    standing = work.tables.operations.standings[command.id]
    standing = replace(
        standing, turn=standing.turn + 1, page_token=command.page_token, left_out=standing.left_out + command.left_out
    )
    if standing.matched > MAX_TARGETS:
        error = f"more than {MAX_TARGETS:,} runs match, so none was changed; narrow the filter"
        standing = replace(standing, status=OperationStatus.STOPPING, error=error)
    elif not command.page_token:
        standing = replace(standing, status=OperationStatus.RUNNING)
    _change(work, operation, standing)


@handler
def act_on_targets(work: Work, command: ActOnTargets) -> None:
    if (operation := _at_turn(work, command.id, command.turn, OperationStatus.RUNNING)) is None:
        return
    standing, plan, count = operation.standing, operation.plan, len(command.matching)
    targets = work.tables.operations.oldest_first(operation, standing.begun, count)
    standing = replace(standing, turn=standing.turn + 1, begun=standing.begun + count, pending=count)
    pause_ms = round(1000 * sum(command.matching) / plan.rate)
    work.result.append_record(
        OperationChanged(command.id, replace(standing, acted_ms=work.result.now_ms, pause_ms=pause_ms))
    )
    for (place, target), matches in zip(targets, command.matching, strict=True):
        if matches:
            work.send(ActOnRun(target.run, command.id, place, plan.order, standing.created_ms))
        else:
            note_outcome(work, NoteOutcome(command.id, place, Outcome.SKIPPED))


@handler
def note_outcome(work: Work, command: NoteOutcome) -> None:
    operations, outcome = work.tables.operations, command.outcome
    operation = operations.get(command.id)
    assert operation is not None, "it does not end while an outcome is pending"
    if outcome is Outcome.SKIPPED and operation.plan.order.action is Action.RETRY:
        # Retrying one child resumes its parent, and with that its siblings.
        [(_, target)] = operations.oldest_first(operation, operation.standing.matched - 1 - command.place, 1)
        outcome = Outcome.DONE if target.is_child else outcome
    work.result.append_record(OutcomeNoted(command.id, command.place, outcome, command.reason))
    if not (standing := operations.standings[command.id]).pending:
        _change(work, operation, standing)
        work.result.notify(turn_topic(command.id), NoTurn(0))


@handler
def expire_operation(work: Work, command: ExpireOperation) -> None:
    standing = work.tables.operations.standings.get(command.id)
    if standing is not None and standing.due_ms == command.due_ms:
        left = max(standing.matched - _TARGETS_AT_ONCE, 0)
        after = replace(standing, expired=True, matched=left, due_ms=standing.due_ms + 1 if left else 0)
        work.result.append_record(OperationChanged(command.id, after))


def _change(work: Work, operation: Operation, standing: Standing) -> None:
    """It ends here, if it has nothing more to do or to wait for."""
    finished = standing.status is OperationStatus.RUNNING and standing.begun == standing.matched
    if not standing.pending and (finished or standing.status is OperationStatus.STOPPING):
        now_ms, kept_ms = work.result.now_ms, work.environment.limits.history_retention_seconds * 1000
        cut_short = OperationStatus.FAILED if standing.error else OperationStatus.STOPPED
        due_ms = now_ms + (_DRY_RUN_KEPT_MS if operation.plan.order.dry_run else kept_ms)
        status = OperationStatus.DONE if finished else cut_short
        standing = replace(standing, status=status, ended_ms=now_ms, due_ms=due_ms)
    if standing != work.tables.operations.standings[operation.id]:
        work.result.append_record(OperationChanged(operation.id, standing))
    if standing.ended_ms:
        work.result.notify(OPERATIONS_TOPIC, _open(work))


def _at_turn(work: Work, id: str, turn: int, status: OperationStatus) -> Operation | None:
    work.result.with_response(Done())
    operation = work.tables.operations.get(id)
    return operation if operation and (operation.standing.turn, operation.standing.status) == (turn, status) else None


def _existing(work: Work, id: str) -> Operation | None:
    if (operation := work.tables.operations.get(id)) is None:
        work.reject(Reason.NOT_FOUND, f"there is no operation {local_name(id)!r}")
    return operation


def _show(work: Work, id: str) -> None:
    if (operation := _existing(work, id)) is not None:
        work.result.with_response(Operations((operation,)))


def _open(work: Work) -> OpenOperations:
    return OpenOperations(work.tables.operations.lists.get(OPEN) or ())


def _left_ms(now_ms: int, began_ms: int, span_ms: int) -> int:
    """Nothing is left of what a clock that ran ahead began."""
    return span_ms - (now_ms - began_ms) if 0 <= now_ms - began_ms < span_ms else 0

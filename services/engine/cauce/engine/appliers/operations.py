"""Operations, and what became of their targets."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state.operations import OPEN, PAGE_TARGETS
from cauce.engine.state.tables import Tables
from cauce.records.names import namespace_of
from cauce.records.operations import (
    ExpireOperation,
    OperationBegan,
    OperationChanged,
    Outcome,
    OutcomeNoted,
    Refusal,
    Standing,
    Target,
    TargetsAdded,
)

_LISTED = 1_000
_KINDS_OF_REFUSAL = 10


@applier
def operation_began(tables: Tables, event: OperationBegan) -> None:
    operations = tables.operations
    operations.plans.create(event.id, event.plan)
    operations.standings.create(event.id, Standing(event.created_ms))
    operations.lists.put(OPEN, (event.id, *(operations.lists.get(OPEN) or ())))
    listed = operations.lists.get(namespace := namespace_of(event.id)) or ()
    operations.lists.put(namespace, (event.id, *listed[: _LISTED - 1]))


@applier
def operation_changed(tables: Tables, event: OperationChanged) -> None:
    operations, id, after = tables.operations, event.id, event.standing
    before = operations.standings[id]
    if after.ended_ms and not before.ended_ms:
        _unlist(tables, OPEN, id)
    if after.expired and not before.expired:
        _unlist(tables, namespace_of(id), id)
    if after.due_ms != before.due_ms:
        if before.due_ms:
            tables.clear_timer(before.due_ms, f"operation/{id}")
        if after.due_ms:
            tables.set_timer(after.due_ms, f"operation/{id}", ExpireOperation(id, after.due_ms))
    for number in range(_pages(after.matched), _pages(before.matched)):
        operations.pages.delete(f"{id}/{number}")
    if after.expired and not after.matched:
        operations.plans.delete(id)
        operations.standings.delete(id)
    else:
        operations.standings.put(id, after)


@applier
def targets_added(tables: Tables, event: TargetsAdded) -> None:
    operations = tables.operations
    standing = operations.standings[event.id]
    first, begun = divmod(standing.matched, PAGE_TARGETS)
    targets = (operations.pages[f"{event.id}/{first}"] if begun else ()) + event.targets
    for number, start in enumerate(range(0, len(targets), PAGE_TARGETS), first):
        operations.pages.put(f"{event.id}/{number}", targets[start : start + PAGE_TARGETS])
    operations.standings.put(event.id, replace(standing, matched=standing.matched + len(event.targets)))


@applier
def outcome_noted(tables: Tables, event: OutcomeNoted) -> None:
    operations = tables.operations
    standing = operations.standings[event.id]
    number, index = divmod(event.place, PAGE_TARGETS)
    page = operations.pages[key := f"{event.id}/{number}"]
    target = replace(page[index], outcome=event.outcome, reason=event.reason)
    operations.pages.put(key, (*page[:index], target, *page[index + 1 :]))
    if event.outcome is Outcome.REFUSED:
        standing = replace(standing, refused=standing.refused + 1, refusals=_with(standing.refusals, target))
    elif event.outcome is Outcome.DONE:
        standing = replace(standing, done=standing.done + 1)
    else:
        standing = replace(standing, skipped=standing.skipped + 1)
    operations.standings.put(event.id, replace(standing, pending=standing.pending - 1))


def _with(refusals: tuple[Refusal, ...], target: Target) -> tuple[Refusal, ...]:
    by_reason = {each.reason: each for each in refusals}
    known = by_reason.get(target.reason) or Refusal(target.reason, 0, target.run)
    by_reason[target.reason] = replace(known, count=known.count + 1)
    return tuple(by_reason.values())[:_KINDS_OF_REFUSAL]


def _unlist(tables: Tables, name: str, id: str) -> None:
    lists = tables.operations.lists
    lists.put(name, tuple(each for each in lists.get(name) or () if each != id) or None)


def _pages(targets: int) -> int:
    return -(-targets // PAGE_TARGETS)

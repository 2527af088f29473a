"""The pools of slots behind `concurrency` and `throttle`, each on its home partition."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables
from cauce.engine.state.values import Pool
from cauce.records.admission import PoolSet, PoolsPassed, PoolsStirred, ServePool, ServePools, SlotAsked
from cauce.records.coordination_events import SlotGranted, SlotQueued, SlotReleased
from cauce.workflow.definition.options import USUAL_PRIORITY

END_OF_ROUND = "!"
"""In a workflow's list of crowded pools, it stands behind those that are still to be served again."""


@applier
def slot_queued(tables: Tables, event: SlotQueued) -> None:
    tables.applicants.push(event.pool, event.run, event.ticket)
    _put(tables, event.pool, replace(tables.pools.get(event.pool) or Pool(0, 0), limit=event.limit))


@applier
def slot_asked(tables: Tables, event: SlotAsked) -> None:
    pool = tables.pools.get(event.pool) or Pool(0, 0)
    tables.applicants.push(_queue(event.pool, event.priority), event.run, event.ticket)
    terms = pool.terms if pool.terms and pool.terms.version > event.terms.version else event.terms
    priorities = tuple(sorted({*pool.priorities, event.priority} - {USUAL_PRIORITY}))
    _put(tables, event.pool, replace(pool, terms=terms, priorities=priorities))


@applier
def slot_granted(tables: Tables, event: SlotGranted) -> None:
    pool = _without_applicant(tables, event.pool, event.run)
    tables.holders.create(f"{event.pool}/{event.run}", True)
    _put(tables, event.pool, replace(pool, held=pool.held + 1))


@applier
def slot_released(tables: Tables, event: SlotReleased) -> None:
    if tables.holders.get(f"{event.pool}/{event.run}"):
        pool = tables.pools[event.pool]
        tables.holders.delete(f"{event.pool}/{event.run}")
        _put(tables, event.pool, replace(pool, held=pool.held - 1))
    else:
        _put(tables, event.pool, _without_applicant(tables, event.pool, event.run))


@applier
def pool_set(tables: Tables, event: PoolSet) -> None:
    pool = tables.pools[event.pool]
    if pool.due_ms:
        tables.clear_timer(pool.due_ms, f"pool/{event.pool}")
    if event.due_ms:
        tables.set_timer(event.due_ms, f"pool/{event.pool}", ServePool(event.pool, event.due_ms))
    _put(tables, event.pool, replace(pool, terms=event.terms, spent=event.spent, due_ms=event.due_ms))


@applier
def pools_stirred(tables: Tables, event: PoolsStirred) -> None:
    if tables.crowded.get(event.workflow, END_OF_ROUND):
        tables.crowded.remove(event.workflow, END_OF_ROUND)
    else:
        tables.set_timer(0, f"pools/{event.workflow}", ServePools(event.workflow))
    tables.crowded.push(event.workflow, END_OF_ROUND, True)


@applier
def pools_passed(tables: Tables, event: PoolsPassed) -> None:
    tables.clear_timer(0, f"pools/{event.workflow}")
    for _ in range(event.count):
        first = tables.crowded.first(event.workflow)
        assert first is not None
        tables.crowded.remove(event.workflow, first[0])
        if first[0] == END_OF_ROUND:
            return
        tables.crowded.push(event.workflow, first[0], True)
    tables.set_timer(0, f"pools/{event.workflow}", ServePools(event.workflow))


def queues_of(name: str, pool: Pool) -> list[str]:
    """In the order in which they are served."""
    return [_queue(name, priority) for priority in sorted((*pool.priorities, USUAL_PRIORITY))]


def first_applicant(tables: Tables, name: str, pool: Pool) -> tuple[str, int] | None:
    return next(filter(None, map(tables.applicants.first, queues_of(name, pool))), None)


def _queue(pool: str, priority: int) -> str:
    return pool if priority == USUAL_PRIORITY else f"{pool}!{priority}"


def _without_applicant(tables: Tables, name: str, run: str) -> Pool:
    pool = tables.pools[name]
    tables.applicants.remove(next(each for each in queues_of(name, pool) if tables.applicants.get(each, run)), run)
    return replace(
        pool, priorities=tuple(each for each in pool.priorities if tables.applicants.first(_queue(name, each)))
    )


def _put(tables: Tables, name: str, pool: Pool) -> None:
    waited_for = bool(pool.priorities or tables.applicants.first(name))
    if pool.terms is not None and waited_for != pool.crowded:
        if waited_for:
            tables.crowded.push(pool.terms.workflow, name, True)
        else:
            tables.crowded.remove(pool.terms.workflow, name)
        pool = replace(pool, crowded=waited_for)
    tables.pools.put(name, pool if pool.held or waited_for or pool.due_ms else None)

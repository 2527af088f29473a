"""A pool on its home partition grants slots by priority, and then in the order of asking.

A throttle is a pool whose runs release their slots as they begin, and whose slots stay taken for `per` after that.
"""

from cauce.engine.appliers.pools import END_OF_ROUND, first_applicant, queues_of
from cauce.engine.runs.admission import pool_terms
from cauce.engine.state import spans
from cauce.engine.state.values import Pool
from cauce.engine.work import Work, handler
from cauce.records.admission import (
    AskSlot,
    PoolSet,
    PoolsPassed,
    PoolsStirred,
    PoolTerms,
    ServePool,
    ServePools,
    SlotAsked,
)
from cauce.records.coordination_events import SlotGranted, SlotQueued, SlotReleased
from cauce.records.internal import AcquireSlot, AdmitRun, ReleaseSlot
from cauce.records.values import EntryKind

_GRANTS_PER_COMMAND = 100


@handler
def acquire_slot(work: Work, command: AcquireSlot) -> None:
    pool = work.tables.pools.get(command.pool)
    if command.skip and pool is not None and pool.held >= command.limit:
        work.send(AdmitRun(command.run, command.ticket, granted=False))
    else:
        work.result.append_record(SlotQueued(command.pool, command.run, command.ticket, command.limit))
        _serve(work, command.pool)


@handler
def ask_slot(work: Work, command: AskSlot) -> None:
    pool, terms = work.tables.pools.get(command.pool), _current(work, command.terms)
    full = pool is not None and 0 < terms.limit <= pool.held
    if command.skip and full and not work.tables.is_paused(EntryKind.WORKFLOW, terms.workflow):
        work.send(AdmitRun(command.run, command.ticket, granted=False))
    else:
        work.result.append_record(SlotAsked(command.pool, command.run, command.ticket, terms, command.priority))
        _serve(work, command.pool)


@handler
def release_slot(work: Work, command: ReleaseSlot) -> None:
    tables, name, now_ms = work.tables, command.pool, work.result.now_ms
    if (pool := tables.pools.get(name)) is None:
        return
    holds = tables.holders.get(f"{name}/{command.run}")
    if holds and pool.terms is not None and pool.terms.per_ms:
        free_ms = spans.free_at_ms(now_ms, pool.terms.per_ms)
        work.result.append_record(
            PoolSet(name, pool.terms, spans.with_one_more(pool.spent, free_ms), pool.due_ms or free_ms)
        )
    if holds or any(tables.applicants.get(queue, command.run) for queue in queues_of(name, pool)):
        work.result.append_record(SlotReleased(name, command.run))
        _serve(work, name)


@handler
def serve_pool(work: Work, command: ServePool) -> None:
    if (pool := work.tables.pools.get(command.pool)) is not None and pool.due_ms == command.due_ms:
        _serve(work, command.pool, rearm=True)


@handler
def serve_pools(work: Work, command: ServePools) -> None:
    if work.tables.crowded.get(command.workflow, END_OF_ROUND) and (
        first := work.tables.crowded.first(command.workflow)
    ):
        work.result.append_record(PoolsPassed(command.workflow, 1))
        if first[0] != END_OF_ROUND:
            _serve(work, first[0])


def stir_pools(work: Work, workflow: str) -> None:
    """Its limits may have changed, or it was resumed."""
    if work.tables.level >= PoolsStirred.format_level and work.tables.crowded.first(workflow):
        work.result.append_record(PoolsStirred(workflow))


def _serve(work: Work, name: str, *, rearm: bool = False) -> None:
    tables, now_ms = work.tables, work.result.now_ms
    if (pool := tables.pools.get(name)) is None:
        return
    terms = None if pool.terms is None else _current(work, pool.terms)
    spent = spans.still_counting(pool.spent, now_ms) if terms and terms.per_ms else ()
    limit = terms.limit if terms else pool.limit
    room = limit - pool.held - spans.total(spent) if limit else _GRANTS_PER_COMMAND + 1
    paused = terms is not None and tables.is_paused(EntryKind.WORKFLOW, terms.workflow)
    for _ in range(0 if paused else min(room, _GRANTS_PER_COMMAND)):
        if (first := first_applicant(tables, name, tables.pools[name])) is None:
            break
        work.result.append_record(SlotGranted(name, first[0]))
        work.send(AdmitRun(*first, granted=True))
    if terms is not None:
        pool = tables.pools[name]
        due_ms = _next_due_ms(pool, spent, now_ms, not paused and room > _GRANTS_PER_COMMAND)
        if rearm or (terms, spent, due_ms) != (pool.terms, pool.spent, pool.due_ms):
            work.result.append_record(PoolSet(name, terms, spent, due_ms))


def _next_due_ms(pool: Pool, spent: spans.Spent, now_ms: int, has_room: bool) -> int:
    if pool.crowded:
        return now_ms if has_room else spent[0][0] if spent else 0
    # Only so that the pool is forgotten.
    return (pool.due_ms if pool.due_ms > now_ms else spent[-1][0]) if spent else 0


def _current(work: Work, terms: PoolTerms) -> PoolTerms:
    """This partition may hear from a run before it has that run's version."""
    head = work.tables.heads.get(f"{EntryKind.WORKFLOW}/{terms.workflow}")
    if (
        head is None
        or head.version <= terms.version
        or (entry := work.tables.entry(EntryKind.WORKFLOW, terms.workflow)) is None
    ):
        return terms
    options = work.environment.compiled(entry.body).options
    return pool_terms(terms.workflow, entry.version, options, terms.throttles)

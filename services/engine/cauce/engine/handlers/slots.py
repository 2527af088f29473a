"""Concurrency limits: a pool on its home partition grants slots in the order of asking."""

from cauce.engine.work import Work, handler
from cauce.records.coordination_events import SlotGranted, SlotQueued, SlotReleased
from cauce.records.internal import AcquireSlot, AdmitRun, ReleaseSlot

_GRANTS_PER_COMMAND = 100
"""Only a raised limit frees many slots at once. Each release grants this many more."""


@handler
def acquire_slot(work: Work, command: AcquireSlot) -> None:
    pool = work.tables.pools.get(command.pool)
    if command.skip and pool is not None and pool.held >= command.limit:
        work.send(AdmitRun(command.run, command.ticket, granted=False))
    else:
        work.result.append_record(SlotQueued(command.pool, command.run, command.ticket, command.limit))
        _grant(work, command.pool)


@handler
def release_slot(work: Work, command: ReleaseSlot) -> None:
    tables = work.tables
    if tables.holders.get(f"{command.pool}/{command.run}") or tables.applicants.get(command.pool, command.run):
        work.result.append_record(SlotReleased(command.pool, command.run))
        _grant(work, command.pool)


def _grant(work: Work, name: str) -> None:
    for _ in range(_GRANTS_PER_COMMAND):
        pool = work.tables.pools.get(name)
        if pool is None or pool.held >= pool.limit or (first := work.tables.applicants.first(name)) is None:
            return
        run, ticket = first
        work.result.append_record(SlotGranted(name, run))
        work.send(AdmitRun(run, ticket, granted=True))

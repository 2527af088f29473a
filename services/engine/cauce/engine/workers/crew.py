"""The workers of one partition."""

from collections.abc import Callable

from cauce.engine.shares import Shares
from cauce.engine.state.tables import Tables
from cauce.engine.workers.jobs import Executor, JobWorker
from cauce.engine.workers.timers import TimerWorker
from cauce.engine.workers.turns import TurnWorker
from cauce.stream.processor import RecordProcessorContext


def add_workers(
    tables: Tables, context: RecordProcessorContext, executor: Executor, performs: Callable[[str], bool]
) -> None:
    shares = Shares(tables)
    timers = TimerWorker(tables.timers, context, shares.of_timer)
    context.add_worker(timers)
    context.add_worker(TurnWorker(tables.turns))
    for lanes in (tables.jobs.single_queue, tables.jobs.lanes):
        context.add_worker(JobWorker(tables.jobs, lanes, executor, performs))
    context.share_of = shares.at_a_glance
    context.add_culprits("too many of its effects wait", shares.with_jobs_backed_up)
    context.add_culprits("too many of its runs wait for their turn", shares.with_turns_backed_up)
    context.add_culprits("its timers come due faster than they fire", timers.culprits)
    # Jobs of level 1 do not say whose they are.
    context.add_pressure(lambda: bool(tables.jobs.single_queue.backed_up))

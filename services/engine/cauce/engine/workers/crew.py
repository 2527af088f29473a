"""The workers of one partition."""

from cauce.engine.environment import Environment
from cauce.engine.shares import Shares
from cauce.engine.state.tables import Tables
from cauce.engine.workers.jobs import Executor, JobWorker
from cauce.engine.workers.renewals import RenewalWorker
from cauce.engine.workers.timers import TimerWorker
from cauce.engine.workers.trials import TrialWorker
from cauce.engine.workers.turns import TurnWorker
from cauce.engine.workers.vault import Vault
from cauce.stream.processor import RecordProcessorContext


def add_workers(tables: Tables, context: RecordProcessorContext, executor: Executor, environment: Environment) -> None:
    shares = Shares(tables)
    timers = TimerWorker(tables.timers, context, shares.of_timer)
    context.add_worker(timers)
    vault = Vault(tables, environment, context.clock)
    context.add_worker(turns := TurnWorker(vault))
    context.add_worker(JobWorker(tables.jobs.single_queue, executor, vault))
    context.add_worker(jobs := JobWorker(tables.jobs.lanes, executor, vault))
    context.add_worker(RenewalWorker(vault, lambda credential, form: executor.ask_provider(credential, form)))
    context.add_worker(TrialWorker(vault, lambda trial, secrets: executor.run_trial(trial, secrets)))
    context.share_of = shares.at_a_glance
    context.add_culprits("too many of its effects wait", lambda: shares.with_jobs_backed_up(jobs.held))
    context.add_culprits("too many of its runs wait for their turn", lambda: shares.with_turns_backed_up(turns.held))
    context.add_culprits("its timers come due faster than they fire", timers.culprits)
    # Jobs of level 1 do not say whose they are.
    context.add_pressure(lambda: bool(tables.jobs.single_queue.backed_up))

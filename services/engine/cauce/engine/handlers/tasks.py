"""Tasks for outside workers. A token names one lease, and only the current one is honoured."""

import hmac

from cauce.engine.handlers.steps import finish_step
from cauce.engine.runs.attempts import outcome_unknown
from cauce.engine.state.tables import digest
from cauce.engine.state.values import Task
from cauce.engine.topics import tasks_topic
from cauce.engine.work import Work, handler
from cauce.logstream.records import Command
from cauce.records.commands import CompleteTask, ExtendLease, FailTask, LeaseTasks
from cauce.records.coordination_events import LeaseExpired, TaskLeased
from cauce.records.internal import ExpireLease, FinishStep
from cauce.records.names import beside
from cauce.records.replies import Done, LeaseExtended, Reason, TasksLeased
from cauce.records.values import Failure, LeasedTask
from cauce.workflow.limits import MIB

_TASKS_PER_LEASE = 200
_BYTES_PER_LEASE = 2 * MIB


@handler
def lease_tasks(work: Work, command: LeaseTasks) -> None:
    queue = digest(command.task_type)
    leased: list[LeasedTask] = []
    size_bytes = 0
    while len(leased) < min(command.limit, _TASKS_PER_LEASE) and size_bytes < _BYTES_PER_LEASE:
        if (first := work.tables.unleased.first(queue)) is None:
            break
        leased.append(_lease(work, first[0], work.result.now_ms + command.lease_ms))
        size_bytes += len(leased[-1].input)
    waits = not leased and work.tables.unleased.first(queue) is None
    work.result.with_response(TasksLeased(tuple(leased)), tasks_topic(command.task_type) if waits else None)


@handler
def extend_lease(work: Work, command: ExtendLease) -> None:
    if _leased(work, command.token) is not None:
        until_ms = work.result.now_ms + command.lease_ms
        work.result.append_record(TaskLeased(_task_id(command.token), command.token, until_ms))
        work.result.with_response(LeaseExtended(until_ms))


@handler
def complete_task(work: Work, command: CompleteTask) -> None:
    if (task := _leased(work, command.token)) is not None:
        finish_step(work, FinishStep(task.job.step, command.output))
        work.result.with_response(Done())


@handler
def fail_task(work: Work, command: FailTask) -> None:
    if (task := _leased(work, command.token)) is not None:
        finish_step(
            work, FinishStep(task.job.step, b"null", command.failure, command.retryable, command.retry_after_ms)
        )
        work.result.with_response(Done())


@handler
def expire_lease(work: Work, command: ExpireLease) -> None:
    task = work.tables.tasks.get(command.task)
    if task is None or task.lease_until_ms != command.due_ms:
        return
    if task.job.at_most_once:
        error = outcome_unknown()
        finish_step(work, FinishStep(task.job.step, failure=Failure(error.type, error.message)))
    else:
        work.result.append_record(LeaseExpired(command.task))
        work.result.notify(tasks_topic(task.job.module), TasksLeased(()))


def run_of_task(work: Work, command: Command) -> str | None:
    """The run that this command would move on, if it ends a task's attempt."""
    task = None
    if isinstance(command, CompleteTask | FailTask):
        task = work.tables.tasks.get(_task_id(command.token))
    elif isinstance(command, ExpireLease):
        task = work.tables.tasks.get(command.task)
    return None if task is None else task.job.step.run


def _lease(work: Work, id: str, until_ms: int) -> LeasedTask:
    task = work.tables.tasks[id]
    token = beside(task.workflow, f"{work.context.partition}.{id}.{work.environment.random.randbytes(12).hex()}")
    work.result.append_record(TaskLeased(id, token, until_ms))
    job = task.job
    return LeasedTask(
        token, job.module, job.request, job.step.run, task.workflow, task.node, job.step.attempt, job.idempotency_key,
        until_ms, work.environment.observer.traceparent_of_attempt(job.traceparent, job.step),
    )  # fmt: skip


def _task_id(token: str) -> str:
    return token.partition(".")[2].rpartition(".")[0][:64]


def _leased(work: Work, token: str) -> Task | None:
    """The token's task, or else None and a rejection."""
    task = work.tables.tasks.get(_task_id(token))
    if task is not None and hmac.compare_digest(task.token.encode(), token.encode()):
        return task
    work.reject(Reason.CONFLICT, "the token is stale: its lease has expired, or its task has ended")
    return None

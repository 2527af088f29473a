"""What the workers of `task` nodes call."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Raw, field

from cauce.gateway.backend import Backend
from cauce.gateway.catalog import partition_count
from cauce.gateway.leasing import lease_tasks
from cauce.gateway.operations.operation import HOUR_MS, Duration, Request, Text, View, duration_ms, operation, to_time
from cauce.gateway.problems import checked, expect, invalid
from cauce.gateway.roles import TokenScope
from cauce.logstream.records import Reply
from cauce.records.commands import CompleteTask, ExtendLease, FailTask, LeaseTasks
from cauce.records.replies import Done, LeaseExtended
from cauce.records.values import Failure, LeasedTask
from cauce.workflow.errors import ErrorType
from cauce.workflow.scalars import parse_key
from cauce.workflow.values import Json, encode_payload

_DEFAULT_LEASE_MS = 30_000
_MAX_MESSAGE_CHARS = 10_000


class Activate(Request, frozen=True, kw_only=True):
    task_type: str
    max_tasks: Annotated[int, Meta(ge=1, le=1_000)] = 1
    lease: Duration = 0
    wait: Duration = 0


class Extend(Request, frozen=True, kw_only=True):
    token: Text
    lease: Duration = 0


class Complete(Request, frozen=True, kw_only=True):
    token: Text
    output: Json = field(default_factory=dict)


class Fail(Request, frozen=True, kw_only=True):
    token: Text
    message: str = "the worker failed"
    error_type: str = ErrorType.UNKNOWN_ERROR.value
    details: Json = None
    permanent: bool = False
    retry_after: Duration = 0


class Task(View, frozen=True):
    token: str
    task_type: str
    input: Raw
    workflow_id: str
    workflow: str
    node_id: str
    attempt: int
    idempotency_key: str
    lease_until: datetime
    traceparent: str


class TaskList(View, frozen=True):
    tasks: list[Task]


class Lease(View, frozen=True):
    lease_until: datetime


@operation(TokenScope.WORKER, rpc="ActivateTasks")
async def activate_tasks(backend: Backend, request: Activate) -> TaskList:
    wanted = LeaseTasks(checked("taskType", parse_key, request.task_type), request.max_tasks, _lease_ms(request.lease))
    wait_s = duration_ms("wait", request.wait, HOUR_MS) / 1000
    return TaskList([_show(task) for task in await lease_tasks(backend.engines, backend.waits, wanted, wait_s)])


@operation(TokenScope.WORKER, rpc="ExtendTask")
async def extend_task(backend: Backend, request: Extend) -> Lease:
    reply = await _send(backend, ExtendLease(request.token, _lease_ms(request.lease)))
    return Lease(to_time(expect(reply, LeaseExtended).lease_until_ms))


@operation(TokenScope.WORKER, rpc="CompleteTask")
async def complete_task(backend: Backend, request: Complete) -> None:
    expect(await _send(backend, CompleteTask(request.token, encode_payload(request.output, backend.limits))), Done)


@operation(TokenScope.WORKER, rpc="FailTask")
async def fail_task(backend: Backend, request: Fail) -> None:
    failure = Failure(
        type=checked("errorType", parse_key, request.error_type),
        message=request.message[:_MAX_MESSAGE_CHARS],
        details=encode_payload(request.details, backend.limits),
    )
    retry_after_ms = duration_ms("retryAfter", request.retry_after)
    expect(await _send(backend, FailTask(request.token, failure, not request.permanent, retry_after_ms)), Done)


def _lease_ms(lease: Duration) -> int:
    return duration_ms("lease", lease, 24 * HOUR_MS) or _DEFAULT_LEASE_MS


async def _send(backend: Backend, command: ExtendLease | CompleteTask | FailTask) -> Reply:
    if not command.home_among(partition_count(backend.engines)):
        raise invalid("token", "this is not the token of a task")
    return await backend.call_home(command)


def _show(task: LeasedTask) -> Task:
    return Task(
        token=task.token,
        task_type=task.task_type,
        input=Raw(task.input),
        workflow_id=task.run,
        workflow=task.workflow,
        node_id=task.node,
        attempt=task.attempt,
        idempotency_key=task.idempotency_key,
        lease_until=to_time(task.lease_until_ms),
        traceparent=task.traceparent,
    )

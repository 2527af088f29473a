"""Converts between the protobuf messages and the client's own types."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, cast, get_args

import msgspec
from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from cauce.client.errors import InvalidRequest
from cauce.client.models import (
    Approval,
    ApprovalStatus,
    Failure,
    FailureCause,
    Operation,
    Run,
    RunFilter,
    RunStatus,
    RunSummary,
    Step,
    StepStatus,
    Task,
    WaitingOn,
)
from cauce.v1 import task_pb2
from cauce.v1 import workflow_pb2 as pb


def to_json(value: Any) -> str:
    """None becomes no text, which the gateway reads as `{}`."""
    try:
        return "" if value is None else msgspec.json.encode(value).decode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequest(f"the data cannot be written as JSON: {error}") from None


def from_json(text: str) -> Any:
    return msgspec.json.decode(text) if text else None


def duration(seconds: float) -> Duration:
    message = Duration()
    message.FromMilliseconds(round(seconds * 1000))
    return message


def timestamp(time: datetime | None) -> Timestamp | None:
    if time is None:
        return None
    message = Timestamp()
    message.FromDatetime(time.astimezone(UTC))
    return message


def status_number(status: RunStatus | None) -> "pb.RunStatus.ValueType":
    if status is not None and status not in get_args(RunStatus):
        raise InvalidRequest(f"status: expected one of {', '.join(get_args(RunStatus))}, found {status!r}")
    return pb.RunStatus.Value(f"RUN_STATUS_{status.upper()}") if status else pb.RUN_STATUS_UNSPECIFIED


def run_filter(given: Mapping[str, Any]) -> pb.RunFilter:
    if unknown := given.keys() - RunFilter.__optional_keys__:
        raise TypeError(f"there is no filter {min(unknown)!r}")
    fields: dict[str, Any] = {name: timestamp(it) if isinstance(it, datetime) else it for name, it in given.items()}
    fields["tag"] = [f"{name}:{value}" for name, value in (fields.pop("tags", None) or {}).items()]
    fields["status"] = status_number(given.get("status"))
    if fields.get("search") is not None:
        fields["search"] = str(fields["search"])
    return pb.RunFilter(**fields)


def read_cause(cause: pb.FailureCause) -> FailureCause:
    return FailureCause(
        cause=cause.cause,
        workflow=cause.workflow,
        node_id=cause.node_id or None,
        error_type=cause.error_type,
        http_status=cause.http_status or None,
        count=cause.count,
        first_at=cause.first_at.ToDatetime(UTC),
        last_at=cause.last_at.ToDatetime(UTC),
        example=cause.example,
        message=cause.message,
    )


def read_operation(operation: pb.Operation) -> Operation:
    plain = ("id", "action", "dry_run", "status", "matched", "done", "refused", "skipped")
    return Operation(
        **{name: getattr(operation, name) for name in plain},
        error=operation.error or None,
        refusals={each.reason: each.count for each in operation.refusals},
        created_at=operation.created_at.ToDatetime(UTC),
        ended_at=_ended_at(operation),
    )


def status_of(run: pb.Run | pb.RunOutcome) -> RunStatus:
    return cast(RunStatus, pb.RunStatus.Name(run.status).removeprefix("RUN_STATUS_").lower())


def failure_of(holder: pb.Run | pb.RunOutcome | pb.Step) -> Failure | None:
    if not holder.HasField("error"):
        return None
    error = holder.error
    details = from_json(error.details_json)
    return Failure(type=error.type, message=error.message, node_id=error.node_id or None, details=details)


def read_summary(run: pb.Run) -> RunSummary:
    return RunSummary(
        id=run.workflow_id,
        workflow=run.workflow,
        version=run.version,
        status=status_of(run),
        error=failure_of(run),
        parent=run.parent or None,
        started_at=run.started_at.ToDatetime(UTC),
        ended_at=_ended_at(run),
        trigger=run.trigger or None,
        draft=run.draft,
        tags=dict(run.tags),
        waiting_on=tuple(map(_read_wait, run.waiting_on)),
    )


def read_run(run: pb.Run) -> Run:
    return Run(
        **vars(read_summary(run)),
        input=from_json(run.input_json),
        output=from_json(run.output_json),
        step_count=run.step_count,
    )


def read_step(step: pb.Step) -> Step:
    return Step(
        node_id=step.node_id,
        status=cast(StepStatus, pb.StepStatus.Name(step.status).removeprefix("STEP_STATUS_").lower()),
        iteration=tuple(step.iteration),
        input=from_json(step.input_json),
        output=from_json(step.data_json),
        error=failure_of(step),
        attempts=step.attempts,
        child=step.child or None,
        started_at=step.started_at.ToDatetime(UTC),
        ended_at=_ended_at(step),
    )


def read_approval(approval: pb.Approval) -> Approval:
    return Approval(
        id=approval.id,
        run_id=approval.workflow_id,
        workflow=approval.workflow,
        node_id=approval.node_id,
        title=approval.title,
        details=from_json(approval.details_json),
        fields=from_json(approval.fields_json),
        status=cast(ApprovalStatus, approval.status),
        by=approval.by or None,
        opened_at=approval.opened_at.ToDatetime(UTC),
        due_at=approval.due_at.ToDatetime(UTC) if approval.HasField("due_at") else None,
        closed_at=approval.closed_at.ToDatetime(UTC) if approval.HasField("closed_at") else None,
    )


def read_task(task: task_pb2.Task) -> Task:
    return Task(
        input=from_json(task.input_json),
        type=task.task_type,
        run_id=task.workflow_id,
        workflow=task.workflow,
        node_id=task.node_id,
        attempt=task.attempt,
        idempotency_key=task.idempotency_key,
    )


def _read_wait(wait: pb.WaitingOn) -> WaitingOn:
    due_at = wait.due_at.ToDatetime(UTC) if wait.HasField("due_at") else None
    return WaitingOn(node_id=wait.node_id, kind=wait.kind, name=wait.name or None, key=wait.key or None, due_at=due_at)


def _ended_at(holder: pb.Run | pb.Step | pb.Operation) -> datetime | None:
    return holder.ended_at.ToDatetime(UTC) if holder.HasField("ended_at") else None

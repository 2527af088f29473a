"""Runs and steps as callers see them."""

from datetime import datetime
from typing import Self

from msgspec import Raw
from msgspec.structs import asdict

from cauce.credentials import redact_request
from cauce.gateway.operations.operation import View, to_time
from cauce.history_client import views
from cauce.history_client.views import StepStatus
from cauce.records.drafts import DRAFT_VERSION
from cauce.records.values import Failure, RunStatus, WaitKind
from cauce.workflow.usage import Usage, total_of
from cauce.workflow.values import dumps, loads


def raw(json: bytes | None) -> Raw | None:
    return Raw(json) if json else None


class RunError(View, frozen=True):
    type: str
    message: str
    node_id: str | None
    details: Raw | None

    @classmethod
    def of(cls, failure: Failure | None) -> Self | None:
        return cls(failure.type, failure.message, failure.node or None, raw(failure.details)) if failure else None


class Attempt(View, frozen=True):
    attempt: int
    status: StepStatus
    error: RunError | None
    started_at: datetime
    ended_at: datetime | None

    @classmethod
    def of(cls, attempt: views.Attempt) -> Self:
        times = to_time(attempt.started_ms), to_time(attempt.ended_ms)
        return cls(attempt.number, attempt.status, RunError.of(attempt.error), *times)


class Step(View, frozen=True):
    step_id: str
    node_id: str
    status: StepStatus
    iteration: tuple[int, ...]
    input: Raw | None
    data: Raw | None
    error: RunError | None
    request: Raw | None
    next: tuple[str, ...]
    child: str | None
    attempts: int
    attempt_log: list[Attempt]
    started_at: datetime
    ended_at: datetime | None
    truncated: bool
    round: int | None
    goes_on: bool
    usage: Usage | None

    @classmethod
    def of(cls, step: views.Step) -> Self:
        latest_first = step.attempts[::-1]
        request = next((attempt.request for attempt in latest_first if attempt.request), None)
        waits = (attempt.waited_on for attempt in latest_first if attempt.waited_on)
        return cls(
            step_id=str(step.step),
            node_id=step.node,
            status=step.status,
            iteration=step.path,
            input=raw(step.input),
            data=raw(step.output),
            error=RunError.of(step.error),
            request=raw(request and dumps(redact_request(loads(request)))),
            next=step.next,
            child=next((wait.key for wait in waits if wait.kind is WaitKind.CHILD), None),
            attempts=max((attempt.number for attempt in step.attempts), default=0),
            attempt_log=[Attempt.of(attempt) for attempt in step.attempts],
            started_at=to_time(step.started_ms),
            ended_at=to_time(step.ended_ms),
            truncated=step.truncated,
            round=step.round or None,
            goes_on=step.goes_on,
            usage=total_of(attempt.usage for attempt in step.attempts),
        )


class WaitingOn(View, frozen=True):
    node_id: str
    kind: WaitKind
    name: str | None
    key: str | None
    due_at: datetime | None

    @classmethod
    def of(cls, wait: views.OpenWait) -> Self:
        on = wait.waiting
        return cls(wait.node, on.kind, on.name or None, on.key or None, to_time(on.due_ms or None))


class RunSummary(View, frozen=True):
    workflow_id: str
    workflow: str
    version: int
    status: RunStatus
    error: RunError | None
    parent: str | None
    step_count: int
    started_at: datetime
    ended_at: datetime | None
    trigger: str | None
    draft: bool
    usage: Usage | None
    tags: dict[str, str]
    waiting_on: list[WaitingOn]


class Run(RunSummary, frozen=True):
    input: Raw | None
    output: Raw | None
    request: Raw | None
    scheduled_at: datetime | None
    steps: list[Step]
    next_page_token: str


def summarize_run(run: views.RunSummary) -> RunSummary:
    times = to_time(run.started_ms), to_time(run.ended_ms)
    error, draft = RunError.of(run.error), run.version == DRAFT_VERSION
    waits = [WaitingOn.of(wait) for wait in run.waiting_on]
    return RunSummary(
        run.run, run.workflow, run.version, run.status, error, run.parent, run.step_count, *times, run.trigger, draft,
        run.usage,
        run.tags, waits,
    )  # fmt: skip


def show_run(run: views.Run) -> Run:
    return Run(
        **asdict(summarize_run(run)),
        input=raw(run.input),
        output=raw(run.output),
        request=raw(run.origin.request),
        scheduled_at=to_time(run.origin.scheduled_ms or None),
        steps=[Step.of(step) for step in run.steps],
        next_page_token=run.next_steps_token,
    )

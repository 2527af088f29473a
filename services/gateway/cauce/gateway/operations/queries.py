"""Questions about runs, which history answers."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, TypeVar

from msgspec import Meta
from msgspec.structs import asdict

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import (
    HOUR_MS,
    Duration,
    Paged,
    Request,
    Text,
    View,
    duration_ms,
    operation,
    to_ms,
    to_time,
)
from cauce.gateway.operations.run_views import Run, Step, show_run
from cauce.gateway.operations.runs import RunId
from cauce.gateway.problems import Problem, not_found
from cauce.gateway.roles import TokenScope
from cauce.gateway.starter import ENDED
from cauce.history_client.views import StepFilter, StepStatus
from cauce.service.clock import now_ms
from cauce.workflow.usage import Usage

T = TypeVar("T")

_FIRST_POLL_S = 0.05
_SLOWEST_POLL_S = 1


class Period(Request, frozen=True, kw_only=True):
    workflow: Text | None = None
    since: datetime | None = None
    until: datetime | None = None
    interval: Duration = 0


class StepQuery(Paged, frozen=True, kw_only=True):
    workflow_id: Text
    node_id: Text | None = None
    status: StepStatus | None = None
    iteration: Annotated[str, Meta(pattern=r"^([0-9]{1,9}(\.[0-9]{1,9}){0,99})?$")] = ""


class TraceQuery(Paged, frozen=True, kw_only=True):
    workflow_id: Text
    step_id: Annotated[str, Meta(pattern=r"^[0-9]{0,18}$")] = ""


class StepPage(View, frozen=True):
    steps: list[Step]
    next_page_token: str


class NodeVisits(View, frozen=True):
    node_id: str
    running: int
    waiting: int
    success: int
    error: int
    cancelled: int
    duration_ms: int
    next: dict[str, int]
    rounds: int


class NodeList(View, frozen=True):
    nodes: list[NodeVisits]


class Trace(View, frozen=True):
    node_id: str
    step_id: str
    level: str
    message: str
    created_at: datetime


class TracePage(View, frozen=True):
    traces: list[Trace]
    next_page_token: str


class Activity(View, frozen=True):
    runs: int
    failures: int
    mean_ms: float
    p50_ms: int
    p95_ms: int
    p99_ms: int
    usage: Usage | None


class IntervalActivity(Activity, frozen=True):
    start: datetime


class WorkflowActivity(Activity, frozen=True):
    workflow: str


class Overview(View, frozen=True):
    total: Activity
    interval_ms: int
    intervals: list[IntervalActivity]
    workflows: list[WorkflowActivity]
    exact: bool


@operation(TokenScope.READ, "GET /runs/{workflowId}", rpc="GetRun")
async def get_run(backend: Backend, request: RunId) -> Run:
    """Get one consistent view of a run."""
    return show_run(_known(await backend.history.get_run(request.workflow_id), request.workflow_id))


@operation(TokenScope.READ, rpc="WatchRun")
async def watch_run(backend: Backend, request: RunId) -> AsyncIterator[Run]:
    shown, pause_s = None, _FIRST_POLL_S
    while not backend.waits.over:
        run = _known(await backend.history.get_run(request.workflow_id), request.workflow_id)
        if run != shown:
            yield show_run(shown := run)
        if run.status in ENDED:
            return
        await asyncio.sleep(pause_s)
        pause_s = min(pause_s * 1.25, _SLOWEST_POLL_S)
    raise Problem(503, "this gateway is stopping; asking again is safe")


@operation(TokenScope.READ, "GET /runs/{workflowId}/steps", rpc="ListSteps")
async def list_steps(backend: Backend, request: StepQuery) -> StepPage:
    """List a run's steps in starting order."""
    path = tuple(int(index) for index in request.iteration.strip().split(".") if index)
    wanted = StepFilter(node=request.node_id, status=request.status, path=path)
    found = await backend.history.list_steps(
        request.workflow_id, wanted, page_size=request.limit, page_token=request.page_token
    )
    page = _known(found, request.workflow_id)
    return StepPage([Step.of(step) for step in page.items], page.next_page_token)


@operation(TokenScope.READ, "GET /runs/{workflowId}/nodes")
async def list_nodes(backend: Backend, request: RunId) -> NodeList:
    """Count a run's visits to each node."""
    nodes = _known(await backend.history.summarize_nodes(request.workflow_id), request.workflow_id)
    return NodeList(
        [
            NodeVisits(n.node, n.running, n.waiting, n.success, n.error, n.cancelled, n.duration_ms, n.next, n.rounds)
            for n in nodes
        ]
    )


@operation(TokenScope.READ, "GET /runs/{workflowId}/traces")
async def list_traces(backend: Backend, request: TraceQuery) -> TracePage:
    """List what a run's nodes logged, oldest first."""
    step = int(request.step_id) if request.step_id.strip() else None
    found = await backend.history.list_traces(
        request.workflow_id, step=step, page_size=request.limit, page_token=request.page_token
    )
    page = _known(found, request.workflow_id)
    traces = [Trace(t.node, str(t.step), t.level, t.message, to_time(t.created_ms)) for t in page.items]
    return TracePage(traces, page.next_page_token)


@operation(TokenScope.READ, "GET /overview")
async def get_overview(backend: Backend, request: Period) -> Overview:
    """Get the number, failures and durations of the runs that ended in a period."""
    until_ms = to_ms(request.until) if request.until else now_ms()
    since_ms = to_ms(request.since) if request.since else until_ms - 24 * HOUR_MS
    interval_ms = duration_ms("interval", request.interval)
    found = await backend.history.overview(since_ms, until_ms, request.workflow, interval_ms)
    return Overview(
        Activity(**asdict(found.total)),
        found.interval_ms,
        [IntervalActivity(**asdict(activity), start=to_time(ms)) for ms, activity in found.intervals.items()],
        [WorkflowActivity(**asdict(activity), workflow=name) for name, activity in found.workflows.items()],
        found.exact,
    )


def _known(answer: T | None, run: str) -> T:
    if answer is None:
        raise not_found("run", run)
    return answer

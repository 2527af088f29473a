"""Operations as users know the word: retrying, cancelling or migrating all the runs that match a filter."""

import uuid
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from cauce.gateway.backend import Backend
from cauce.gateway.boundary import Boundary
from cauce.gateway.operations.finding import Filter
from cauce.gateway.operations.operation import Call, Paged, Request, Text, View, operation, read_fields, to_time
from cauce.gateway.operations.runs import version_number
from cauce.gateway.problems import Problem, checked, expect, invalid, not_found
from cauce.gateway.roles import Role, TokenScope
from cauce.gateway.starter import ENDED
from cauce.history_client.views import RunFilter
from cauce.records import operations as records
from cauce.records.migration import LATEST
from cauce.records.names import namespace_of
from cauce.records.operations import OWN_VERSION, Action, OperationStatus, Outcome
from cauce.records.values import RunStatus
from cauce.workflow.levels import above_level
from cauce.workflow.scalars import parse_name
from cauce.workflow.values import Json, dumps

_RATE = 200
_DRY_RATE = 1_000
_MAX_LISTED = 100


class Choice(Filter, frozen=True, kw_only=True):
    workflow_ids: Annotated[list[Text], Meta(max_length=1_000)] | None = None


class NewOperation(Request, frozen=True, kw_only=True):
    action: Action
    filter: Annotated[dict[str, Json], Meta(description="As for `GET /runs`, or with `workflowIds`.")]
    version: int | str | None = None
    dry_run: bool = False
    rate: Annotated[float, Meta(ge=0.001, le=10_000)] | None = None
    concurrency: Annotated[int, Meta(ge=1, le=1_000)] = 200
    id: Text | None = None


class OperationId(Request, frozen=True, kw_only=True):
    id: Annotated[str, Meta(min_length=1, max_length=1_000)]


class TargetQuery(Paged, frozen=True, kw_only=True):
    id: Annotated[str, Meta(min_length=1, max_length=1_000)]
    outcome: Outcome | None = None


class Refusal(View, frozen=True):
    reason: str
    count: int
    example: str


class BulkOperation(View, frozen=True):
    id: str
    action: Action
    filter: msgspec.Raw
    version: str | None
    dry_run: bool
    rate: float
    concurrency: int
    status: OperationStatus
    error: str | None
    matched: int
    left_out: int
    done: int
    refused: int
    skipped: int
    refusals: list[Refusal]
    by: str
    created_at: datetime
    ended_at: datetime | None


class OperationPage(View, frozen=True):
    operations: list[BulkOperation]
    next_page_token: str


class Target(View, frozen=True):
    workflow_id: str
    outcome: Outcome
    reason: str | None


class TargetPage(View, frozen=True):
    runs: list[Target]
    next_page_token: str


@operation(TokenScope.RUN, "POST /operations", rpc="StartOperation")
async def start_operation(backend: Backend, request: NewOperation, call: Call) -> BulkOperation:
    """Retry, cancel or migrate the runs that match a filter, in the background."""
    call.caller.require(TokenScope.READ, Role.OPERATOR)  # What a filter matches tells of the runs' data.
    chosen = _read_filter(request)
    order = records.Order(
        request.action, _version(request, chosen), request.dry_run, chosen.status, chosen.version, chosen.waiting_at
    )
    rate = request.rate or (_DRY_RATE if request.dry_run else _RATE)
    plan = records.Plan(order, dumps(chosen), rate, request.concurrency, call.caller.name)
    Boundary(backend.namespace).inward(_for_history(chosen))  # Refuses what the driver could not ask.
    id = str(uuid.uuid4()) if request.id is None else checked("id", parse_name, request.id)
    if not await backend.may_send(command := records.BeginOperation(id, plan)):
        raise Problem(409, above_level("an operation", command.format_level))
    return await _about_one(backend, command)


@operation(TokenScope.READ, "GET /operations/{id}", rpc="GetOperation")
async def get_operation(backend: Backend, request: OperationId) -> BulkOperation:
    """Tell how far an operation has got."""
    return await _about_one(backend, records.GetOperation(request.id))


@operation(TokenScope.RUN, "POST /operations/{id}/stop", rpc="StopOperation")
async def stop_operation(backend: Backend, request: OperationId) -> BulkOperation:
    """Have an operation act on no further runs."""
    return await _about_one(backend, records.StopOperation(request.id))


@operation(TokenScope.READ, "GET /operations", rpc="ListOperations")
async def list_operations(backend: Backend, request: Paged) -> OperationPage:
    """List the operations, newest first."""
    if not await backend.may_send(query := records.ListOperations(request.page_token, min(request.limit, _MAX_LISTED))):
        return OperationPage([], "")
    found = expect(await backend.call_home(query), records.Operations)
    return OperationPage(list(map(_show, found.operations)), found.operations[-1].id if found.more else "")


@operation(TokenScope.READ, "GET /operations/{id}/runs", rpc="ListOperationRuns")
async def list_operation_runs(backend: Backend, request: TargetQuery) -> TargetPage:
    """List what became of each of an operation's runs, oldest first."""
    token = request.page_token or "0"
    if not (token.isascii() and token.isdecimal() and len(token) < 10):
        raise Problem(400, "the page token is not one that this list gave")
    if not await backend.may_send(query := records.ListTargets(request.id, int(token), request.limit, request.outcome)):
        raise not_found("operation", request.id)
    found = expect(await backend.call_home(query), records.Targets)
    runs = [Target(each.run, each.outcome, each.reason or None) for each in found.targets]
    return TargetPage(runs, str(found.next_skip or ""))


def filter_of(stored: records.Operation) -> RunFilter:
    """The runs that it is about, by their stored names."""
    wanted = _for_history(msgspec.json.decode(stored.plan.filter, type=Choice))
    until_ms = stored.standing.created_ms + 1
    wanted = replace(wanted, until_ms=until_ms if wanted.until_ms is None else min(wanted.until_ms, until_ms))
    if stored.plan.order.action is Action.RETRY:
        wanted = replace(wanted, status=RunStatus.ERROR)
    else:
        wanted = replace(wanted, only_open=True)
    return Boundary(namespace_of(stored.id)).inward(wanted)


def _for_history(chosen: Choice) -> RunFilter:
    if chosen.workflow_ids is None:
        return replace(chosen.for_history(), include_drafts=False)
    return replace(chosen.for_history(), runs=tuple(chosen.workflow_ids))


def _read_filter(request: NewOperation) -> Choice:
    for name, value in request.filter.items():
        # Most likely a variable that is not set, which must neither widen the change nor pass unnoticed.
        if value in (None, "", []):
            raise invalid(f"filter.{name}", "it is empty")
    chosen = read_fields(request.filter, Choice, "filter", from_text=True)
    if request.action is Action.RETRY and chosen.status not in (None, RunStatus.ERROR):
        raise invalid("filter.status", "only a failed run can be retried")
    if request.action is not Action.RETRY and chosen.status in ENDED:
        raise invalid("filter.status", f"a run that has ended leaves nothing to {request.action}")
    return chosen


def _version(request: NewOperation, chosen: Choice) -> int:
    if request.version is None:
        return LATEST if request.action is Action.MIGRATE else OWN_VERSION
    if request.action is Action.CANCEL:
        raise invalid("version", "a cancellation takes no version")
    version = version_number(request.version)
    if version != LATEST and not (chosen.workflow or chosen.workflow_ids or chosen.cause):
        raise invalid("version", "each workflow numbers its own versions, so the filter must name one")
    return version


async def _about_one(backend: Backend, command: records.ToOperation) -> BulkOperation:
    if not await backend.may_send(command):
        raise not_found("operation", command.id)
    return _show(expect(await backend.call_home(command), records.Operations).operations[0])


def _show(stored: records.Operation) -> BulkOperation:
    plan, order, standing = stored.plan, stored.plan.order, stored.standing
    return BulkOperation(
        id=stored.id,
        action=order.action,
        filter=msgspec.Raw(plan.filter),
        version={OWN_VERSION: None, LATEST: "latest"}.get(order.version, str(order.version)),
        dry_run=order.dry_run,
        rate=plan.rate,
        concurrency=plan.concurrency,
        status=standing.status,
        error=standing.error or None,
        matched=standing.matched,
        left_out=standing.left_out,
        done=standing.done,
        refused=standing.refused,
        skipped=standing.skipped,
        refusals=[Refusal(each.reason, each.count, each.run) for each in standing.refusals],
        by=plan.by,
        created_at=to_time(standing.created_ms),
        ended_at=to_time(standing.ended_ms or None),
    )

"""`/mcp`: workflows as tools. A task is a run, so it outlives any gateway."""

from contextlib import suppress
from datetime import UTC, datetime

from mcp.server.mcpserver.server import require_client_extension
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import decode_header_value
from mcp_types import (
    HEADER_MISMATCH,
    CallToolRequestParams,
    ListToolsResult,
    PaginatedRequestParams,
    RequestParams,
    Tool,
)

from cauce.gateway.mcp.endpoint import Context, Endpoint, Visit, protocol_error, refused, result, told
from cauce.gateway.operations import tools
from cauce.gateway.operations.operation import to_time
from cauce.gateway.operations.runs import RunOutcome, cancel_run
from cauce.gateway.problems import Problem
from cauce.gateway.starter import ENDED
from cauce.records.routing import made_at_ms
from cauce.records.values import RunStatus
from cauce.workflow.values import Json

_TASKS = "io.modelcontextprotocol/tasks"
_POLL_MS = 2_000
_AWAIT = Tool(
    name="await_cauce_run",
    description="Wait for the result of a call to another of these tools, if it said that it was still running.",
    input_schema={"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
    annotations={"read_only_hint": True},
)
"""For clients that know no tasks."""


class _Task(RequestParams):
    task_id: str


async def _list(context: Context, params: PaginatedRequestParams) -> ListToolsResult:
    try:
        page = await Visit.of(context).invoke(tools.list_tools, {"pageToken": params.cursor or "", "pageSize": 500})
    except Problem as problem:
        raise protocol_error(problem) from None
    offered = [
        Tool(name=each.workflow, description=each.description or each.workflow, input_schema=each.input_schema)
        for each in page.tools
    ]
    own = [_AWAIT] if offered and not params.cursor else []
    return ListToolsResult(tools=offered + own, next_cursor=page.next_page_token or None)


async def _call(context: Context, params: CallToolRequestParams) -> dict[str, Json]:
    visit, arguments = Visit.of(context), params.arguments or {}
    try:
        if params.name == _AWAIT.name:
            run = await _find(visit, str(arguments.get("id", "")), wait=True)
        else:
            run = await visit.invoke(tools.call_tool, {"workflow": params.name, "arguments": arguments})
    except Problem as problem:
        if problem.status == 404 and params.name != _AWAIT.name:
            raise protocol_error(problem) from None
        return refused(problem)
    if run.status in ENDED:
        return _result(run)
    capabilities = context.session.client_capabilities
    if capabilities is not None and _TASKS in (capabilities.extensions or ()):
        return {"resultType": "task"} | _task(run)
    return told(f'It is still running. Do not call it again: call {_AWAIT.name} with the id "{_task_id(run)}".')


async def _get(context: Context, params: _Task) -> dict[str, Json]:
    _check_asking(context, params)
    try:
        run = await _find(Visit.of(context), params.task_id)
    except Problem as problem:
        raise protocol_error(problem) from None
    task = _task(run)
    return task | {"result": _result(run)} if task["status"] == "completed" else task


async def _update(context: Context, params: _Task) -> dict[str, Json]:
    """No task asks for input."""
    await _get(context, params)
    return {}


async def _cancel(context: Context, params: _Task) -> dict[str, Json]:
    _check_asking(context, params)
    visit = Visit.of(context)
    try:
        await visit.invoke(cancel_run, {"workflowId": (await _find(visit, params.task_id)).workflow_id})
    except Problem as problem:
        if problem.status != 409:  # It has ended.
            raise protocol_error(problem) from None
    return {}


def _check_asking(context: Context, params: _Task) -> None:
    require_client_extension(context, _TASKS)
    if context.request and decode_header_value(context.request.headers.get("mcp-name")) != params.task_id:
        raise MCPError(code=HEADER_MISMATCH, message="the header Mcp-Name must be the taskId")


async def _find(visit: Visit, task_id: str, *, wait: bool = False) -> RunOutcome:
    workflow, _, id = task_id.partition(":")
    run: RunOutcome = await visit.invoke(tools.get_tool_call, {"workflow": workflow, "workflowId": id, "wait": wait})
    return run


def _task_id(run: RunOutcome) -> str:
    return f"{run.workflow}:{run.workflow_id}"


def _task(run: RunOutcome) -> dict[str, Json]:
    created = now = datetime.now(UTC)
    with suppress(ValueError):
        created = to_time(made_at_ms(run.workflow_id))
    status = "cancelled" if run.status is RunStatus.CANCELLED else "completed" if run.status in ENDED else "working"
    return {
        "taskId": _task_id(run),
        "status": status,
        "statusMessage": f"The run's status is {run.status}.",
        "createdAt": created.isoformat(),
        "lastUpdatedAt": now.isoformat(),
        "ttlMs": None,
        "pollIntervalMs": _POLL_MS,
    }


def _result(run: RunOutcome) -> dict[str, Json]:
    if run.status is RunStatus.SUCCESS:
        return result(run.output)
    reason = f"{run.error.type}: {run.error.message}" if run.error else f"The run was {run.status}."
    return told(f"{reason} (run {run.workflow_id})", is_error=True)


ENDPOINT = Endpoint("Each tool starts a durable workflow, which goes on even if this connection is lost.")
ENDPOINT.server.extensions = {_TASKS: {}}
ENDPOINT.server.add_request_handler("tools/list", PaginatedRequestParams, _list)
ENDPOINT.server.add_request_handler("tools/call", CallToolRequestParams, _call)
ENDPOINT.server.add_request_handler("tasks/get", _Task, _get)
ENDPOINT.server.add_request_handler("tasks/update", _Task, _update)
ENDPOINT.server.add_request_handler("tasks/cancel", _Task, _cancel)

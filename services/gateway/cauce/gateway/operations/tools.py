"""The workflows that an `mcp` trigger offers as tools. `/mcp` serves these operations, and nothing else does."""

from msgspec import Struct, json

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Call, Paged, Request, Text, View, operation
from cauce.gateway.operations.runs import RunOutcome, Start, outcome_of, start_run
from cauce.gateway.problems import not_found
from cauce.gateway.roles import TokenScope
from cauce.gateway.triggers import Trigger
from cauce.records.names import local_name
from cauce.records.values import EntryKind
from cauce.triggers.mcp import McpTrigger
from cauce.workflow.values import Json

_WRAPPER = "input"
"""A tool's arguments are an object, so any other input goes under this key."""


class Tool(View, frozen=True):
    workflow: str
    description: str
    input_schema: Json


class ToolPage(View, frozen=True):
    tools: list[Tool]
    next_page_token: str


class ToolCall(Request, frozen=True, kw_only=True):
    workflow: Text
    arguments: dict[str, Json]


class PastCall(Request, frozen=True, kw_only=True):
    workflow: Text
    workflow_id: Text
    wait: bool = False


class _Typed(Struct):
    type: str = ""


class _Heading(Struct):
    """Decoding only these skips the rest at little cost."""

    description: str | int | float | None = None
    triggers: dict[str, _Typed] | None = None


@operation(TokenScope.RUN)
async def list_tools(backend: Backend, request: Paged) -> ToolPage:
    # Many clients read only the first page, so one is as full as can be.
    tools, after = list[Tool](), request.page_token
    while True:
        entries, after = await backend.catalog.page(EntryKind.WORKFLOW, after, request.limit)
        for entry in entries:
            heading = json.decode(entry.body, type=_Heading)
            if any(each.type == "mcp" for each in (heading.triggers or {}).values()):
                workflow = await backend.triggers.refresh(entry.name)
                if _offer(workflow):
                    tools.append(Tool(entry.name, str(heading.description or ""), _arguments_schema(workflow)))
        if not after or len(tools) >= request.limit:
            return ToolPage(tools, after)


@operation(TokenScope.RUN)
async def call_tool(backend: Backend, request: ToolCall, call: Call) -> RunOutcome:
    workflow = await backend.triggers.refresh(request.workflow)
    if (offer := _offer(workflow)) is None:
        raise not_found("tool", local_name(request.workflow))
    input = request.arguments.get(_WRAPPER) if _is_wrapped(workflow) else request.arguments
    start = Start(workflow=request.workflow, input=input, trigger=offer[0], wait=offer[1].wait_ms / 1000)
    outcome: RunOutcome = await start_run.handler(backend, start, call)
    return outcome


@operation(TokenScope.RUN)
async def get_tool_call(backend: Backend, request: PastCall) -> RunOutcome:
    """It tells no more than a repeated start would."""
    offer = request.wait and (workflow := backend.triggers.cached(request.workflow)) and _offer(workflow)
    reply = await backend.starter.rejoin(request.workflow, request.workflow_id, offer[1].wait_ms / 1000 if offer else 0)
    if reply is None or (outcome := await outcome_of(backend, reply)).workflow != request.workflow:
        raise not_found("run", local_name(request.workflow_id))
    return outcome


def _offer(workflow: Trigger) -> tuple[str, McpTrigger] | None:
    offers = ((id, each.config) for id, each in workflow.triggers.items() if isinstance(each.config, McpTrigger))
    return next((offer for offer in offers if offer[1].active), None)


def _is_wrapped(workflow: Trigger) -> bool:
    return isinstance(schema := workflow.input_schema, dict) and schema.get("type", "object") != "object"


def _arguments_schema(workflow: Trigger) -> Json:
    schema = workflow.input_schema if isinstance(workflow.input_schema, dict) else {}
    if not _is_wrapped(workflow):
        return schema | {"type": "object"}
    shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    return {"type": "object", "properties": {_WRAPPER: schema}, "required": [_WRAPPER]} | shared

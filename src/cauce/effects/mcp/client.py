"""Lists a server's tools, and calls one. Each effect connects anew, since the next may run on another engine."""

import logging
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import TypeVar

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from cauce.effects.files import BINARY
from cauce.effects.http.call import prepare
from cauce.effects.lookup import require_credential
from cauce.effects.mcp.transport import GuardedTransport
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show

T = TypeVar("T")

_MOST_TOOLS = 1_000
_CAUCE = types.Implementation(name="Cauce", version=version("cauce"))

# Their lines quote addresses and answers, which nothing has masked. What matters comes back as an error.
for _name in ("mcp.client", "client", "httpx2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


async def list_tools(credential: str, context: EffectContext) -> list[Json]:
    async def pages(client: Client) -> list[types.Tool] | None:
        tools, cursor = [], None
        for _ in range(_MOST_TOOLS):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if len(tools) > _MOST_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return tools
        return None

    if (tools := await _connected(credential, context, pages, acts=False)) is None:
        raise NodeError(
            ErrorType.LIMIT_EXCEEDED, f"the server {show(credential)} lists more than {_MOST_TOOLS:,} tools"
        )
    return [
        {"name": tool.name, "description": tool.description or "", "inputSchema": tool.input_schema} for tool in tools
    ]


async def call_tool(credential: str, tool: str, arguments: dict[str, Json], context: EffectContext) -> Json:
    result = await _connected(credential, context, lambda client: client.call_tool(tool, arguments), acts=True)
    parts = list(map(_part, result.content))
    if result.is_error:
        raise NodeError(ErrorType.MCP_ERROR, f"the tool {show(tool)} failed: {' '.join(map(to_text, parts))}")
    if result.structured_content is not None:
        return result.structured_content
    return parts[0] if len(parts) == 1 else parts


async def _connected(credential: str, context: EffectContext, use: Callable[[Client], Awaitable[T]], acts: bool) -> T:
    await require_credential(context, credential, ("mcp",), ErrorType.MCP_ERROR)
    call = await prepare({"method": "POST", "url": "", "credential": credential}, context)
    transport, began, results = GuardedTransport(call, context), False, []
    try:
        async with httpx2.AsyncClient(transport=transport, trust_env=False, timeout=None) as http:
            streams = streamable_http_client(str(call.url), http_client=http, max_sse_event_size=None)
            # Checking a result takes a second request, and runs the server's schema with no bound on its time.
            async with Client(streams, client_info=_CAUCE, cache=None, validate_tool_results=False) as client:
                began = True
                results.append(await use(client))
    except Exception as error:
        # The result stands though the goodbye fails.
        if not results:
            failure = transport.failure or _failure(credential, error, may_repeat=not (acts and began))
            if isinstance(failure, NodeError) and not began:
                failure.refused = True
            raise failure from None
    return results[0]


def _failure(credential: str, error: BaseException, may_repeat: bool) -> NodeError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    code = error.code if isinstance(error, MCPError) else None
    message = f"the MCP server {show(credential)} failed: {error or type(error).__name__}"
    return NodeError(
        ErrorType.MCP_ERROR, message, {"code": code}, retryable=may_repeat and code == types.CONNECTION_CLOSED
    )


def _part(block: types.ContentBlock) -> Json:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ImageContent() | types.AudioContent():
            return {"filename": block.type, "contentType": block.mime_type, "base64": block.data}
        case types.EmbeddedResource(resource=types.BlobResourceContents() as file):
            return {
                "filename": str(file.uri).rpartition("/")[2],
                "contentType": file.mime_type or BINARY,
                "base64": file.blob,
            }
    return block.model_dump(mode="json", by_alias=True, exclude_none=True)

"""Hands one request to the official SDK. No session is kept, so any gateway can answer the next."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST
from starlette.types import Message

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Call, Operation
from cauce.gateway.problems import Problem, as_problem
from cauce.gateway.web.exchange import Request, Response, json_body
from cauce.workflow.values import Json, dumps, loads

Context = ServerRequestContext[Any]

_CODES = {400: INVALID_PARAMS, 403: INVALID_REQUEST, 404: INVALID_PARAMS, 422: INVALID_PARAMS}


@dataclass(frozen=True)
class Visit:
    backend: Backend
    call: Call

    @staticmethod
    def of(context: Context) -> "Visit":
        visit: Visit = context.request.scope["visit"]  # type: ignore[union-attr]
        return visit

    async def invoke(self, operation: Operation, fields: Mapping[str, Json]) -> Any:
        """Raises only Problem."""
        try:
            return await operation.invoke(self.backend, self.call, fields)
        except Exception as error:
            raise as_problem(error, self.call.traceparent) from None


class Endpoint:
    def __init__(self, instructions: str) -> None:
        self.server: Server[Any] = Server("cauce", version=version("cauce"), instructions=instructions)

    async def answer(self, backend: Backend, call: Call, request: Request) -> Response:
        body = await request.body()
        json_body(body, None, backend.limits)  # The SDK has no limit on depth.
        unread: list[Message] = [{"type": "http.request", "body": body}]
        sent: list[Message] = []

        async def receive() -> Message:
            return unread.pop() if unread else await asyncio.get_running_loop().create_future()

        async def send(message: Message) -> None:
            sent.append(message)

        manager = StreamableHTTPSessionManager(
            self.server, json_response=True, stateless=True, max_request_body_size=backend.limits.max_payload_bytes
        )
        async with manager.run():
            await manager.handle_request({**request.scope, "visit": Visit(backend, call)}, receive, send)
        headers = [pair for pair in sent[0]["headers"] if pair[0] != b"content-length"]
        return Response(sent[0]["status"], headers, b"".join(part.get("body", b"") for part in sent[1:]))


def result(value: object) -> dict[str, Json]:
    text = dumps(value)
    structured = {"structuredContent": data} if isinstance(data := loads(text), dict) else {}
    return told(data if isinstance(data, str) else text.decode()) | structured


def told(text: str, *, is_error: bool = False) -> dict[str, Json]:
    return {"resultType": "complete", "content": [{"type": "text", "text": text}], "isError": is_error}


def refused(problem: Problem) -> dict[str, Json]:
    """As a tool's result, so that the model can mend its call."""
    mistakes = (f"{each.path}: {each.message}" if each.path else each.message for each in problem.errors)
    return told("\n".join([problem.detail, *mistakes]), is_error=True)


def protocol_error(problem: Problem) -> MCPError:
    return MCPError(code=_CODES.get(problem.status, INTERNAL_ERROR), message=problem.detail)

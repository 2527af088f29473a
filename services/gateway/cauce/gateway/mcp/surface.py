"""Lets a caller in to one of the two MCP endpoints."""

import asyncio
from functools import partial
from importlib import import_module

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Call
from cauce.gateway.web.callers import identify
from cauce.gateway.web.exchange import Request, Response, method_not_allowed
from cauce.records.names import DEFAULT_NAMESPACE


async def _serve(module: str, backend: Backend, request: Request) -> Response:
    surface, _, namespace = request.path[1:].partition("/")
    request.route = f"/{surface}"
    caller = await identify(backend, request)
    if request.method != "POST":
        raise method_not_allowed(["POST"])
    namespace = namespace.removesuffix("/") or request.header(b"cauce-namespace").strip() or DEFAULT_NAMESPACE
    caller = caller.within(namespace)
    await backend.namespaces.named(namespace)
    # The SDK takes a second to load.
    endpoint = await asyncio.to_thread(import_module, f"cauce.gateway.mcp.{module}")
    backend, call = backend.namespaces.entered(namespace), Call(caller, request.traceparent, namespace)
    response: Response = await endpoint.ENDPOINT.answer(backend, call, request)
    return response


serve_tools = partial(_serve, "tools")
serve_authoring = partial(_serve, "authoring")

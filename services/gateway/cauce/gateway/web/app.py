"""The ASGI application: admits a request, finds who answers it, and sends the answer."""

import re
from collections.abc import Awaitable, Callable

from starlette.types import Receive, Scope, Send

from cauce.file_store.writer import TRANSFER_BYTES
from cauce.gateway.backend import Backend
from cauce.gateway.load import Seat, request_counter
from cauce.gateway.mcp.surface import serve_authoring, serve_tools
from cauce.gateway.pages.approval import serve_approval
from cauce.gateway.pages.chat import serve_chat
from cauce.gateway.pages.form import serve_form
from cauce.gateway.problems import as_problem
from cauce.gateway.sign_in.surface import serve_sign_in
from cauce.gateway.tracing import RequestSpan
from cauce.gateway.web import oauth, rest
from cauce.gateway.web.console import serve_console
from cauce.gateway.web.downloads import send_stream
from cauce.gateway.web.exchange import Request, Response, Stream, problem_response
from cauce.gateway.web.probes import Probes
from cauce.gateway.webhooks import handler as webhooks
from cauce.service.lifecycle import Lifecycle
from cauce.service.tracing.api import Tracer

Handler = Callable[[Backend, Request], Awaitable[Response]]

_SURFACES: dict[str, Handler] = {
    "webhooks": webhooks.serve_webhook,
    "api": rest.serve_api,
    "approvals": serve_approval,
    "forms": serve_form,
    "chat": serve_chat,
    "mcp": serve_tools,
    "mcp-authoring": serve_authoring,
    "auth": serve_sign_in,
    "oauth": oauth.serve_callback,
}
_NAMING_A_WORKFLOW = re.compile("/(?:webhooks|forms|chat|api/v1/workflows)/([^/]+)")
_IN_A_NAMESPACE = re.compile("(/(?:webhooks|forms|chat|approvals|oauth))/([^/]+)(/[^/]+/?)")
"""A public address with one more segment. Its handler sees it without, and gets that namespace's backend."""
_WITHOUT_BODY = (204, 304)


class App:
    def __init__(self, backend: Backend, lifecycle: Lifecycle, tracer: Tracer | None) -> None:
        self._backend = backend
        self._tracer = tracer
        self._probes = Probes(backend, lifecycle).by_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path: str = scope["path"]
        surface = path[1:].partition("/")[0]
        if handler := _SURFACES.get(surface):
            await self._serve(surface, handler, scope, receive, send)
        elif probe := self._probes.get(path):
            await _send(send, await probe())
        else:
            await serve_console(scope, receive, send)

    async def _serve(self, surface: str, handler: Handler, scope: Scope, receive: Receive, send: Send) -> None:
        backend = self._backend
        seat = Seat(backend.admission)
        request = Request(scope, receive, seat, backend.limits)
        if span := self._tracer and RequestSpan(self._tracer, request.traceparent):
            request.traceparent = span.traceparent
        try:
            if elsewhere := request.path.count("/") > 2 and _IN_A_NAMESPACE.fullmatch(request.path):
                request.path, namespace = elsewhere[1] + elsewhere[3], elsewhere[2]
            else:
                namespace = request.header(b"cauce-namespace") if surface == "api" else ""
            seat.take(named[1] if (named := _NAMING_A_WORKFLOW.match(request.path)) else "", namespace)
            try:
                if elsewhere:
                    backend = await backend.namespaces.enter(namespace)
                response = await handler(backend, request)
            finally:
                seat.leave()
            if type(response.body) is Stream:
                seat.take(named[1] if named else "", namespace)
                seat.hold(min(response.body.size or TRANSFER_BYTES, TRANSFER_BYTES, backend.limits.max_payload_bytes))
        except Exception as error:
            seat.leave()
            response = problem_response(as_problem(error, request.traceparent))
        request_counter(surface, response.status)()
        if span:
            span.end_http(request.method, request.route, response.status)
        if type(response.body) is not Stream:
            return await _send(send, response)
        try:
            await send_stream(request, send, response, backend.settings.read_timeout_seconds)
        finally:
            seat.leave()


async def _send(send: Send, response: Response) -> None:
    status, headers, body = response
    assert isinstance(body, bytes)
    if status in _WITHOUT_BODY:
        body = b""
    else:
        headers = (*headers, (b"content-length", b"%d" % len(body)))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})

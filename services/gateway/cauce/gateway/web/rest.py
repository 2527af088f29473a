"""Serves the operations as REST."""

import re
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from starlette.routing import compile_path

from cauce.effects.files import parse_content_type
from cauce.gateway.backend import Backend
from cauce.gateway.guard import admit
from cauce.gateway.operations import OPERATIONS
from cauce.gateway.operations.operation import Body, Call, Download, Operation, repeatable_fields
from cauce.gateway.operations.workflows import Deployed, Workflow
from cauce.gateway.problems import Problem, invalid
from cauce.gateway.web.callers import identify
from cauce.gateway.web.downloads import download_response
from cauce.gateway.web.exchange import FORM, JSON, Request, Response, json_body, method_not_allowed
from cauce.gateway.web.openapi import PREFIX, openapi_json
from cauce.workflow.values import Json, dumps
from cauce.workflow.wording import show

_HEADERS = (JSON, (b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))
# A proxy that compresses an answer marks its ETag as weak.
_VERSION_TAG = re.compile(r'(?:W/)?"?([1-9][0-9]{0,8})"?')


class _Route(NamedTuple):
    method: str
    path: str
    pattern: re.Pattern[str]
    operation: Operation


_ROUTES = [
    _Route(method, PREFIX + path, compile_path(PREFIX + path)[0], operation)
    for operation in OPERATIONS
    for method, path in map(str.split, operation.routes)
]


async def serve_api(backend: Backend, request: Request) -> Response:
    if request.path == f"{PREFIX}/openapi.json" and request.method == "GET":
        return Response(200, _HEADERS, openapi_json())
    operation, parameters = _find(request)
    caller = await identify(backend, request, by_cookie=True)
    caller, namespace = await admit(backend, operation, caller, request.header(b"cauce-namespace"), parameters)
    has_body = request.method in ("POST", "PUT") and operation.body is not Body.BYTES
    fields = await _body_fields(backend, request, operation) if has_body else _query_fields(request, operation)
    call = Call(caller, request.traceparent, namespace)
    if operation.body is Body.BYTES:
        fields, call = _upload_fields(request) | fields, replace(call, content=request.stream())
    view = await operation.invoke(backend, call, fields | parameters, from_text=not has_body)
    if view is None:
        return Response(204)
    if isinstance(view, Download):
        return download_response(request, view)
    tag = [(b"etag", b'"%d"' % view.version)] if isinstance(view, Workflow | Deployed) else []
    return Response(200, [*_HEADERS, *tag], dumps(view))


def _find(request: Request) -> tuple[Operation, dict[str, str]]:
    # Matched before it is decoded, so that an id or a key may hold an encoded slash.
    path = request.scope["raw_path"].decode()
    matches = {route.method: (route, match) for route in _ROUTES if (match := route.pattern.match(path))}
    if not matches:
        raise Problem(404, f"there is no route {show(request.path)}; {PREFIX}/openapi.json lists them")
    if (found := matches.get("GET" if request.method == "HEAD" else request.method)) is None:
        raise method_not_allowed(list(matches))
    route, match = found
    request.route = route.path
    return route.operation, {name: unquote(value) for name, value in match.groupdict().items()}


def _query_fields(request: Request, operation: Operation) -> dict[str, Json]:
    fields: dict[str, Json] = {name: value for name, value in request.query if value}
    for name in repeatable_fields(operation.request) & fields.keys():
        fields[name] = [value for given, value in request.query if given == name and value]
    return fields


def _upload_fields(request: Request) -> dict[str, Json]:
    content_type = request.header(b"content-type")
    if parse_content_type(content_type)[0] == "multipart/form-data":
        raise Problem(415, "send the file's own bytes as the body, as `curl --data-binary @FILE` does, not a form")
    # curl gives this type to any body for which it was told none.
    return {"contentType": "" if content_type == FORM else content_type, "size": request.declared_bytes}


async def _body_fields(backend: Backend, request: Request, operation: Operation) -> dict[str, Json]:
    body = await request.body()
    if operation.body is Body.DOCUMENT:
        return {"document": body}
    if operation.body is Body.DEFINITION:
        draft = {"definition": body, "yaml": "yaml" in request.header(b"content-type").lower()}
        return draft | _precondition(request) if request.method == "PUT" else draft
    fields = json_body(body, None, backend.limits)[0] if body.strip() else {}
    if not isinstance(fields, dict):
        raise invalid("", "the body must be a JSON object")
    return {"credential": fields} | _precondition(request) if operation.body is Body.CREDENTIAL else fields


def _precondition(request: Request) -> dict[str, Json]:
    match, none_match = request.header(b"if-match"), request.header(b"if-none-match")
    if not match and not none_match:
        return {}
    if none_match == "*" and not match:
        return {"expectedVersion": 0}
    if not none_match and (tag := _VERSION_TAG.fullmatch(match)):
        return {"expectedVersion": int(tag[1])}
    raise Problem(400, 'send either If-Match with one version, such as "3", or If-None-Match: *')

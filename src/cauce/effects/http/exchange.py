"""Makes the call of an `http` node: applies its credential and follows redirects."""

from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from cauce.credentials.redaction import names_a_secret
from cauce.effects.http.answer import raise_for_status, read_body
from cauce.effects.http.body import encode_body
from cauce.effects.http.client import Answer, describe, send
from cauce.effects.http.oauth import access_token, basic_authorization
from cauce.effects.http.request import HttpRequest, add_query, encode_fields
from cauce.effects.http.urls import join, lies_under, parse_url, same_origin
from cauce.effects.lookup import require_credential
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json

_CREDENTIAL_TYPES = ("bearer", "basic", "header", "query", "oauth2", "url")
_DEFAULT_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": "Cauce"}
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 10


@dataclass(slots=True)
class _Call:
    """The next request to send. A redirect changes it."""

    method: str
    url: httpx.URL
    headers: dict[str, str]
    content: bytes | None
    credential: Mapping[str, Json] | None
    base: httpx.URL | None


async def exchange(request: HttpRequest, context: EffectContext) -> Json:
    call = await _prepare(request, context)
    answer = await _send_authorized(call, context)
    redirects = 0
    while answer.status in _REDIRECTS and "location" in answer.headers and request.get("followRedirects", True):
        redirects += 1
        if redirects > _MAX_REDIRECTS:
            message = f"{describe(answer.request)} still redirects after {_MAX_REDIRECTS} redirects"
            raise NodeError(ErrorType.HTTP_ERROR, message, {"status": answer.status, "body": {}})
        _follow(call, answer)
        answer = await _send_authorized(call, context)
    raise_for_status(answer, context.limits)
    body = read_body(answer, context.limits)
    return {"status": answer.status, "headers": answer.headers, "body": body} if request.get("fullResponse") else body


async def _prepare(request: HttpRequest, context: EffectContext) -> _Call:
    credential = base = None
    if name := request.get("credential"):
        credential = await require_credential(context, name, _CREDENTIAL_TYPES, ErrorType.HTTP_ERROR)
        base = credential.get("baseUrl") or credential.get("url")
    url = parse_url(join(base, request["url"]) if base else request["url"])
    if base and not lies_under(url, parse_url(base)):
        raise NodeError(ErrorType.HTTP_ERROR, f"the URL is outside {base}, to which the credential {name!r} is limited")

    headers = {**_DEFAULT_HEADERS, **context.trace_headers, "idempotency-key": context.idempotency_key}
    for header, value in request.get("headers", {}).items():
        if header.lower() not in _FRAMING_HEADERS:
            headers[header.lower()] = value
    content = None
    if "bodyType" in request:
        declared = headers.get("content-type")
        content, headers["content-type"] = encode_body(request["bodyType"], request["body"], declared)
    return _Call(request["method"], url, headers, content, credential, parse_url(base) if base else None)


async def _send_authorized(call: _Call, context: EffectContext) -> Answer:
    match call.credential:
        case {"type": "bearer", "token": token}:
            return await _send(call, context, {"authorization": f"Bearer {token}"})
        case {"type": "basic", "username": username, "password": password}:
            return await _send(call, context, {"authorization": basic_authorization(username, password)})
        case {"type": "header", "name": name, "value": value}:
            return await _send(call, context, {name.lower(): value})
        case {"type": "query", "name": name, "value": value} if value not in call.url.params.get_list(name):
            return await _send(call, context, {}, encode_fields({name: value}, "credential"))
        case {"type": "oauth2"} if call.credential:
            return await _send_with_token(call, context, call.credential)
    return await _send(call, context, {})


async def _send_with_token(call: _Call, context: EffectContext, credential: Mapping[str, Json]) -> Answer:
    token = await access_token(credential, context)
    answer = await _send(call, context, {"authorization": f"Bearer {token}"})
    if answer.status != 401:
        return answer
    # The token may have been revoked early. A 401 means that nothing was done, so asking again repeats no effect.
    token = await access_token(credential, context, refused=token)
    return await _send(call, context, {"authorization": f"Bearer {token}"})


async def _send(call: _Call, context: EffectContext, secret_headers: dict[str, str], secret_query: str = "") -> Answer:
    url = httpx.URL(add_query(str(call.url), secret_query)) if secret_query else call.url
    headers = [(name.encode(), value.encode()) for name, value in (call.headers | secret_headers).items()]
    # Given as a stream, the request is not encoded a second time, and aiohttp adds Host and Content-Length.
    request = httpx.Request(call.method, url, headers=headers, stream=httpx.ByteStream(call.content or b""))
    request.read()
    return await send(request, context)


def _follow(call: _Call, answer: Answer) -> None:
    try:
        target = parse_url(str(call.url.join(answer.headers["location"])))
    except (httpx.InvalidURL, ValueError):
        raise NodeError(ErrorType.HTTP_ERROR, f"{describe(answer.request)} redirects to no valid URL") from None
    if (answer.status == 303 and call.method != "HEAD") or (answer.status in (301, 302) and call.method == "POST"):
        call.method, call.content = "GET", None
        call.headers.pop("content-type", None)
    elsewhere = not same_origin(target, call.url)
    if elsewhere:
        call.headers = {name: value for name, value in call.headers.items() if not names_a_secret(name)}
        call.headers.pop("host", None)
    if call.credential and (elsewhere or (call.base and not lies_under(target, call.base))):
        target = _without_secret(target, call.credential)
        call.credential = None
    call.url = target


def _without_secret(url: httpx.URL, credential: Mapping[str, Json]) -> httpx.URL:
    """Many servers copy the query into a redirect, and a `query` credential with it."""
    if credential["type"] == "query" and credential["value"] in url.params.get_list(credential["name"]):
        return url.copy_remove_param(credential["name"])
    return url

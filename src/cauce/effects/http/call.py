"""The next request of an `http` node: how it is first made, and how a redirect changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx

from cauce.credentials.redaction import names_a_secret
from cauce.credentials.registry import types_for_http
from cauce.credentials.type import Proof
from cauce.effects.http.body import encode_body
from cauce.effects.http.cookies import Cookies
from cauce.effects.http.messages import Answer, Outgoing, Storing, Streamed
from cauce.effects.http.request import DEFAULT_HEADERS, HttpRequest, add_query, encode_fields
from cauce.effects.http.urls import join, lies_under, parse_url, same_origin
from cauce.effects.lookup import require_credential
from cauce.effects.tls import USUAL_TLS, Tls
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json

_FRAMING_HEADERS = ("content-length", "transfer-encoding")


@dataclass(slots=True)
class Call:
    method: str
    url: httpx.URL
    headers: dict[str, str]
    content: bytes | Streamed | None
    credential: Mapping[str, Json] | None
    credential_name: str
    base: httpx.URL | None
    tls: Tls
    storing: Storing
    cookies: Cookies = field(default_factory=Cookies)
    secret_query: Mapping[str, str] = field(default_factory=dict)
    """What the last proof added."""

    def outgoing(self, proof: Proof) -> Outgoing:
        url, self.secret_query = httpx.URL(proof.url) if proof.url else self.url, proof.query
        if lacking := {name: value for name, value in proof.query.items() if value not in url.params.get_list(name)}:
            url = httpx.URL(add_query(str(url), encode_fields(lacking, "credential")))
        headers = self.cookies.added_to({**self.headers, **proof.headers}, url)
        return Outgoing(self.method, url, headers, self.content, self.tls, self.storing)

    def follow(self, answer: Answer) -> None:
        try:
            target = parse_url(str(self.url.join(answer.headers["location"])))
        except (httpx.InvalidURL, ValueError):
            raise NodeError(ErrorType.HTTP_ERROR, f"{answer.request} redirects to no valid URL") from None
        self.cookies.keep(answer)
        if (answer.status == 303 and self.method != "HEAD") or (answer.status in (301, 302) and self.method == "POST"):
            self.method, self.content = "GET", None
            self.headers.pop("content-type", None)
        elsewhere = not same_origin(target, self.url)
        if elsewhere:
            self.headers = {name: value for name, value in self.headers.items() if not names_a_secret(name)}
            self.headers.pop("host", None)
        if self.credential and (elsewhere or (self.base and not lies_under(target, self.base))):
            target = _without(target, self.secret_query)
            self.credential, self.tls = None, Tls(self.tls.authority)
        self.url = target


async def prepare(request: HttpRequest, context: EffectContext) -> Call:
    credential = base = None
    if name := request.get("credential"):
        credential = await require_credential(context, name, types_for_http(), ErrorType.HTTP_ERROR)
        base = credential.get("baseUrl") or credential.get("url")
    url = parse_url(join(base, _without_server(request)) if base else request["url"])
    if base and not lies_under(url, parse_url(base)):
        raise NodeError(ErrorType.HTTP_ERROR, f"the URL is outside {base}, to which the credential {name!r} is limited")

    headers = {**DEFAULT_HEADERS, **context.trace_headers, "idempotency-key": context.idempotency_key}
    for header, value in request.get("headers", {}).items():
        if header.lower() not in _FRAMING_HEADERS:
            headers[header.lower()] = value
    content = None
    if "bodyType" in request:
        declared = headers.get("content-type")
        content, headers["content-type"] = await encode_body(request["bodyType"], request["body"], declared, context)
    for header in request.get("withoutHeaders", ()):
        headers.pop(header, None)
    tls = Tls.of(credential) if credential else USUAL_TLS
    storing = Storing.NEVER if "paged" in request else Storing.ALWAYS if "stream" in request else Storing.IF_LARGE
    base_url = parse_url(base) if base else None
    return Call(request["method"], url, headers, content, credential, name or "", base_url, tls, storing)


def _without_server(request: HttpRequest) -> str:
    url, server = request["url"], request.get("server", "")
    return url.removeprefix(server) if url.startswith(server + "/") else url


def _without(url: httpx.URL, secret_query: Mapping[str, str]) -> httpx.URL:
    """Many servers copy the query into a redirect, and a `query` credential with it."""
    for name, value in secret_query.items():
        if value in url.params.get_list(name):
            url = url.copy_remove_param(name)
    return url

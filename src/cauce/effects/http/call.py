"""The next request of an `http` node: how it is first made, and how a redirect changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx

from cauce.credentials.redaction import names_a_secret
from cauce.effects.http.body import encode_body
from cauce.effects.http.cookies import Cookies
from cauce.effects.http.messages import Answer, Outgoing
from cauce.effects.http.request import DEFAULT_HEADERS, HttpRequest, add_query
from cauce.effects.http.urls import join, lies_under, parse_url, same_origin
from cauce.effects.lookup import require_credential
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json

_CREDENTIAL_TYPES = ("bearer", "basic", "header", "query", "oauth2", "url")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


@dataclass(slots=True)
class Call:
    method: str
    url: httpx.URL
    headers: dict[str, str]
    content: bytes | None
    credential: Mapping[str, Json] | None
    credential_name: str
    base: httpx.URL | None
    cookies: Cookies = field(default_factory=Cookies)

    def outgoing(self, secret_headers: dict[str, str], secret_query: str = "") -> Outgoing:
        url = httpx.URL(add_query(str(self.url), secret_query)) if secret_query else self.url
        return Outgoing(self.method, url, self.cookies.added_to(self.headers | secret_headers, url), self.content)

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
            target = _without_secret(target, self.credential)
            self.credential = None
        self.url = target


async def prepare(request: HttpRequest, context: EffectContext) -> Call:
    credential = base = None
    if name := request.get("credential"):
        credential = await require_credential(context, name, _CREDENTIAL_TYPES, ErrorType.HTTP_ERROR)
        base = credential.get("baseUrl") or credential.get("url")
    url = parse_url(join(base, request["url"]) if base else request["url"])
    if base and not lies_under(url, parse_url(base)):
        raise NodeError(ErrorType.HTTP_ERROR, f"the URL is outside {base}, to which the credential {name!r} is limited")

    headers = {**DEFAULT_HEADERS, **context.trace_headers, "idempotency-key": context.idempotency_key}
    for header, value in request.get("headers", {}).items():
        if header.lower() not in _FRAMING_HEADERS:
            headers[header.lower()] = value
    content = None
    if "bodyType" in request:
        declared = headers.get("content-type")
        content, headers["content-type"] = encode_body(request["bodyType"], request["body"], declared)
    for header in request.get("withoutHeaders", ()):
        headers.pop(header, None)
    return Call(request["method"], url, headers, content, credential, name or "", parse_url(base) if base else None)


def _without_secret(url: httpx.URL, credential: Mapping[str, Json]) -> httpx.URL:
    """Many servers copy the query into a redirect, and a `query` credential with it."""
    if credential["type"] == "query" and credential["value"] in url.params.get_list(credential["name"]):
        return url.copy_remove_param(credential["name"])
    return url

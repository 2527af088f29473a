"""One HTTP request and its answer, with no more machinery than ASGI needs."""

from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope

from cauce.effects.codings import TooLarge, UnknownCoding, unpack
from cauce.effects.media import read_json
from cauce.effects.text import decode_text
from cauce.gateway.load import Seat
from cauce.gateway.problems import Problem
from cauce.service.tracing.traceparent import valid_traceparent
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, dumps

Headers = Sequence[tuple[bytes, bytes]]

JSON = (b"content-type", b"application/json")
FORM = "application/x-www-form-urlencoded"
MAX_FIELDS = 10_000
CHARSET_FIELDS = ("_charset_", "charset")
"""Where browsers, and PayPal, name a form's charset."""

_PROBLEM_JSON = (b"content-type", b"application/problem+json")
_RETRY_AFTER = (b"retry-after", b"1")


class Response(NamedTuple):
    status: int
    headers: Headers = ()
    body: bytes = b""


class Request:
    __slots__ = (
        "_body", "_limits", "_raw_body", "_receive", "_seat", "headers", "method", "path", "route", "scope",
        "traceparent",
    )  # fmt: skip

    def __init__(self, scope: Scope, receive: Receive, seat: Seat, limits: Limits) -> None:
        self.scope = scope
        self.method: str = scope["method"]
        self.path: str = scope["path"]
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        if len(self.headers) != len(scope["headers"]):
            self.headers = _joined(scope["headers"])
        self.route = ""
        """The pattern that the path matched, which its handler sets."""
        self.traceparent = valid_traceparent(self.header(b"traceparent")) if b"traceparent" in self.headers else ""
        self._receive = receive
        self._seat = seat
        self._limits = limits
        self._raw_body: bytes | None = None
        self._body: bytes | None = None

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    @property
    def query(self) -> list[tuple[str, str]]:
        return parse_form(self.scope["query_string"], None, "the query")

    async def body(self) -> bytes:
        """Until this is called the body stays in the socket, so a refused request costs no memory."""
        if self._body is None:
            raw = await self.raw_body()
            self._body = self._unpacked(raw) if b"content-encoding" in self.headers else raw
        return self._body

    async def raw_body(self) -> bytes:
        """As it was sent, with any Content-Encoding."""
        if self._raw_body is not None:
            return self._raw_body
        if int(self.headers.get(b"content-length", 0)) > self._limits.max_payload_bytes:
            raise self._too_large()
        chunks: list[bytes] = []
        while True:
            message = await self._receive()
            if (chunk := message.get("body")) is None:
                raise Problem(400, "the connection closed before the body was complete")
            if self._seat.held_bytes + len(chunk) > self._limits.max_payload_bytes:
                raise self._too_large()
            self._seat.hold(len(chunk))
            chunks.append(chunk)
            if not message["more_body"]:
                self._raw_body = b"".join(chunks)
                return self._raw_body

    def _unpacked(self, raw: bytes) -> bytes:
        try:
            body = unpack(raw, self.header(b"content-encoding"), self._limits.max_payload_bytes)
        except TooLarge:
            raise self._too_large() from None
        except ValueError as error:
            status = 415 if isinstance(error, UnknownCoding) else 400
            raise Problem(status, f"the body cannot be unpacked: {error}") from None
        # The larger of the two counts, or a body within its own limit might never fit in the gateway's.
        self._seat.hold(max(len(body) - len(raw), 0))
        return body

    def _too_large(self) -> Problem:
        return Problem(413, f"the body has more bytes than {self._limits.describe('max_payload_bytes')}")


def _joined(headers: Headers) -> dict[bytes, bytes]:
    joined: dict[bytes, bytes] = {}
    for name, value in headers:
        joined[name] = joined[name] + b", " + value if name in joined else value
    return joined


def parse_form(encoded: bytes, charset: str | None, what: str) -> list[tuple[str, str]]:
    """As in a browser, no bytes make this fail."""
    if encoded.count(b"&") >= MAX_FIELDS:
        raise Problem(413, f"{what} has more than {MAX_FIELDS:,} fields")
    if charset is None:
        with suppress(UnicodeError):
            return parse_qsl(decode_text(encoded), keep_blank_values=True, errors="strict")
    # Latin-1 leaves each byte as it is, until the form's own charset is known.
    fields = parse_qsl(encoded.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    label = charset or next((value for name, value in fields if name in CHARSET_FIELDS), None)

    def read(text: str) -> str:
        return decode_text(text.encode("latin-1"), label, "replace")

    return [(read(name), read(value)) for name, value in fields]


def json_body(body: bytes, charset: str | None, limits: Limits) -> tuple[Json, bytes]:
    try:
        return read_json(body, charset, limits)
    except ValueError as error:
        raise Problem(400, f"the body is not valid JSON: {error}") from None


def method_not_allowed(allowed: Sequence[str]) -> Problem:
    listed = ", ".join(allowed)
    return Problem(405, f"the methods allowed here are {listed}", headers=[(b"allow", listed.encode())])


def problem_response(problem: Problem) -> Response:
    """As RFC 9457 has it."""
    status = problem.status
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": problem.detail}
    errors = {"errors": problem.errors} if status == 422 else {}
    headers = [_PROBLEM_JSON, *problem.headers, *([_RETRY_AFTER] if problem.passing else [])]
    return Response(status, headers, dumps({**body, **errors, **problem.members}))

"""One HTTP request and its answer, with no more machinery than ASGI needs."""

from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope

from cauce.effects.codings import TooLarge, UnknownCoding, unpack, unpacked
from cauce.effects.media import read_json
from cauce.effects.text import decode_text
from cauce.file_store.writer import TRANSFER_BYTES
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


class BodyTooLarge(Problem):
    """To be held in memory. `Request.stream` can still read it."""


class Stream(NamedTuple):
    """A body that is read as it is sent."""

    size: int | None
    chunks: AsyncGenerator[bytes, None]


class Response(NamedTuple):
    status: int
    headers: Headers = ()
    body: bytes | Stream = b""


class Request:
    __slots__ = (
        "_body", "_chunks", "_limits", "_more", "_overflowed", "_raw_body", "_receive", "_seat", "_streamed", "headers",
        "method", "path", "route", "scope", "stored_fields", "traceparent",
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
        self._chunks: list[bytes] = []
        self._more = True
        self._overflowed = self._streamed = False
        self.stored_fields: dict[str, Json] | None = None
        """What a body that went to the store became. A request may be checked twice, and its body comes only once."""

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    @property
    def query(self) -> list[tuple[str, str]]:
        return parse_form(self.scope["query_string"], None, "the query")

    @property
    def declared_bytes(self) -> int:
        """0 if the body comes in chunks."""
        return int(self.headers.get(b"content-length", 0))

    async def stream(self) -> AsyncIterator[bytes]:
        """The body as it arrives, unpacked, for the store of files. It may follow a `body` that was too large."""
        if self._streamed:
            raise Problem(503, "the workflow changed while its upload was refused; nothing was done")
        self._streamed = True
        limit_bytes, size_bytes = self._limits.max_file_bytes, 0
        self.hold_at_least(min(TRANSFER_BYTES, self.declared_bytes or TRANSFER_BYTES))
        try:
            async for chunk in unpacked(self._arriving(), self.header(b"content-encoding"), limit_bytes):
                size_bytes += len(chunk)
                if size_bytes > limit_bytes:
                    raise TooLarge
                yield chunk
        except TooLarge:
            raise Problem(413, f"the body has more bytes than {self._limits.describe('max_file_bytes')}") from None
        except ValueError as error:
            raise _not_unpacked(error) from None

    def hold_at_least(self, size_bytes: int) -> None:
        """Of the gateway's memory for requests."""
        self._seat.hold(max(min(size_bytes, self._limits.max_payload_bytes) - self._seat.held_bytes, 0))

    async def disconnected(self) -> None:
        """Returns once the caller has gone."""
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _arriving(self) -> AsyncIterator[bytes]:
        while self._chunks or self._more:
            yield self._chunks.pop(0) if self._chunks else await self._next_chunk()

    async def _next_chunk(self) -> bytes:
        message = await self._receive()
        if "body" not in message:
            raise Problem(400, "the connection closed before the body was complete")
        self._more = message["more_body"]
        chunk: bytes = message["body"]
        return chunk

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
        if self._overflowed or self.declared_bytes > self._limits.max_payload_bytes:
            raise self._too_large()
        while self._more:
            self._chunks.append(chunk := await self._next_chunk())
            if self._seat.held_bytes + len(chunk) > self._limits.max_payload_bytes:
                self._overflowed = True
                raise self._too_large()
            self._seat.hold(len(chunk))
        self._raw_body = b"".join(self._chunks)
        self._chunks = [self._raw_body]
        return self._raw_body

    def _unpacked(self, raw: bytes) -> bytes:
        try:
            body = unpack(raw, self.header(b"content-encoding"), self._limits.max_payload_bytes)
        except TooLarge:
            raise self._too_large() from None
        except ValueError as error:
            raise _not_unpacked(error) from None
        # The larger of the two counts, or a body within its own limit might never fit in the gateway's.
        self._seat.hold(max(len(body) - len(raw), 0))
        return body

    def _too_large(self) -> Problem:
        return BodyTooLarge(413, f"the body has more bytes than {self._limits.describe('max_payload_bytes')}")


def _not_unpacked(error: ValueError) -> Problem:
    return Problem(415 if isinstance(error, UnknownCoding) else 400, f"the body cannot be unpacked: {error}")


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

"""What an operation is."""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from functools import cache, partial
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints, overload

import msgspec
from msgspec import Meta, Struct

from cauce.file_store.api import Description
from cauce.file_store.files import Files
from cauce.gateway.backend import Backend
from cauce.gateway.guard import authorize, guarded
from cauce.gateway.policy import Rule, rule_for
from cauce.gateway.problems import checked, invalid
from cauce.gateway.roles import Caller, TokenScope
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.workflow.scalars import parse_duration_ms
from cauce.workflow.values import Json

MAX_INT32 = 2**31 - 1
HOUR_MS = 3_600_000

Natural = Annotated[int, Meta(ge=0, le=MAX_INT32)]
Text = Annotated[str, Meta(max_length=1_000)]
Several = Text | list[Text]
"""A query may give it more than once."""
Duration = Annotated[float | str, Meta(description='Such as "250ms" or "1h30m", or a number of seconds.')]

_DEFAULT_PAGE_SIZE = 100
_MAX_PAGE_SIZE = 1_000
_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_FIRST_MS, _LAST_MS = ((end.replace(tzinfo=UTC) - _EPOCH) // _MILLISECOND for end in (datetime.min, datetime.max))


class Request(Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    pass


R = TypeVar("R", bound=Request)


class Paged(Request, frozen=True, kw_only=True):
    page_size: Natural = 0
    page_token: Text = ""

    @property
    def limit(self) -> int:
        return page_limit(self.page_size)


class View(Struct, frozen=True, rename="camel"):
    """An answer, or a part of one. Users' data in it is `Raw` JSON."""


@dataclass(frozen=True, slots=True)
class Call:
    """Who is calling."""

    caller: Caller
    traceparent: str
    namespace: str = DEFAULT_NAMESPACE
    """From the header `Cauce-Namespace`. It exists."""
    content: AsyncIterator[bytes] | None = None
    """The bytes that an operation with `Body.BYTES` is sent, not yet read."""


class Download(NamedTuple):
    """An answer that is a stored file."""

    files: Files
    id: str
    description: Description


class Body(Enum):
    """What a REST request's body holds."""

    FIELDS = auto()
    DEFINITION = auto()
    """The field `definition`, as JSON or YAML."""
    DOCUMENT = auto()
    """The field `document`, as bytes."""
    CREDENTIAL = auto()
    """The field `credential`."""
    BYTES = auto()
    """A file, which the handler reads as `call.content`. The fields come from the query and the headers."""


@dataclass(frozen=True, slots=True)
class Operation:
    handler: Callable[..., Any]
    scope: TokenScope | None
    """None admits any valid token."""
    routes: tuple[str, ...]
    """Such as `GET /runs/{workflowId}`, where a parameter is a field of the request."""
    rpc: str
    body: Body
    request: type[Request]
    response: Any
    takes_call: bool
    rule: Rule

    def invoke(self, backend: Backend, call: Call, fields: Mapping[str, Json], *, from_text: bool = False) -> Any:
        """The handler's coroutine or stream. `from_text` reads numbers out of text, as a query needs."""
        authorize(self, call.caller)
        request = read_fields(fields, self.request, from_text=from_text)
        backend = backend.namespaces.entered(call.namespace)
        arguments = (backend, request, call) if self.takes_call else (backend, request)
        return guarded(self, backend, call.caller, request, partial(self.handler, *arguments))

    @property
    def downloads(self) -> bool:
        return self.response is Download


def operation(
    scope: TokenScope | None, *routes: str, rpc: str = "", body: Body = Body.FIELDS
) -> Callable[[Callable[..., Any]], Operation]:
    """Declares `async def handler(backend, request[, call]) -> view`. Its docstring describes it in OpenAPI."""

    def declare(handler: Callable[..., Any]) -> Operation:
        types = get_type_hints(handler)
        rule = rule_for(handler.__name__, scope)
        return Operation(handler, scope, routes, rpc, body, types["request"], types["return"], "call" in types, rule)

    return declare


def read_fields(fields: Mapping[str, Json], kind: type[R], path: str = "", *, from_text: bool) -> R:
    try:
        return msgspec.convert(fields, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        message, _, location = str(error).partition(" - at `$")
        raise invalid((path + location).strip(".`"), message) from None


def page_limit(page_size: int) -> int:
    return min(page_size or _DEFAULT_PAGE_SIZE, _MAX_PAGE_SIZE)


@cache
def repeatable_fields(request: type[Request]) -> frozenset[str]:
    return frozenset(field.encode_name for field in msgspec.structs.fields(request) if field.type == Several | None)


def duration_ms(path: str, value: Duration, maximum_ms: int | None = None) -> int:
    parsed_ms = checked(path, parse_duration_ms, value)
    if maximum_ms is not None and parsed_ms > maximum_ms:
        raise invalid(path, f"expected at most {maximum_ms // 1000:,} seconds, found {parsed_ms / 1000:,}")
    return parsed_ms


@overload
def to_time(instant_ms: int) -> datetime: ...
@overload
def to_time(instant_ms: None) -> None: ...
def to_time(instant_ms: int | None) -> datetime | None:
    """An instant outside the years 1 to 9999, which neither ISO 8601 nor protobuf can write, is the nearest inside."""
    return None if instant_ms is None else _EPOCH + min(max(instant_ms, _FIRST_MS), _LAST_MS) * _MILLISECOND


def to_ms(time: datetime) -> int:
    """A time without a zone is in UTC."""
    return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // _MILLISECOND

"""The request of an `http` node, as the log keeps it and history shows it."""

from collections.abc import Iterator
from typing import Literal, Required, TypedDict
from urllib.parse import quote, urlencode

from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json

BodyType = Literal["json", "form", "multipart", "text", "file"]

_MAX_FIELDS = 100_000
_MAX_NAME_CHARS = 4_000_000

DEFAULT_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": "Cauce"}
ADDED_HEADERS = frozenset({*DEFAULT_HEADERS, "content-type", "idempotency-key", "traceparent"})
"""Those that go out although the node does not name them."""


class HttpRequest(TypedDict, total=False):
    method: Required[str]
    url: Required[str]
    """With its query. It may be relative to the credential's address."""
    headers: dict[str, str]
    withoutHeaders: list[str]
    """Some of `ADDED_HEADERS`."""
    bodyType: BodyType
    body: Json
    credential: str
    server: str
    """The start of `url`, which the credential's address replaces if it has one."""
    followRedirects: bool
    """True if absent."""
    fullResponse: bool
    stream: bool
    """The body is stored as a file, whatever its size and type."""
    paged: bool
    """The output is the full response, with the `url` that gave it, less its query."""
    textPages: bool
    """The items are made of the body as a whole, which need not be JSON then."""
    retryOn: list[int | str]
    """Statuses, and classes such as "5xx". The usual ones if absent."""


def fields_of(value: Json, place: str) -> Iterator[tuple[str, Json]]:
    """The pairs of a query or form: a list repeats its key, and null leaves it out."""
    if not isinstance(value, dict):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: expected an object of names and values")
    count = name_chars = 0
    for name, given in value.items():
        items = given if isinstance(given, list) else (given,)
        count, name_chars = count + len(items), name_chars + len(items) * len(name)
        if count > _MAX_FIELDS or name_chars > _MAX_NAME_CHARS:
            limit = f"the fixed limit of {_MAX_FIELDS:,}, or their names that of {_MAX_NAME_CHARS:,} characters"
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{place}: the fields exceed {limit}")
        for item in items:
            if item is not None:
                yield name, item


def encode_fields(value: Json, place: str) -> str:
    return urlencode([(name, to_text(item)) for name, item in fields_of(value, place)], quote_via=quote)


def add_query(url: str, query: str) -> str:
    """Append to the query that `url` has, which stays as it was written."""
    if not query:
        return url
    url = url.partition("#")[0]
    separator = "?" if "?" not in url else "" if url.endswith(("?", "&")) else "&"
    return url + separator + query

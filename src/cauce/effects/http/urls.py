"""Reads URLs, and tells whether one lies under another."""

import re
from functools import lru_cache
from urllib.parse import unquote

import httpx

from cauce.credentials import redact_request
from cauce.effects.http.request import add_query
from cauce.workflow.errors import ErrorType, NodeError

_ABSOLUTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_PARENT_SEGMENT = re.compile(r"[/\\]\.\.($|[/\\;])")


@lru_cache(maxsize=256)
def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65535:
            return url
        problem = "expected http:// or https:// and a host, or a credential with a baseUrl"
    except (httpx.InvalidURL, ValueError) as error:
        problem = str(error)
    raise NodeError(ErrorType.HTTP_ERROR, f"cannot call {redact_request({'url': text})['url']!r}: {problem}")


def join(base: str, url: str) -> str:
    """A relative URL extends the base's path and query, with or without a leading slash."""
    if _ABSOLUTE.match(url):
        return url
    base_path, _, base_query = base.partition("?")
    path, _, query = url.partition("?")
    joined = f"{base_path.rstrip('/')}/{path.lstrip('/')}" if path else base_path
    return add_query(add_query(joined, base_query), query)


def same_origin(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def lies_under(url: httpx.URL, base: httpx.URL) -> bool:
    if not same_origin(url, base):
        return False
    prefix = base.path.rstrip("/") + "/"
    # httpx has resolved plain `..`, but servers also resolve encoded ones, some after decoding twice.
    return (url.path + "/").startswith(prefix) and (prefix == "/" or not _PARENT_SEGMENT.search(unquote(url.path)))

"""Makes the request for the next page out of the last one."""

import re
from collections.abc import Callable
from urllib.parse import unquote_plus, urljoin, urlsplit

from cauce.credentials.redaction import MASK
from cauce.effects.http.request import BodyType, HttpRequest, add_query, encode_fields
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json, loads

# The parameters are matched by what ends them, since a quoted one may hold commas and angle brackets.
_LINK = re.compile(r'<([^<>]*+)>((?:[^<"]|"[^"]*+")*+)')
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"|([^\s;,]*+))')


def linked_url(header: str) -> str | None:
    """The `next` one in a Link header (RFC 8288)."""
    for url, parameters in _LINK.findall(header):
        relations = (quoted or bare for name, quoted, bare in _PARAMETER.findall(parameters) if name.lower() == "rel")
        if "next" in next(relations, "").lower().split():
            return str(url).strip()
    return None


def with_url(request: HttpRequest, url: str, last_url: str) -> HttpRequest:
    try:
        url = urljoin(last_url, url)
        # Only in a test, which has no credentials, can the last address be relative.
        elsewhere = bool(urlsplit(last_url).scheme or MASK in last_url) and _origin(url) != _origin(last_url)
    except ValueError:
        raise NodeError(ErrorType.HTTP_ERROR, "the next page's address is not valid") from None
    if elsewhere and ("credential" in request or "headers" in request):
        message = f"the next page is at {urlsplit(url).hostname}, where the node's credential and headers do not go"
        raise NodeError(ErrorType.HTTP_ERROR, message)
    request = request.copy()
    request.pop("server", None)  # This address is the server's own word, so no credential's replaces a part of it.
    # Some APIs echo the secret in their links. It has been masked, and the credential supplies it again.
    return request | {"url": _without(url, lambda _, value: value == MASK)}


def with_query(request: HttpRequest, fields: dict[str, Json]) -> HttpRequest:
    url = _without(request["url"], lambda name, _: name in fields)
    return request | {"url": add_query(url, encode_fields(fields, "paginate.query"))}


def with_body(request: HttpRequest, fields: dict[str, Json]) -> HttpRequest:
    body: Json = request.get("body", {})
    body_type: BodyType = request.get("bodyType", "json")
    if body_type == "text" and body.lstrip().startswith("{"):
        try:
            body, body_type = loads(body.encode()), "json"
        except ValueError:
            body = None
    if body_type == "file" or not isinstance(body, dict):
        raise NodeError(ErrorType.TEMPLATE_ERROR, "paginate.body needs the node's body to be an object")
    return {**request, "body": _laid_over(body, fields), "bodyType": body_type}


def _laid_over(under: Json, over: Json) -> Json:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _laid_over(under.get(key), value) for key, value in over.items()}
    return over


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _without(url: str, unwanted: Callable[[str, str], bool]) -> str:
    """The other parameters stay as they were written."""
    address, _, query = url.partition("#")[0].partition("?")
    pairs = (pair for pair in query.split("&") if pair)
    return add_query(address, "&".join(p for p in pairs if not unwanted(*map(unquote_plus, p.partition("=")[::2]))))

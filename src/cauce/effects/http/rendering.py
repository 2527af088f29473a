"""Renders an `http` node's body, and settles how it is to be encoded."""

import re

from cauce.effects.files import parse_content_type
from cauce.effects.http.request import BodyType, HttpRequest
from cauce.effects.media import is_json_type
from cauce.workflow.config import is_whole
from cauce.workflow.context import Context
from cauce.workflow.templates import Escape, Template

_TEXT_TYPES = {"json": "application/json", "form": "application/x-www-form-urlencoded"}
_OPENS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*(["{\[\]\d-]|true|false|null))')


def render_body(request: HttpRequest, body: Template, body_type: BodyType | None, context: Context) -> None:
    """Fill in the request's `body` and `bodyType`. Text gets its Content-Type now, since its escaping rests on it."""
    headers = request.get("headers", {})
    declared = next((value for name, value in headers.items() if name.lower() == "content-type"), None)
    body_type = body_type or _implied_type(declared)
    is_text = isinstance(body.source, str) and body_type not in ("file", "multipart")
    if not is_text or is_whole(body):
        value = body.render(context)
        if not is_text or not isinstance(value, str):
            request["bodyType"], request["body"] = body_type or "json", value
            return
    implied = _TEXT_TYPES.get(body_type or ("json" if _OPENS_JSON.match(body.source) else "text"))
    if implied and not declared:
        request["headers"] = headers | {"Content-Type": implied}
    escape = Escape.for_content_type(declared or implied or "text/plain")
    request["bodyType"], request["body"] = "text", body.render_text(context, escape)


def _implied_type(content_type: str | None) -> BodyType | None:
    media_type = parse_content_type(content_type or "")[0]
    if is_json_type(media_type):
        return "json"
    if media_type == _TEXT_TYPES["form"]:
        return "form"
    return "multipart" if media_type == "multipart/form-data" else None

import re
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from cauce.effects.files import File, as_attachment, encode_text, is_file, is_stored, labels_of, parse_content_type
from cauce.effects.http.request import encode_fields
from cauce.workflow.config import INPUT, Dynamic, NodeConfig, Templated, dynamic, hint
from cauce.workflow.context import Context
from cauce.workflow.datasets import Dataset
from cauce.workflow.headers import STORED_BODY, check_header_name
from cauce.workflow.module import Module, Response, Result
from cauce.workflow.scalars import parse_integer
from cauce.workflow.templates import Escape, Template, to_text
from cauce.workflow.values import Json, check_size, dumps, encode_payload
from cauce.workflow.wording import show

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SET_BY_SERVER = frozenset({"content-length", "transfer-encoding", "connection", "upgrade", "cauce-run-id"})
_FILE_KEYS = ({"filename", "contentType", "base64"}, {"filename", "contentType", "size", "id"})
_WITHOUT_BODY = (204, 205, 304)

Headers = list[tuple[str, str]]


def _check_name(name: str) -> str:
    if name.lower() in _SET_BY_SERVER:
        raise ValueError(f"the header {show(name)} is set by the server")
    return check_header_name(name)


def _header_values(value: Json) -> tuple[str, ...]:
    texts = [to_text(item).strip() for item in (value if isinstance(value, list) else [value]) if item is not None]
    if any(map(_CONTROL.search, texts)):
        raise ValueError(f"a header cannot hold a line break or a control character, found {show(value)}")
    return tuple(texts)


class RespondConfig(NodeConfig):
    """Answers the caller, and passes its input on. Only a run's first answer counts.

    Values in a text `body` are escaped for the `Content-Type`. Without that header, text goes as `text/plain`, a file
    as a download of its own type, and anything else as JSON.
    """

    status: Annotated[
        Dynamic[int], dynamic(partial(parse_integer, minimum=200, maximum=599)), hint("template", "integer", "string")
    ] = Field(default=200, validate_default=True, description="The HTTP status.")
    headers: dict[
        Annotated[str, AfterValidator(_check_name)],
        Annotated[Dynamic[tuple[str, ...]], dynamic(_header_values), hint("template")],
    ] = Field(default_factory=dict, description="Values by name. A list repeats the header, and null omits it.")
    body: Templated = Field(default=INPUT, validate_default=True, description="Text, a file or any other value.")
    stop: bool = Field(default=False, description="End the run here, as a success.")


def run(data: Json, config: RespondConfig, context: Context) -> Result:
    status = config.status.render(context)
    headers = [(name, value) for name, values in config.headers.items() for value in values.render(context)]
    body = b""
    if status not in _WITHOUT_BODY:
        declared = next((value for name, value in headers if name.lower() == "content-type"), None)
        body, defaults = _body(config.body, declared, context)
        check_size(len(body), context.limits)
        given = {name.lower() for name, _ in headers}
        headers += [(name, value) for name, value in defaults if name.lower() not in given]
        if declared and not body.isascii() and not defaults:
            headers = [(name, _with_charset(value) if value is declared else value) for name, value in headers]
    return {"data": data, "_respondata": Response(status, tuple(headers), body), "_stopflowprocess": config.stop}


def _body(template: Template, content_type: str | None, context: Context) -> tuple[bytes, Headers]:
    """With the headers that describe it, unless the node gives its own."""
    value = template.render(context)
    escape = Escape.for_content_type(content_type or "")
    if is_file(value) and value.keys() in _FILE_KEYS and escape is not Escape.JSON:
        return _download(value)
    if (dataset := Dataset.of(value)) and (content_type is None or escape is Escape.JSON):
        return b"", [("Content-Type", "application/json"), (STORED_BODY, dumps(dataset.to_json()).decode())]
    if content_type is None:
        if isinstance(value, str):
            return value.encode(), [("Content-Type", "text/plain; charset=utf-8")]
        return encode_payload(value, context.limits), [("Content-Type", "application/json")]
    if escape is Escape.FORM and isinstance(value, dict):
        return encode_fields(value, "body").encode(), []
    return encode_text(template.render_text(context, escape), content_type), []


def _download(file: Json) -> tuple[bytes, Headers]:
    filename, content_type = labels_of(file, "body")
    headers = [("Content-Type", _CONTROL.sub("", content_type)), ("Content-Disposition", as_attachment(filename))]
    if is_stored(file):
        return b"", [*headers, (STORED_BODY, dumps({"id": file["id"]}).decode())]
    return File.from_json(file, "body").content, headers


def _with_charset(content_type: str) -> str:
    media_type, charset = parse_content_type(content_type)
    return f"{content_type}; charset=utf-8" if media_type.startswith("text/") and not charset else content_type


MODULE = Module(type="respond", category="Flow", config=RespondConfig, run=run)

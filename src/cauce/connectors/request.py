"""From an operation and a node's values to the request of an `http` node."""

import re
from collections.abc import Iterator

from cauce.connectors.model import Body, Operation, Parameter
from cauce.connectors.styles import as_encoded_pairs, as_pairs, as_text
from cauce.credentials.redaction import names_a_secret
from cauce.effects.files import is_file, one_line
from cauce.effects.http.request import HttpRequest, add_query
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show, suggest

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class ApiRequest(HttpRequest, total=False):
    errors: Json
    """The operation's `Errors`."""
    adapter: str
    options: dict[str, Json]
    """The parameters that are for the adapter."""


def build_request(operation: Operation, params: Json, body: Json, credential: str | None = None) -> ApiRequest:
    """Null stands for absent, in `params` and as `body`. Raises NodeError."""
    given = list(_given(operation, params, credential is not None))

    def at(place: str) -> list[tuple[Parameter, Json]]:
        return [(parameter, value) for parameter, value in given if parameter.place == place]

    query = "&".join(pair for each in at("query") for pair in as_encoded_pairs(*each))
    url = add_query(operation.server + _filled_path(operation.path, at("path")), query)
    request: ApiRequest = {"method": operation.method, "url": url}
    headers = {"Accept": operation.accept} if operation.accept else {}
    if cookies := "; ".join(pair for each in at("cookie") for pair in as_encoded_pairs(*each)):
        headers["Cookie"] = cookies
    if body is not None or (operation.body and operation.body.required):
        headers |= _add_body(request, operation.body or Body(), body)
    headers |= {
        each.name: one_line(as_text(each, value), f"params.{each.name}").strip() for each, value in at("header")
    }
    if headers:
        request["headers"] = headers
    if credential:
        request["credential"] = credential
        request["server"] = operation.server
    if operation.adapter:
        request["adapter"] = operation.adapter
        request["options"] = {parameter.name: value for parameter, value in at("adapter")}
    return request


def must_be_given(parameter: Parameter, has_credential: bool) -> bool:
    """Many documents list the token among the parameters too."""
    from_credential = has_credential and parameter.place != "path" and names_a_secret(parameter.name)
    return parameter.required and parameter.default is None and not from_credential


def _given(operation: Operation, params: Json, has_credential: bool) -> Iterator[tuple[Parameter, Json]]:
    if not isinstance(params, dict):
        raise _unfit(f"params: expected an object of names and values, found {show(params)}")
    if unknown := [key for key in params if key not in operation.parameters]:
        raise _unfit(f"params: unknown parameter {show(unknown[0])}{suggest(unknown[0], operation.parameters)}")
    for key, parameter in operation.parameters.items():
        value = parameter.default if params.get(key) is None else params[key]
        # An empty list would send nothing, and so ask for everything.
        if value in (None, []) and must_be_given(parameter, has_credential):
            raise _unfit(f"params.{key}: a value is required, found {show(value)}")
        if value is not None:
            yield parameter, value


def _filled_path(path: str, values: list[tuple[Parameter, Json]]) -> str:
    """A value cannot lead to another operation's address, as an empty id or `..` would."""
    texts = {}
    for parameter, value in values:
        texts[parameter.name] = text = as_text(parameter, value).removeprefix("/")
        if not {"", ".", ".."}.isdisjoint(text.split("/")):
            raise _unfit(f"params.{parameter.name}: {show(value)} cannot be part of a path")
    return PLACEHOLDER.sub(lambda found: texts[found[1]], path)


def _add_body(request: ApiRequest, body: Body, value: Json) -> dict[str, str]:
    """Returns the header that it needs."""
    media_type = body.media_type
    if body.encoding == "raw":
        if value is None or (isinstance(value, dict | list) and not is_file(value)):
            raise _unfit(f"body: expected text or a file, found {show(value)}")
        request["bodyType"], request["body"] = ("file", value) if is_file(value) else ("text", to_text(value))
    else:
        value = {} if value is None else value
        if isinstance(value, dict):
            value = body.defaults | value
        elif body.encoding != "json":
            raise _unfit(f"body: expected an object of names and values, found {show(value)}")
        request["bodyType"], request["body"] = body.encoding, _styled(body, value) if body.styles else value
    return {"Content-Type": media_type} if media_type else {}


def _styled(body: Body, fields: dict[str, Json]) -> dict[str, Json]:
    styled: dict[str, Json] = {}
    for name, value in fields.items():
        if name in body.styles and isinstance(value, dict | list) and not is_file(value):
            styled |= dict(as_pairs(name, value, body.styles[name], explode=False))
        else:
            styled[name] = value
    return styled


def _unfit(message: str) -> NodeError:
    return NodeError(ErrorType.TEMPLATE_ERROR, message)

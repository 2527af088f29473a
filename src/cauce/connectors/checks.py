"""Holds an `api` node's config against its operation, as far as that can be done before a run."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from cauce.connectors.model import Body, Operation, Schema
from cauce.connectors.request import must_be_given
from cauce.effects.files import is_file
from cauce.workflow.config import Location
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show

Suggest = Callable[[object, Collection[str]], str]

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_WORDS = {
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "string": "text",
    "array": "a list",
    "object": "an object",
}
_AS_TEXT = {
    "boolean": re.compile("true|false"),
    "integer": re.compile(r"[+-]?[0-9]+"),
    "number": re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?"),
}


class Finding(NamedTuple):
    location: Location
    message: str
    certain: bool = True
    """If not, it is only a warning: documents often leave things out."""


def check_call(
    operation: Operation, params: Json, body: Json, has_credential: bool, suggest: Suggest
) -> Iterator[Finding]:
    """`params` and `body` are as written, with their templates."""
    if not has_credential and not operation.server:
        yield Finding(("credential",), "the connector names no server, so it needs a credential with an address")
    elif not has_credential and operation.security:
        message = f"the operation asks for a credential of the type {' or '.join(operation.security)}"
        yield Finding(("credential",), message, certain=False)
    if operation.deprecated:
        yield Finding(("operation",), "the operation is deprecated", certain=False)
    if isinstance(params, dict):
        yield from _check_params(operation, params, has_credential, suggest)
    if operation.body:
        yield from _check_body(operation.body, body, suggest)
    elif body is not None:
        yield Finding(("body",), "the operation takes no body; this one is sent as JSON", certain=False)


def _check_params(
    operation: Operation, params: dict[str, Json], has_credential: bool, suggest: Suggest
) -> Iterator[Finding]:
    for key, value in params.items():
        if parameter := operation.parameters.get(key):
            yield from _Check(suggest, parameter.style != "json").value(value, parameter.schema, ("params", key))
        elif "{{" not in key:
            yield Finding(("params", key), f"unknown parameter {show(key)}{suggest(key, operation.parameters)}")
    if not _has_templated_key(params):
        for key, parameter in operation.parameters.items():
            if params.get(key) is None and must_be_given(parameter, has_credential):
                yield Finding(("params", key), f"the parameter {show(key)} is required")


def _check_body(body: Body, value: Json, suggest: Suggest) -> Iterator[Finding]:
    if value is None and not body.required:
        return
    if body.encoding == "raw":
        if value is None or (isinstance(value, dict | list) and not is_file(value)):
            yield Finding(("body",), f"expected a file, or {body.media_type or 'the content'} as text")
    elif value is None and "object" not in _types_of(body.schema):
        yield Finding(("body",), 'the key "body" is required')
    else:
        value = {} if value is None else value
        value = body.defaults | value if isinstance(value, dict) else value
        yield from _Check(suggest, body.encoding != "json").value(value, body.schema, ("body",))


class _Check(NamedTuple):
    suggest: Suggest
    sent_as_text: bool
    """In a URL or a form, 7 and "7" are the same, and so are a value and a list of it."""

    def value(self, value: Json, schema: Schema, location: Location) -> Iterator[Finding]:
        if value is None or not schema or _may_be_anything(value) or (self.sent_as_text and is_file(value)):
            return
        types = _types_of(schema)
        if not any(self._is_a(kind, value) for kind in types):
            if self.sent_as_text and "array" in types:
                yield from self.value(value, schema.get("items", {}), location)
            else:
                yield Finding(location, _wrong_type(types, value))
        elif isinstance(value, dict):
            yield from self._members(value, schema, location)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self.value(item, schema.get("items", {}), (*location, index))
        elif "enum" in schema and not _has_template(value) and value not in schema["enum"]:
            choices = [to_text(choice) for choice in schema["enum"]]
            if to_text(value) not in choices:
                yield Finding(location, f"unknown value {show(value)}{self.suggest(value, choices)}")

    def _members(self, fields: dict[str, Json], schema: Schema, location: Location) -> Iterator[Finding]:
        known, others = schema.get("properties", {}), schema.get("additionalProperties")
        for key, value in fields.items():
            if key in known or isinstance(others, dict):
                yield from self.value(value, known.get(key, others), (*location, key))
            elif "{{" not in key and (others is False or (known and others is None)):
                yield Finding((*location, key), f"unknown field {show(key)}{self.suggest(key, known)}", others is False)
        if not _has_templated_key(fields):
            missing = (key for key in schema.get("required", ()) if key not in fields)
            yield from (Finding((*location, key), f"the field {show(key)} is required") for key in missing)

    def _is_a(self, kind: str, value: Json) -> bool:
        found = _TYPES[type(value)]
        if kind == found or (kind, found) == ("number", "integer"):
            return True
        if (kind, found) == ("integer", "number"):
            return bool(value.is_integer())
        if not self.sent_as_text or {kind, found} & {"array", "object"}:
            return False
        return kind == "string" or _has_template(value) or bool(_AS_TEXT[kind].fullmatch(to_text(value)))


def _types_of(schema: Schema) -> list[str]:
    types = schema.get("type", list(_WORDS))
    return [types] if isinstance(types, str) else list(types)


def _wrong_type(types: list[str], value: Json) -> str:
    advice = "; put it in quotes" if "string" in types and not isinstance(value, dict | list) else ""
    return f"expected {' or '.join(_WORDS[kind] for kind in types)}, found {show(value)}{advice}"


def _has_template(value: Json) -> bool:
    return isinstance(value, str) and "{{" in value


def _may_be_anything(value: Json) -> bool:
    """One whole template keeps its value's type. With text around it, it is text."""
    return isinstance(value, str) and value.strip().startswith("{{") and value.strip().endswith("}}")


def _has_templated_key(fields: dict[str, Json]) -> bool:
    return any(map(_has_template, fields))

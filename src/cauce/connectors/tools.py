"""Describes an `api` node to a model. The arguments are the fields of its input that `params` and `body` read."""

import re
from collections.abc import Iterator, Mapping

from cauce.connectors.lookup import find_operation
from cauce.connectors.model import Operation, Schema
from cauce.connectors.request import must_be_given
from cauce.workflow.pins import Pins
from cauce.workflow.templates import TemplateSyntaxError, compile_template
from cauce.workflow.values import Json

_ALONE = re.compile(r"\s*\{\{\s*(?:_input\.)?(?P<name>[^\W\d]\w*)\s*(?P<default>\?\?[^{}]*)?\}\}\s*")
_DESCRIPTION_CHARACTERS = 1_000


def as_tool(config: Mapping[str, Json], pins: Pins) -> Json:
    """None if the config has a mistake, which its own check reports."""
    try:
        operation = find_operation(str(config.get("connector")), str(config.get("operation")), pins)
        found = [
            *_arguments(config.get("params"), _params_schema(operation, "credential" in config)),
            *_arguments(config.get("body"), operation.body.schema if operation.body else {}),
        ]
    except (ValueError, TemplateSyntaxError):
        return None
    fields: dict[str, Schema] = {}
    for name, schema, _ in found:
        fields[name] = fields.get(name) or schema
    required = list(dict.fromkeys(name for name, _, needed in found if needed))
    prose = "\n".join(filter(None, (operation.summary, operation.description))) or config["operation"]
    schema = {"type": "object", "properties": fields, "required": required}
    return {"description": prose[:_DESCRIPTION_CHARACTERS], "inputSchema": schema}


def _params_schema(operation: Operation, has_credential: bool) -> Schema:
    parameters = operation.parameters
    required = [key for key, parameter in parameters.items() if must_be_given(parameter, has_credential)]
    return {
        "type": "object",
        "properties": {key: each.schema for key, each in parameters.items()},
        "required": required,
    }


def _arguments(written: Json, schema: Schema) -> Iterator[tuple[str, Schema, bool]]:
    """Each with its schema, if it fills a place by itself, and whether it is required."""
    if isinstance(written, dict):
        for key, child in written.items():
            yield from _arguments(child, schema.get("properties", {}).get(key, {}))
    elif isinstance(written, list):
        for child in written:
            yield from _arguments(child, schema.get("items", {}))
    elif isinstance(written, str):
        alone, names = _ALONE.fullmatch(written), compile_template(written).references.names
        if alone and alone["name"] == "_input":
            yield from (
                (key, each, key in schema.get("required", ())) for key, each in schema.get("properties", {}).items()
            )
        elif alone and (alone["name"] in names or "_input." in written):
            yield alone["name"], schema, not alone["default"]
        else:
            yield from ((name, {}, True) for name in sorted(names))

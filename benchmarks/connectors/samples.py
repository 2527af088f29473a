"""Values that fit a connector's own schemas."""

from cauce.connectors.model import Operation, Schema
from cauce.workflow.values import Json

_FILE = {"filename": "a.txt", "contentType": "text/plain", "base64": "aGk="}
_SCALARS = {"integer": 2, "number": 2.5, "boolean": False}


def sample(schema: Schema, text: str = "a@example.com", only_required: bool = False) -> Json:
    kind = schema.get("type", "string")
    kind = kind if isinstance(kind, str) else kind[0]
    if "enum" in schema:
        return schema["enum"][0]
    if kind == "array":
        return [sample(schema.get("items", {}), text, only_required)]
    if kind == "object":
        fields = schema.get("properties", {})
        names = schema.get("required", ()) if only_required else fields
        return {name: sample(fields[name], text, only_required) for name in names}
    return _FILE if schema.get("format") == "binary" else _SCALARS.get(kind, text)


def sample_call(operation: Operation, only_required: bool = False) -> dict[str, Json]:
    """A node's `params` and `body`."""
    wanted = {key: each for key, each in operation.parameters.items() if each.required or not only_required}
    call = {"params": {key: sample(each.schema) for key, each in wanted.items()}}
    return call | ({"body": sample(operation.body.schema, only_required=only_required)} if operation.body else {})

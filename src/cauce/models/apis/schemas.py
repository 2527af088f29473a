"""Providers enforce only a part of JSON Schema, and refuse a schema that uses the rest."""

from cauce.workflow.values import Json

_KEPT = ("type", "description", "title", "enum", "const", "required", "$ref")
_SHAPES = ("type", "enum", "const", "$ref", "anyOf", "oneOf")


class _Open(Exception):
    pass


def closed(schema: Json) -> Json:
    """Its shape alone, with no room for further fields. None if that would forbid answers that it asks for."""
    try:
        return _closed(schema)
    except _Open:
        return None


def requires_all(schema: Json) -> bool:
    """Of a closed schema: no field is optional."""
    fields = schema.get("properties", {})
    inner = [*fields.values(), *schema.get("$defs", {}).values(), *schema.get("definitions", {}).values()]
    inner += [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())]
    return fields.keys() == set(schema.get("required", ())) and all(map(requires_all, inner))


def _closed(schema: Json) -> Json:
    if not isinstance(schema, dict) or not any(key in schema for key in _SHAPES):
        raise _Open
    if any(key in schema for key in ("allOf", "prefixItems", "patternProperties")):
        raise _Open
    result = {key: schema[key] for key in (("$ref",) if "$ref" in schema else _KEPT) if key in schema}
    for key in ("$defs", "definitions"):
        if key in schema:
            result[key] = {name: _closed(each) for name, each in schema[key].items()}
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        result["anyOf"] = list(map(_closed, choices))
    types = types if isinstance(types := schema.get("type"), list) else [types]
    if "object" in types:
        fields = schema.get("properties")
        if not fields or schema.get("additionalProperties") or not fields.keys() >= set(schema.get("required", ())):
            raise _Open
        result |= {"properties": {name: _closed(each) for name, each in fields.items()}, "additionalProperties": False}
    if "array" in types:
        result["items"] = _closed(schema.get("items"))
    return result

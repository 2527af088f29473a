"""JSON Schemas made from the config models: for text editors, for the console and for the reference."""

from collections.abc import Iterator, Mapping
from inspect import cleandoc
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from cauce.workflow.config import NodeConfig
from cauce.workflow.definition.outline import NodeOutline, Outline
from cauce.workflow.definition.problems import keys_of
from cauce.workflow.module import Module
from cauce.workflow.registry import installed_modules
from cauce.workflow.trigger import TriggerConfig, trigger_types
from cauce.workflow.values import Json

_FOR_A_FETCH = ("timeout", "retries")


def definition_schema(modules: Mapping[str, Module[Any]] | None = None) -> dict[str, Json]:
    """It describes the usual spellings. Deploying also takes others, such as "3" for 3, and checks much more."""
    configs = {kind: model_schema(module.config) for kind, module in _sorted(modules)}
    node = model_schema(NodeOutline)
    node["properties"]["type"]["enum"] = list(configs)
    node["allOf"] = [
        {
            "if": {"properties": {"type": {"const": kind}}, "required": ["type"]},
            "then": {"properties": {"config": config}, "required": ["config"] if config.get("required") else []},
        }
        for kind, config in configs.items()
    ]
    schema = model_schema(Outline)
    schema["properties"]["modules"]["additionalProperties"] = node
    schema["properties"]["triggers"]["additionalProperties"] = {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": list(trigger_types())}},
        "allOf": [
            {"if": {"properties": {"type": {"const": kind}}, "required": ["type"]}, "then": model_schema(type.config)}
            for kind, type in trigger_types().items()
        ],
    }
    return {"$schema": _Plain.schema_dialect, **schema}


def module_catalog(modules: Mapping[str, Module[Any]] | None = None) -> list[dict[str, Json]]:
    """What an editor needs to offer each type.

    In `config`, the keys that every node takes come last and have `x-cauce-common`. `outputs` are the keys that
    name next nodes, where `routes[].nextModule` stands for one output for each item of `routes`, and
    `tools.*.nextModule` for each member of `tools`.
    """
    return [_describe(kind, module) for kind, module in _sorted(modules)]


def trigger_catalog() -> list[dict[str, Json]]:
    """As `module_catalog`. A key that holds a node's config has `x-cauce-node`, and only the keys of a fetch."""
    return [_describe_trigger(kind, type.config) for kind, type in trigger_types().items()]


def model_schema(model: type[BaseModel]) -> dict[str, Json]:
    """With nested models written in place."""
    schema = model.model_json_schema(schema_generator=_Plain)
    definitions = schema.pop("$defs", {})
    inlined: dict[str, Json] = _inline(schema, definitions, ())
    return inlined


class _Plain(GenerateJsonSchema):
    """Without the titles that repeat keys, nor the nulls that only mean "absent"."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if key != "default" or value not in (None, [])}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}


def _inline(schema: Json, definitions: Mapping[str, Json], within: tuple[str, ...]) -> Json:
    if isinstance(schema, list):
        return [_inline(item, definitions, within) for item in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {key: _inline(value, definitions, within) for key, value in schema.items() if key != "$ref"}
    name = str(schema.get("$ref", "")).removeprefix("#/$defs/")
    # A model that contains itself is left open from there on.
    if name not in definitions or name in within:
        return rest
    return _inline(definitions[name], definitions, (*within, name)) | rest


def _sorted(modules: Mapping[str, Module[Any]] | None) -> list[tuple[str, Module[Any]]]:
    return sorted((installed_modules() if modules is None else modules).items())


def _describe(kind: str, module: Module[Any]) -> dict[str, Json]:
    config = model_schema(module.config)
    own = config["properties"]
    common = {key: own.pop(key) | {"x-cauce-common": True} for key in keys_of(NodeConfig)}
    return {
        "type": kind,
        "category": module.category,
        "description": cleandoc(module.config.__doc__ or ""),
        "defaultRetries": module.default_retries,
        "outputs": [*(["nextModule"] if module.offers_next else []), *_outputs(config, ""), "errorPath"],
        "config": config | {"properties": own | common},
    }


def _describe_trigger(kind: str, model: type[TriggerConfig]) -> dict[str, Json]:
    config = model_schema(model)
    own = config["properties"]
    for field in own.values():
        if "errorPath" in (inner := field.get("properties", {})):
            kept = {key: about for key, about in inner.items() if key not in keys_of(NodeConfig) or key in _FOR_A_FETCH}
            field |= {
                "properties": dict(sorted(kept.items(), key=lambda it: it[0] in _FOR_A_FETCH)),
                "x-cauce-node": True,
            }
    common = {key: own.pop(key) | {"x-cauce-common": True} for key in keys_of(TriggerConfig)}
    return {"type": kind, "description": cleandoc(model.__doc__ or ""), "config": config | {"properties": own | common}}


def _outputs(schema: Json, path: str) -> Iterator[str]:
    if schema.get("x-cauce") == "targets":
        yield path
    for key, child in schema.get("properties", {}).items():
        yield from _outputs(child, f"{path}.{key}" if path else key)
    if isinstance(schema.get("additionalProperties"), dict):
        yield from _outputs(schema["additionalProperties"], f"{path}.*")
    if isinstance(schema.get("items"), dict):
        yield from _outputs(schema["items"], f"{path}[]")

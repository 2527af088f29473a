"""Where a definition names credentials, as its schemas tell, so that plug-ins and defaults are found too."""

from collections.abc import Iterator
from functools import cache

from pydantic import BaseModel

from cauce.workflow.definition.options import WorkflowOptions
from cauce.workflow.definition.schema import model_schema
from cauce.workflow.registry import installed_modules
from cauce.workflow.trigger import trigger_types
from cauce.workflow.values import Json


def credential_uses(document: Json) -> Iterator[tuple[str, str | None]]:
    """Each credential of a deployed definition, with the node that names it, or None for the workflow's own keys."""
    yield from ((name, None) for name in _named(_schema(WorkflowOptions), document))
    for trigger in (document.get("triggers") or {}).values():
        if kind := trigger_types().get(str(trigger["type"]).strip().lower()):
            config: type[BaseModel] = kind.config
            yield from ((name, None) for name in _named(_schema(config), trigger))
    for node_id, node in document["modules"].items():
        if module := installed_modules().get(str(node["type"]).strip().lower()):
            model: type[BaseModel] = module.config
            yield from ((name, node_id) for name in _named(_schema(model), node.get("config") or {}))


@cache
def _schema(model: type[BaseModel]) -> Json:
    return model_schema(model)


def _named(schema: Json, value: Json) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    value = schema.get("default") if value is None else value
    if schema.get("x-cauce") == "credential" and value not in (None, ""):
        yield str(value).strip()
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _named(option, value)
    if isinstance(value, list):
        for item in value:
            yield from _named(schema.get("items"), item)
    elif isinstance(value, dict):
        fields = schema.get("properties", {})
        for key in fields | value:
            yield from _named(fields.get(key, schema.get("additionalProperties")), value.get(key))

"""Short ways to write an OpenAPI document, and to use one operation of it."""

import json

from cauce.connectors.openapi.importing import import_document
from cauce.workflow.definition.compile import compile_workflow
from cauce.workflow.templates import StaticContext
from tests.support.definitions import LIMITS, alone, node

SERVER = "https://shop.example/v1"
TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def openapi(paths, **top):
    return {"openapi": "3.0.3", "info": {"title": "Shop"}, "servers": [{"url": SERVER}], "paths": paths} | top


def param(name, place="query", schema=TEXT, **more):
    return {"name": name, "in": place, "schema": schema} | more


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def content(schema, media_type="application/json", **more):
    return {"content": {media_type: {"schema": schema} | more}}


def imported(document):
    return import_document(document if isinstance(document, bytes) else json.dumps(document).encode(), LIMITS)


def operation(*parameters, path="/orders", method="post", top=None, **fields):
    document = openapi({path: {method: {"operationId": "op", "parameters": parameters} | fields}}, **(top or {}))
    return imported(document).connector.operations["op"]


def calling(operation, **config):
    """A workflow whose node `n` calls it."""
    document = alone(node("api", connector="shop", operation="op", **config))
    return compile_workflow(document, LIMITS, connectors={"shop": {"op": operation}})


def request_for(operation, data=None, **config):
    built = calling(operation, **config).nodes["n"]
    return built.module.run(data, built.config, StaticContext(input=data))["_action"].request

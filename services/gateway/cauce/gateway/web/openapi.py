"""The OpenAPI document, derived from the operations."""

import re
from functools import cache
from importlib.metadata import version
from types import NoneType

import msgspec
from msgspec import UNSET, Struct, UnsetType

from cauce.credentials.registry import credential_types, schema_of
from cauce.gateway.operations import OPERATIONS
from cauce.gateway.operations.operation import Body, Download, Operation
from cauce.gateway.problems import FieldError
from cauce.workflow.values import Json, dumps

PREFIX = "/api/v1"

_COMPONENTS = "#/components/schemas/"
_DEFINITION = {"schema": {"type": "object", "description": f"A definition; {PREFIX}/schema describes it."}}
_DOCUMENT = {"schema": {"type": "object", "description": "An OpenAPI 3 or Swagger 2 document."}}
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_PRECONDITIONS = [
    {"name": "If-Match", "in": "header", "schema": {"type": "string"}, "description": 'The current version: "3".'},
    {"name": "If-None-Match", "in": "header", "schema": {"const": "*"}, "description": "Only if there is none."},
]


class Problem(Struct):
    """An RFC 9457 problem."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[FieldError] | UnsetType = UNSET


@cache
def openapi_json() -> bytes:
    operations = [operation for operation in OPERATIONS if operation.routes]
    types = [Problem, *(NoneType if each.response is Download else each.response for each in operations)]
    (_, *answers), components = msgspec.json.schema_components(types, ref_template=_COMPONENTS + "{name}")
    paths: dict[str, dict[str, Json]] = {}
    for operation, answer in zip(operations, answers, strict=True):
        for position, (method, path) in enumerate(map(str.split, operation.routes)):
            paths.setdefault(PREFIX + path, {})[method.lower()] = {
                "operationId": operation.handler.__name__ + ("_version" if position else ""),
                "summary": operation.handler.__doc__,
                "security": [{"token": [operation.scope] if operation.scope else []}],
                **_request(operation, method, path),
                "responses": _responses(operation, answer),
            }
    return dumps(
        {
            "openapi": "3.1.0",
            "info": {"title": "Cauce", "version": version("cauce")},
            "paths": paths,
            "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        }
    )


def request_schema(operation: Operation) -> Json:
    # Requests are flat but for enumerations, so each field's schema can stand where the field is used.
    schemas = msgspec.json.schema_components([operation.request], ref_template="{name}")[1]
    return _inline(schemas[operation.request.__name__], schemas)


def _request(operation: Operation, method: str, path: str) -> dict[str, Json]:
    schema = request_schema(operation)
    fields = schema["properties"]
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": fields.pop(name)}
        for name in re.findall(r"{(\w+)}", path)
    ]
    if operation.body is Body.BYTES:
        parameters += [{"name": name, "in": "query", "schema": each} for name, each in fields.items()]
        return {"parameters": parameters, "requestBody": {"required": False, "content": _BYTES}}
    if method not in ("POST", "PUT"):
        return {"parameters": parameters + [{"name": n, "in": "query", "schema": s} for n, s in fields.items()]}
    required = [name for name in schema["required"] if name in fields]
    content: Json
    if operation.body is Body.DEFINITION:
        parameters += _PRECONDITIONS if method == "PUT" else []
        content = {"application/json": _DEFINITION, "application/yaml": _DEFINITION}
    elif operation.body is Body.DOCUMENT:
        content = {"application/json": _DOCUMENT, "application/yaml": _DOCUMENT}
    elif operation.body is Body.CREDENTIAL:
        parameters += _PRECONDITIONS
        content = {"application/json": {"schema": {"anyOf": list(map(schema_of, credential_types().values()))}}}
    else:
        content = {"application/json": {"schema": schema | {"required": required}}}
    needed = bool(required) or operation.body in (Body.DEFINITION, Body.DOCUMENT)
    return {"parameters": parameters, "requestBody": {"required": needed, "content": content}}


def _inline(schema: Json, named: dict[str, Json]) -> Json:
    if isinstance(schema, list):
        return [_inline(member, named) for member in schema]
    if not isinstance(schema, dict):
        return schema
    return named[schema["$ref"]] if "$ref" in schema else {key: _inline(each, named) for key, each in schema.items()}


def _responses(operation: Operation, answer: Json) -> dict[str, Json]:
    problem = {"application/problem+json": {"schema": {"$ref": _COMPONENTS + "Problem"}}}
    refused = {"default": {"description": "Refused", "content": problem}}
    if operation.response is Download:
        any_type: Json = {"content": {"*/*": {}}}
        return {
            "200": {"description": "The file", **any_type},
            "206": {"description": "A range", **any_type},
            **refused,
        }
    if operation.response is NoneType:
        return {"204": {"description": "Done"}, **refused}
    return {"200": {"description": "Done", "content": {"application/json": {"schema": answer}}}, **refused}

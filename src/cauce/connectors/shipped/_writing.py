"""Short ways to write a connector. Among parameters and fields, a name that ends in `!` is required."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from cauce.connectors.hooks import Adapter, Renderer, name_of
from cauce.connectors.model import Body, Connector, Errors, Heading, Operation, Parameter, Place, Schema
from cauce.workflow.values import Json

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


def anything(description: str = "", **keywords: Json) -> Schema:
    return keywords | ({"description": description} if description else {})


def text(description: str = "") -> Schema:
    return anything(description, type="string")


def integer(description: str = "") -> Schema:
    return anything(description, type="integer")


def flag(description: str = "") -> Schema:
    return anything(description, type="boolean")


def file(description: str = "") -> Schema:
    return anything(description, format="binary")


def choice(choices: str, description: str = "") -> Schema:
    return anything(description, type="string", enum=choices.split())


def listing(items: Schema, description: str = "") -> Schema:
    return anything(description, type="array", items=items)


def record(fields: Mapping[str, Schema] | None = None, description: str = "", *, closed: bool = False) -> Schema:
    schema = anything(description, type="object")
    if fields:
        schema["properties"] = {name.rstrip("!"): each for name, each in fields.items()}
        schema["required"] = [name[:-1] for name in fields if name.endswith("!")]
    return schema | ({"additionalProperties": False} if closed else {})


def parameter(schema: Schema, place: Place = "query", escape: Renderer | None = None, **settings: Any) -> Parameter:
    """For one that needs more than a schema."""
    return Parameter("", place, escape=name_of(escape) if escape else "", schema=schema, **settings)


def body(fields: Mapping[str, Schema], escapes: Mapping[str, Renderer] | None = None, **settings: Any) -> Body:
    names = {key: name_of(escape) for key, escape in (escapes or {}).items()}
    schema = record(fields, closed=settings.pop("closed", False))
    return Body(required=True, escapes=names, schema=schema, **settings)


def by_cursor(items: str, name: str, cursor: str, within: str = "query") -> dict[str, Json]:
    return {"items": f"{{{{_page.body.{items}}}}}", within: {name: f"{{{{_page.body.{cursor}}}}}"}, "pastEmpty": True}


def polling(key: str, request: Json, **more: str) -> dict[str, Json]:
    return {"every": "1m", "request": request, "key": key, **more}


@dataclass
class Api:
    heading: Heading
    server: str
    errors: Errors
    common: Mapping[str, Parameter] = field(default_factory=dict)
    accept: str = ""
    operations: dict[str, Operation] = field(default_factory=dict)

    def add(
        self,
        id: str,
        route: str,
        summary: str,
        params: Mapping[str, Schema | Parameter] | None = None,
        body: Body | None = None,
        answer: Json = None,
        adapter: Adapter | None = None,
        **settings: Any,
    ) -> None:
        """`route` is such as `GET /files/{id}`, and `answer` an example of the output."""
        method, path = route.split()
        parameters = {}
        for key, given in {**(params or {}), **self.common}.items():
            name, each = key.rstrip("!"), given if isinstance(given, Parameter) else parameter(given)
            place = "path" if f"{{{name}}}" in path else each.place
            parameters[name] = replace(each, name=name, place=place, required=key.endswith("!") or place == "path")
        self.operations[id] = Operation(
            method,
            self.server,
            path,
            summary,
            parameters=parameters,
            body=body,
            accept=self.accept,
            answer=_schema_like(answer),
            security=tuple(dict.fromkeys(each["type"] for each in self.heading.credentials)),
            errors=self.errors,
            adapter=name_of(adapter) if adapter else "",
            **settings,
        )

    def connector(self) -> Connector:
        return Connector(self.heading, self.operations)


def consent(authorize_url: str, token_url: str, scope: str = "", **fields: str) -> dict[str, Json]:
    urls = {"authorizeUrl": authorize_url, "tokenUrl": token_url}
    return {"type": "oauth2", "grant": "authorization_code", **urls, **({"scope": scope} if scope else {}), **fields}


def _schema_like(example: Json) -> Schema:
    if example is None:
        return {}
    schema: Schema = {"type": _TYPES[type(example)]}
    if example and isinstance(example, dict):
        schema["properties"] = {name: _schema_like(value) for name, value in example.items()}
    elif example and isinstance(example, list):
        schema["items"] = _schema_like(example[0])
    return schema

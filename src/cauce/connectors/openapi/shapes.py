"""One level of a schema, with its references followed and its `allOf`, `anyOf` and `oneOf` merged.

A shape allows at least what its schema does, so a value that the schema allows is never refused.
"""

from dataclasses import dataclass, field

from cauce.connectors.openapi.document import Document, list_of, object_of, text_of
from cauce.workflow.values import Json

TYPES = ("object", "array", "string", "integer", "number", "boolean")

_ANY = frozenset(TYPES)
_SCALARS = _ANY - {"object", "array"}
_MAX_NESTING = 40
_ALLOWS_OTHER_FIELDS = ("patternProperties", "discriminator", "if", "dependentSchemas", "dependencies")


@dataclass(slots=True)
class Shape:
    types: frozenset[str] = _ANY
    enum: list[Json] | None = None
    properties: dict[str, Json] = field(default_factory=dict)
    """These, `items` and `others` are schemas that have yet to be read."""
    required: tuple[str, ...] = ()
    items: Json = None
    others: Json = None
    """As `additionalProperties`, or None if nothing is said of them."""
    format: str = ""
    description: str = ""
    default: Json = None
    read_only: bool = False
    write_only: bool = False


_UNKNOWN = Shape(others=True)


class Shapes:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._known: dict[int, tuple[Json, Shape]] = {}
        """By the schema's id. Holding the schema keeps that id from being reused."""

    def of(self, schema: Json, nesting: int = 0) -> Shape:
        if not isinstance(schema, dict) or nesting > _MAX_NESTING:
            return _UNKNOWN
        if id(schema) not in self._known:
            self._known[id(schema)] = schema, _UNKNOWN  # This is what a schema that includes itself finds.
            self._known[id(schema)] = schema, self._read(schema, nesting + 1)
        return self._known[id(schema)][1]

    def _read(self, schema: dict[str, Json], nesting: int) -> Shape:
        parts = [_own_shape(schema)]
        if isinstance(reference := schema.get("$ref"), str):
            parts.append(self.of(self._document.target(reference), nesting))
            if len(schema) == 1:
                return parts[1]
        parts += [self.of(each, nesting) for each in list_of(schema.get("allOf"))]
        for key in ("anyOf", "oneOf"):
            if choices := list_of(schema.get(key)):
                parts.append(_any_of([self.of(each, nesting) for each in choices]))
        return parts[0] if len(parts) == 1 else _all_of(parts)


def _own_shape(schema: dict[str, Json]) -> Shape:
    named = [text_of(name) for name in list_of(schema.get("type")) or [schema.get("type")]]
    types = _ANY.intersection(named) if _ANY.issuperset(set(named) - {"null"}) else _ANY
    others = schema.get("additionalProperties")
    has_items = isinstance(schema.get("items"), dict) and "prefixItems" not in schema
    return Shape(
        types=types | {"integer"} if "number" in types else types,
        enum=[schema["const"]] if "const" in schema else list_of(schema.get("enum")) or None,
        properties=object_of(schema.get("properties")),
        required=tuple(name for name in list_of(schema.get("required")) if isinstance(name, str)),
        items=schema["items"] if has_items else None,
        others=True if others == {} or any(key in schema for key in _ALLOWS_OTHER_FIELDS) else others,
        format="binary" if "file" in named else text_of(schema.get("format"))[:40],
        description=text_of(schema.get("description")),
        default=schema.get("default"),
        read_only=schema.get("readOnly") is True,
        write_only=schema.get("writeOnly") is True,
    )


def _all_of(parts: list[Shape]) -> Shape:
    said = [part.others for part in parts if part.others is not None]
    return Shape(
        types=_ANY.intersection(*(part.types for part in parts)) or _ANY,
        enum=next((part.enum for part in parts if part.enum), None),
        properties=_merged_properties(parts, "allOf"),
        required=tuple(dict.fromkeys(name for part in parts for name in part.required)),
        items=_joined([part.items for part in parts if part.items is not None], "allOf"),
        others=True if True in said else next(iter(said), None),
        format=next((part.format for part in parts if part.format), ""),
        description=next((part.description for part in parts if part.description), ""),
        default=next((part.default for part in parts if part.default is not None), None),
        read_only=any(part.read_only for part in parts),
        write_only=any(part.write_only for part in parts),
    )


def _any_of(choices: list[Shape]) -> Shape:
    objects = [each for each in choices if "object" in each.types]
    scalars = [each for each in choices if each.types & _SCALARS]
    items = [each.items for each in choices if "array" in each.types]
    is_open = any(each.others or not (each.properties or each.required) for each in objects)
    is_closed = bool(objects) and all(each.others is False for each in objects)
    always_required = set(objects[0].required).intersection(*(each.required for each in objects)) if objects else ()
    return Shape(
        types=frozenset().union(*(each.types for each in choices)),
        enum=[value for each in scalars for value in each.enum or ()] if all(each.enum for each in scalars) else None,
        properties=_merged_properties(objects, "anyOf"),
        required=tuple(sorted(always_required)),
        items=None if None in items else _joined(items, "anyOf"),
        others=False if is_closed else is_open or None,
        description=next((each.description for each in choices if each.description), ""),
    )


def _merged_properties(parts: list[Shape], keyword: str) -> dict[str, Json]:
    by_name: dict[str, list[Json]] = {}
    for part in parts:
        for name, schema in part.properties.items():
            by_name.setdefault(name, []).append(schema)
    return {name: _joined(schemas, keyword) for name, schemas in by_name.items()}


def _joined(schemas: list[Json], keyword: str) -> Json:
    return {keyword: schemas} if len(schemas) > 1 else next(iter(schemas), None)

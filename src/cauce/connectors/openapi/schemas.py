"""Writes a schema out within a budget, level by level, so that what is cut is what lies deepest."""

from collections import deque
from typing import NamedTuple

from cauce.connectors.model import Schema
from cauce.connectors.openapi.document import prose_of
from cauce.connectors.openapi.shapes import TYPES, Shape, Shapes
from cauce.workflow.values import Json, dumps

_MAX_ENUM_BYTES = 4_000
_MAX_NAME_CHARS = 200
_DESCRIPTION_CHARS = 240


class Purpose(NamedTuple):
    is_sent: bool
    max_fields: int
    max_depth: int
    described_depth: int


FOR_PARAMETER = Purpose(is_sent=True, max_fields=50, max_depth=3, described_depth=-1)
FOR_BODY = Purpose(is_sent=True, max_fields=400, max_depth=6, described_depth=1)
FOR_ANSWER = Purpose(is_sent=False, max_fields=250, max_depth=4, described_depth=-1)


class Schemas:
    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        self._written: dict[tuple[int, Purpose], Schema] = {}

    def write(self, source: Json, purpose: Purpose) -> Schema:
        """The result is shared, and must not be changed."""
        shape = self.shapes.of(source)
        if (key := (id(shape), purpose)) not in self._written:
            self._written[key] = self._write(shape, purpose)
        return self._written[key]

    def _write(self, root: Shape, purpose: Purpose) -> Schema:
        written = _outline(root, purpose, 0)
        pending, left = deque([(root, written, 1)]), purpose.max_fields
        while pending and left > 0:
            shape, schema, depth = pending.popleft()
            if depth > purpose.max_depth or (depth > 1 and len(shape.properties) > left):
                continue
            for keyword, name, child in self._children(shape, schema, purpose):
                outline = _outline(child, purpose, depth)
                (schema.setdefault(keyword, {}) if name else schema)[name or keyword] = outline
                pending.append((child, outline, depth + 1))
                left -= 1
        return written

    def _children(self, shape: Shape, schema: Schema, purpose: Purpose) -> list[tuple[str, str, Shape]]:
        """Also writes what `schema` says of them together."""
        children = [] if shape.items is None else [("items", "", self.shapes.of(shape.items))]
        names = [name for name in shape.properties if 0 < len(name) <= _MAX_NAME_CHARS][: purpose.max_fields]
        fields = {name: self.shapes.of(shape.properties[name]) for name in names}
        children += [
            ("properties", name, each) for name, each in fields.items() if purpose.is_sent or not each.write_only
        ]
        if not purpose.is_sent:
            return children
        if required := [name for name in shape.required if name in fields and not fields[name].read_only]:
            schema["required"] = required
        if len(fields) < len(shape.properties):
            schema["additionalProperties"] = True
        elif isinstance(shape.others, dict):
            children.append(("additionalProperties", "", self.shapes.of(shape.others)))
        elif isinstance(shape.others, bool) and fields:
            schema["additionalProperties"] = shape.others
        return children


def _outline(shape: Shape, purpose: Purpose, depth: int) -> Schema:
    schema: Schema = {}
    if 0 < len(shape.types) < len(TYPES):
        types = [name for name in TYPES if name in shape.types and (name != "integer" or "number" not in shape.types)]
        schema["type"] = types if len(types) > 1 else types[0]
    if purpose.is_sent and shape.format:
        schema["format"] = shape.format
    if purpose.is_sent and shape.enum and len(shape.enum) < _MAX_ENUM_BYTES:
        choices = list({dumps(each): each for each in shape.enum if type(each) in (str, int, float, bool)}.values())
        if choices and len(dumps(choices)) <= _MAX_ENUM_BYTES:
            schema["enum"] = choices
    if depth <= purpose.described_depth and shape.description:
        schema["description"] = prose_of(shape.description, _DESCRIPTION_CHARS)
    return schema

"""A JSON Schema, reduced to what one control can be drawn from. The validator still sees the whole of it."""

from cauce.workflow.templates import to_text
from cauce.workflow.values import Json

Schema = dict[str, Json]

TITLES = "x-titles"
"""Added here: the title of each member of `enum` that has one, by its text."""

_MOST_STEPS = 10_000
_DEEPEST = 8


class Flattener:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._steps = 0

    def flat(self, schema: Json, depth: int = 0) -> Schema:
        """With references followed, `allOf` merged, and a union with null or of constants made plain."""
        self._steps += 1
        if not isinstance(schema, dict) or depth > _DEEPEST or self._steps > _MOST_STEPS:
            return {}
        parts = [self._target(schema.get("$ref")), *_listed(schema.get("allOf"))]
        flat: Schema = {}
        for part in (*(self.flat(each, depth + 1) for each in parts if each), self._union(schema, depth), schema):
            flat = _merged(flat, part)
        return flat

    def _union(self, schema: Schema, depth: int) -> Schema:
        members = (self.flat(each, depth + 1) for each in _listed(schema.get("anyOf") or schema.get("oneOf")))
        branches = [each for each in members if each.get("type") != "null"]
        if branches and all("const" in each for each in branches):
            titles = {to_text(each["const"]): each["title"] for each in branches if "title" in each}
            return {"enum": [each["const"] for each in branches], TITLES: titles}
        return branches[0] if len(branches) == 1 or (branches and "type" in branches[0]) else {}

    def _target(self, reference: Json) -> Json:
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            return None
        target: Json = self._root
        for part in reference.split("/")[1:]:
            target = target.get(part.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
        return target


def type_of(schema: Schema) -> str:
    types = schema.get("type", "object" if "properties" in schema else "string")
    return str(types if isinstance(types, str) else next((each for each in types if each != "null"), "string"))


def _merged(earlier: Schema, later: Schema) -> Schema:
    merged = earlier | later
    if "properties" in earlier and "properties" in later:
        first, second = earlier["properties"], later["properties"]
        merged["properties"] = (
            first | second | {key: {"allOf": [first[key], second[key]]} for key in first.keys() & second}
        )
    if "required" in earlier:
        merged["required"] = [*_listed(earlier["required"]), *_listed(later.get("required"))]
    return merged


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []

"""An upper bound on the work that a JSON Schema does for each byte of an input, where one is plain to see."""

from urllib.parse import unquote

from cauce.workflow.confined.searching import compile_pattern
from cauce.workflow.values import Json, dumps

_MAX_BYTES = 64 * 1024
_MAX_EXPANDED = 10_000
"""The size of the schema with its references written out. It bounds the time to compile it, and to weigh it."""
_MAX_DEPTH = 40
_MAX_PATTERN_CHARS = 500
_MAX_PATTERN_BYTES = 32 * 1024
_PATTERN_SIZE = 100

_APPLIED = frozenset({
    "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains",
    "additionalProperties", "propertyNames", "contentSchema",
})  # fmt: skip
_APPLIED_BY_NAME = frozenset({"patternProperties", "dependentSchemas", "dependencies"})
_IGNORED = frozenset(
    {"$schema", "$id", "$comment", "$defs", "definitions", "title", "description", "default", "examples"}
)
_SLOW = {"format": 20, "uniqueItems": 100, "multipleOf": 200}


class _Unbounded(Exception):
    pass


def weight_of(schema: Json, text: bytes) -> int | None:
    """None if it is large or recursive, or refers in any way but by a pointer from its root."""
    moves_base = text.count(b'"$id"') > (isinstance(schema, dict) and "$id" in schema) or b"draft-04" in text
    if len(text) > _MAX_BYTES or (moves_base and b'"$ref"' in text):
        return None
    try:
        return _Scales(schema).weigh(schema, 0)
    except _Unbounded:
        return None


class _Scales:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._expanded = 0

    def weigh(self, schema: Json, depth: int) -> int:
        if depth > _MAX_DEPTH:
            raise _Unbounded
        if isinstance(schema, list):
            return self._count(1) + sum(self.weigh(each, depth + 1) for each in schema)
        keywords = schema.items() if isinstance(schema, dict) else ()
        return self._count(1) + sum(self._keyword(key, value, depth + 1) for key, value in keywords)

    def _keyword(self, key: str, value: Json, depth: int) -> int:
        self._count(1)
        if key in _IGNORED:
            return 0
        if key in _APPLIED:
            return self.weigh(value, depth)
        if key == "$ref":
            return self.weigh(self._target(value), depth)
        if key == "pattern":
            return self._pattern(value)
        if key.startswith(("$", "unevaluated")):
            raise _Unbounded
        if key == "properties" and isinstance(value, dict):
            # Each byte of an input is under one property at most.
            return len(value) // 4 + max((self.weigh(each, depth) for each in value.values()), default=0)
        if key in _APPLIED_BY_NAME and isinstance(value, dict):
            names = sum(map(self._pattern, value)) if key == "patternProperties" else len(value)
            return names + self.weigh(list(value.values()), depth)
        return _SLOW.get(key, 1) + self._count(len(dumps(value)) // 4)

    def _target(self, reference: Json) -> Json:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            raise _Unbounded
        target = self._root
        for part in unquote(reference).split("/")[1:]:
            if not isinstance(target, dict) or (key := part.replace("~1", "/").replace("~0", "~")) not in target:
                raise _Unbounded
            target = target[key]
        return target

    def _pattern(self, source: Json) -> int:
        """The validator has another engine than RE2, but of the same kind, and with programs of about that size."""
        if not isinstance(source, str) or len(source) > _MAX_PATTERN_CHARS:
            raise _Unbounded
        if isinstance(pattern := compile_pattern(source, _MAX_PATTERN_BYTES), str):
            raise _Unbounded
        self._count(_PATTERN_SIZE)
        return self._count(pattern.programsize)

    def _count(self, size: int) -> int:
        self._expanded += size
        if self._expanded > _MAX_EXPANDED:
            raise _Unbounded
        return size

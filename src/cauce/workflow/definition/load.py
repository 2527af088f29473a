"""Reads a definition from JSON or YAML."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from cauce.workflow.config import Location
from cauce.workflow.definition.folders import YAML_SUFFIXES
from cauce.workflow.definition.problems import (
    MAX_LISTED,
    DefinitionError,
    DuplicateKeys,
    Problem,
    refusal,
    too_complex,
    too_deep,
)
from cauce.workflow.effort import TooComplex, budgeted_reading, spend_reading
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, encode_payload
from cauce.workflow.wording import show


def load_file(path: Path, limits: Limits) -> Json:
    """A `.yaml` or `.yml` file is YAML, and any other JSON. Raises DefinitionError, also if it cannot be read."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.max_definition_bytes + 1)
    except OSError as error:
        raise refusal(f"cannot read the file: {error.strerror}") from None
    return load_document(data, limits, yaml=path.suffix.lower() in YAML_SUFFIXES)


def load_document(data: bytes, limits: Limits, *, yaml: bool) -> Json:
    _check_size(len(data), limits)
    if not data.strip():
        raise refusal("the document is empty")
    try:
        with budgeted_reading(limits):
            document, duplicates = _parse_yaml(data, limits) if yaml else _parse_json(data, limits)
    except TooComplex as error:
        raise too_complex(error) from None
    check_limits(document, limits)
    if duplicates:
        raise DuplicateKeys([Problem.at(at, f"duplicate key {show(at[-1])}") for at in duplicates], document)
    return document


def check_limits(document: Json, limits: Limits) -> None:
    try:
        _check_size(len(encode_payload(document, limits)), limits)
    except NodeError as error:
        raise refusal(error.message) from None


def spend_on_values(document: Json) -> None:
    """In advance, since pydantic goes through a whole list in one call."""
    level = [document]
    while level:
        spend_reading(sum(len(each) + (10 if type(each) is dict else 1) for each in level))
        children = (child for each in level for child in (each.values() if type(each) is dict else each))
        level = [child for child in children if type(child) is dict or type(child) is list]


def _check_size(size_bytes: int, limits: Limits) -> None:
    if size_bytes > limits.max_definition_bytes:
        raise refusal(f"the definition's size in bytes exceeds {limits.describe('max_definition_bytes')}")


def _parse_yaml(data: bytes, limits: Limits) -> tuple[Json, list[Location]]:
    from cauce.workflow.definition.yaml_document import parse_yaml

    return parse_yaml(data, limits)


def _parse_json(data: bytes, limits: Limits) -> tuple[Json, list[Location]]:
    # By the object's id. Holding the object keeps that id from being reused.
    repeated: dict[int, tuple[Json, list[str]]] = {}

    def build_object(pairs: list[tuple[str, Json]]) -> Json:
        built = dict(pairs)
        if len(built) < len(pairs):
            repeated[id(built)] = built, [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        return built

    def locate(value: Json, location: Location) -> Iterator[Location]:
        spend_reading(4 + len(location) // 16)
        if id(value) in repeated:
            yield from ((*location, key) for key in repeated[id(value)][1])
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(child, dict | list):
                yield from locate(child, (*location, key))

    try:
        document = json.loads(data, object_pairs_hook=build_object, parse_float=_finite, parse_constant=_finite)
        return document, list(islice(locate(document, ()), MAX_LISTED)) if repeated else []
    except json.JSONDecodeError as error:
        raise _syntax_error(error) from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise refusal(f"line {line}: the text is not UTF-8; save the file as UTF-8") from None
    except RecursionError:
        raise refusal(too_deep(limits)) from None
    except ValueError as error:
        raise refusal(f"not valid JSON: {error}") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{show(text)} is not a finite number")
    return number


def _syntax_error(error: json.JSONDecodeError) -> DefinitionError:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and after.startswith(("}", "]")):
        cause = f"remove the comma before {show(after[0])}"
    elif after.startswith(("//", "/*", "#")):
        cause = "it allows no comments, but YAML does"
    elif before.endswith("{") and after.startswith("{"):
        cause = 'put the template in quotes, as in "{{name}}"'
    else:
        found = show(after[:20].splitlines()[0] or after[0]) if after else "the end of the text"
        cause = f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}, at {found}"
    return refusal(f"line {error.lineno}, column {error.colno}: not valid JSON: {cause}")

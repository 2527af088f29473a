"""The tasks of an `inputSchema`. Schemas and inputs come as JSON."""

from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import islice
from typing import Any

import jsonschema_rs
from msgspec.json import decode, encode

from cauce.workflow.confined.readings import LEFT_OUT, READINGS
from cauce.workflow.confined.worker import Timer

Mistake = tuple[tuple[str | int, ...], str]
Breach = tuple[tuple[str | int, ...], str, str, Any]
"""A mistake, the keyword that it breaks, and that keyword's value if it is a text or a number."""

_MAX_REPORTED = 100
_MAX_MESSAGE_CHARS = 300
_OF_ANOTHER_KIND = ("type", "enum", "const", "anyOf", "oneOf")
_CHECKS_PER_COMPILE = 4


@lru_cache(maxsize=64)
def validator_for(schema: bytes) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(
        decode(schema),
        retriever=_refuse_to_fetch,
        validate_formats=True,
        # This engine never backtracks.
        pattern_options=jsonschema_rs.RegexOptions(),
    )


def schema_mistakes(timer: Timer, schema: bytes) -> Iterator[list[Mistake]]:
    try:
        _compiled(timer, schema)
        yield []
    except jsonschema_rs.ValidationError as error:
        yield [_described(error)]
    except (jsonschema_rs.ReferencingError, ValueError) as error:
        yield [((), str(error))]


def input_breaches(timer: Timer, schema: bytes | jsonschema_rs.Validator, text: bytes) -> Iterator[list[Breach]]:
    """The library finds every mistake before it gives any, which for a large input may take too long."""
    data, validator = decode(text), _compiled(timer, schema)
    if validator.is_valid(data):
        yield []
        return
    yield [((), "it fails in more ways than there is time to list", "", None)]
    try:
        validator.validate(data)
    except jsonschema_rs.ValidationError as first:
        yield [_breach(first)]
    yield [_breach(error) for error in islice(validator.iter_errors(data), _MAX_REPORTED)]


def with_texts_read(
    timer: Timer, schema: bytes | jsonschema_rs.Validator, text: bytes, fields: Set[str]
) -> Iterator[bytes]:
    """A form has only text. Each of these fields that will not do as text gets the first reading that will."""
    data, validator = decode(text), _compiled(timer, schema)

    def of_another_kind(data: dict[str, Any]) -> set[str]:
        errors = (each for each in validator.iter_errors(data) if each.kind.name in _OF_ANOTHER_KIND)
        return {str(each.instance_path[0]) for each in errors if each.instance_path}

    unread = fields & of_another_kind(data)
    for read in READINGS:
        if tried := {name: value for name in unread if (value := read(data[name])) is not data[name]}:
            settled = tried.keys() - of_another_kind(_changed(data, tried))
            data = _changed(data, {name: tried[name] for name in settled})
            unread -= settled
    yield encode(data)


def _compiled(timer: Timer, schema: bytes | jsonschema_rs.Validator) -> jsonschema_rs.Validator:
    timer.restart(_CHECKS_PER_COMPILE)
    validator = validator_for(schema) if isinstance(schema, bytes) else schema
    timer.restart()
    return validator


def _changed(data: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in (data | changes).items() if value is not LEFT_OUT}


def _refuse_to_fetch(uri: str) -> Any:
    raise ValueError('other documents are never fetched; copy it under "$defs"')


def _breach(error: jsonschema_rs.ValidationError) -> Breach:
    cause = error
    if error.kind.name == "anyOf":
        # Of a value that may also be null, the branch of its own type says what is wrong.
        branches = (each for branch in error.kind.as_dict()["context"] for each in branch)
        here = (each for each in branches if each.instance_path == error.instance_path)
        cause = next((each for each in here if each.kind.name != "type"), error)
    value = None if cause.kind.name.startswith(("anyOf", "oneOf")) else cause.kind.value
    return *_described(error), cause.kind.name, value if isinstance(value, str | int | float) else None


def _described(error: jsonschema_rs.ValidationError) -> Mistake:
    """A message starts with the whole offending value and ends with the rule that it breaks."""
    message, half = error.message, _MAX_MESSAGE_CHARS // 2
    brief = message if len(message) <= _MAX_MESSAGE_CHARS else f"{message[:half]}…{message[-half:]}"
    return tuple(error.instance_path), brief

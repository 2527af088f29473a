"""Checks a run's input against the workflow's `inputSchema`."""

from collections.abc import Set
from itertools import islice

import jsonschema_rs

from cauce.service.terminal import printable
from cauce.workflow.config import Mistakes
from cauce.workflow.definition.problems import Problem
from cauce.workflow.definition.readings import READINGS
from cauce.workflow.values import MISSING, Json
from cauce.workflow.wording import show

_MAX_REPORTED = 100
_MAX_MESSAGE_CHARS = 300
_OF_ANOTHER_KIND = ("type", "enum", "const", "anyOf", "oneOf")


class InputCheck:
    def __init__(self, validator: jsonschema_rs.Validator | None) -> None:
        self._validator = validator

    def __call__(self, data: Json) -> list[tuple[str, str]]:
        """The path and message of each way in which the input fails."""
        if self._validator is None or self._validator.is_valid(data):
            return []
        errors = islice(self._validator.iter_errors(data), _MAX_REPORTED)
        return [(Problem.at(tuple(error.instance_path), "").path, _brief(error)) for error in errors]

    def with_texts_read(self, data: dict[str, Json], fields: Set[str]) -> dict[str, Json]:
        """A form has only text. Each of these fields that will not do as text gets the first reading that will."""
        unread = fields & self._of_another_kind(data)
        for read in READINGS:
            if tried := {name: value for name in unread if (value := read(data[name])) is not data[name]}:
                settled = tried.keys() - self._of_another_kind(_changed(data, tried))
                data = _changed(data, {name: tried[name] for name in settled})
                unread -= settled
        return data

    def _of_another_kind(self, data: dict[str, Json]) -> set[str]:
        errors = self._validator.iter_errors(data) if self._validator else ()
        return {
            str(each.instance_path[0]) for each in errors if each.instance_path and each.kind.name in _OF_ANOTHER_KIND
        }


accept_any_input = InputCheck(None)


def _changed(data: dict[str, Json], changes: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in (data | changes).items() if value is not MISSING}


def compile_input_schema(schema: Json) -> InputCheck:
    """Raises Mistakes."""
    if not isinstance(schema, dict | bool):
        raise Mistakes([((), f"expected a JSON Schema, found {show(schema)}")])
    try:
        validator = jsonschema_rs.validator_for(
            schema,
            retriever=_refuse_to_fetch,
            validate_formats=True,
            # This engine takes linear time, so no input can stall the gateway.
            pattern_options=jsonschema_rs.RegexOptions(),
        )
    except jsonschema_rs.ValidationError as error:
        raise Mistakes([(tuple(error.instance_path), f"not a valid JSON Schema: {_brief(error)}")]) from None
    except (jsonschema_rs.ReferencingError, ValueError) as error:
        raise Mistakes([((), f"not a valid JSON Schema: {printable(str(error))}")]) from None
    return InputCheck(validator)


def _refuse_to_fetch(uri: str) -> Json:
    raise ValueError('other documents are never fetched; copy it under "$defs"')


def _brief(error: jsonschema_rs.ValidationError) -> str:
    """A message starts with the whole offending value and ends with the rule that it breaks."""
    message, half = error.message, _MAX_MESSAGE_CHARS // 2
    return printable(message if len(message) <= _MAX_MESSAGE_CHARS else f"{message[:half]}…{message[-half:]}")

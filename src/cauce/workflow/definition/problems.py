"""What is wrong with a definition, and where."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from cauce.workflow.config import Location, Mistakes
from cauce.workflow.effort import TooComplex, spend_reading
from cauce.workflow.limits import Limits
from cauce.workflow.wording import show, suggest

MAX_LISTED = 100

_PLAIN_KEY = re.compile(r"[\w-]{1,200}")
_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "an object",
    "model_type": "an object",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
}


@dataclass(frozen=True, slots=True)
class Problem:
    path: str
    """Such as `modules.check.config.conditions[0].operator`. Empty for the whole definition."""
    message: str

    @classmethod
    def at(cls, location: Location, message: str) -> "Problem":
        spend_reading(20 + 2 * len(location))
        return cls("".join(map(_segment, location)).removeprefix("."), message)

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class DefinitionError(Exception):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class DuplicateKeys(DefinitionError):
    """The text's only fault, so `document`, in which the last of each wins, can be checked for others."""

    def __init__(self, problems: Sequence[Problem], document: Any) -> None:
        super().__init__(problems)
        self.document = document


def refusal(message: str) -> DefinitionError:
    """For a fault of the definition as a whole."""
    return DefinitionError([Problem("", message)])


def too_complex(error: TooComplex, found: Sequence[Problem] = ()) -> DefinitionError:
    """With the first of the mistakes found so far, since very many of them may be the cause."""
    return DefinitionError([*found[:MAX_LISTED], Problem("", f"the definition is too complex: {error}")])


def too_deep(limits: Limits) -> str:
    return f"the definition is nested deeper than {limits.describe('max_json_depth')}"


def explain(error: ValidationError, model: type[BaseModel], prefix: Location) -> Iterator[Problem]:
    """Pydantic's errors in the words of a definition's author."""
    spend_reading(10 * error.error_count())
    for found in error.errors(include_url=False):
        location = tuple(part for part in found["loc"] if part != "[key]")
        cause = found.get("ctx", {}).get("error")
        if isinstance(cause, Mistakes):
            yield from (Problem.at((*prefix, *location, *inner), message) for inner, message in cause.found)
            continue
        if isinstance(cause, Exception):
            message = str(cause)
        elif found["type"] == "extra_forbidden":
            message = f"unknown key {show(location[-1])}{suggest(location[-1], _keys_at(model, location[:-1]))}"
        elif found["type"] == "missing":
            message = f"the key {show(location[-1])} is required"
        elif found["type"] in _EXPECTED:
            message = f"expected {_EXPECTED[found['type']]}, found {show(found['input'])}"
        else:
            message = f"{found['msg']}, found {show(found['input'])}"
        yield Problem.at((*prefix, *location), message)


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _segment(part: str | int) -> str:
    return f".{part}" if isinstance(part, str) and _PLAIN_KEY.fullmatch(part) else f"[{show(part)}]"


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    for part in location:
        for name, field in model.model_fields.items():
            if part == (field.alias or name):
                model = _model_within(field.annotation) or model
                break
    return keys_of(model)


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)

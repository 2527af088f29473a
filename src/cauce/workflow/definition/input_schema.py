"""Checks a run's input against the workflow's `inputSchema`.

The validator is native code that nothing can interrupt, and a schema can make it take any time at all. So it runs in
this process only where the schema's weight and the input's size prove it quick, and otherwise in a confined one.
"""

from collections.abc import Set
from typing import Any, NamedTuple, TypeVar

from cauce.service.terminal import printable
from cauce.workflow.config import Mistakes
from cauce.workflow.confined.calls import call_confined
from cauce.workflow.confined.worker import NO_TIMER, Task
from cauce.workflow.definition.problems import Problem
from cauce.workflow.definition.schema_weight import weight_of
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, dumps, loads
from cauce.workflow.wording import show

T = TypeVar("T")

# In weight times bytes. At worst each takes some tens of milliseconds.
_QUICK_TO_ACCEPT = 1_000_000
_QUICK_TO_EXPLAIN = 30_000


class Breach(NamedTuple):
    location: tuple[str | int, ...]
    message: str
    keyword: str
    expected: Json
    """The keyword's value if that is a text or a number, and for `required` the property that is missing."""

    @property
    def path(self) -> str:
        return Problem.at(self.location, "").path


class InputCheck:
    """Inputs come as JSON. What takes `limits` blocks unless it `is_quick`, and may raise NodeError."""

    def __init__(self, schema: bytes, weight: int | None) -> None:
        self._schema = schema
        self._weight = weight
        self._validator = None
        if weight:
            from cauce.workflow.confined import validating

            self._validator = validating.validator_for(schema)

    def accepts_at_once(self, data: Json, text: bytes) -> bool:
        """False if the input fails, or if it takes `mistakes` to tell."""
        if self._validator is None:
            return self._weight == 0
        return self._is_within(text, _QUICK_TO_ACCEPT) and self._validator.is_valid(data)

    def is_quick(self, text: bytes) -> bool:
        return self._is_within(text, _QUICK_TO_EXPLAIN)

    def mistakes(self, text: bytes, limits: Limits) -> list[tuple[str, str]]:
        """The path and message of each way in which the input fails."""
        return [(each.path, each.message) for each in self.breaches(text, limits)]

    def breaches(self, text: bytes, limits: Limits) -> list[Breach]:
        if self._weight == 0 or (self._is_within(text, _QUICK_TO_ACCEPT) and self.accepts_at_once(loads(text), text)):
            return []
        from cauce.workflow.confined import validating

        found = self._run(validating.input_breaches, text, limits)
        return [Breach(tuple(location), printable(message), *rule) for location, message, *rule in found]

    def with_texts_read(self, text: bytes, fields: Set[str], limits: Limits) -> bytes:
        """With these fields, which could only be sent as text, turned into what the schema wants."""
        from cauce.workflow.confined import validating

        return self._run(validating.with_texts_read, text, limits, fields)

    def _is_within(self, text: bytes, work: int) -> bool:
        return self._weight is not None and self._weight * len(text) <= work

    def _run(self, task: Task[T], text: bytes, limits: Limits, *more: Any) -> T:
        if self.is_quick(text):
            return list(task(NO_TIMER, self._validator, text, *more))[-1]
        return call_confined("checking the input against inputSchema", limits, task, self._schema, text, *more).answer


accept_any_input = InputCheck(b"true", 0)


def compile_input_schema(schema: Json, limits: Limits | None) -> InputCheck:
    """Raises Mistakes. Without `limits` it was deployed before, so a heavy one is left until an input comes."""
    from cauce.workflow.confined import validating

    if not isinstance(schema, dict | bool):
        raise Mistakes([((), f"expected a JSON Schema, found {show(schema)}")])
    text = dumps(schema)
    weight = weight_of(schema, text)
    found: list[validating.Mistake] = []
    if weight is not None:
        (found,) = validating.schema_mistakes(NO_TIMER, text)
    elif limits is not None:
        try:
            found = call_confined("compiling it", limits, validating.schema_mistakes, text).answer
        except NodeError as error:
            raise Mistakes([((), error.message)]) from None
    if found:
        raise Mistakes([(location, f"not a valid JSON Schema: {printable(message)}") for location, message in found])
    return InputCheck(text, weight)

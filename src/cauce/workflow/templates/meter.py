"""One render's state, and the budget that keeps it from holding up its partition.

A step is roughly half a microsecond. Code that runs once is charged by its length before the render begins, so plain
paths and operators count nothing. Whatever repeats, or takes longer for larger data, must charge for it.
"""

import math
from collections.abc import Callable
from typing import TypeAlias, TypeVar

from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.templates import values
from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.values import MAX_DIGITS, SAFE_INTEGER, Number, Value
from cauce.workflow.values import Json, dumps

Container = TypeVar("Container", bound=list[Json] | dict[str, Json])

COPIED_PER_STEP = 1_000
"""Characters that are only moved or compared."""
SCANNED_PER_STEP = 100
"""Characters that a simple loop in C looks at."""
PARSED_PER_STEP = 16
"""Characters that are taken apart or escaped."""
ITEMS_PER_STEP = 16
"""Items of a list that are only copied."""

_TOO_MANY_DIGITS = 10**MAX_DIGITS


class Meter:
    # The defaults live on the class, so that a plain render pays for one attribute.
    context: Context
    steps = 0
    output_bytes = 0
    arguments: tuple[tuple[Value, ...], ...] = ()
    """Those of the arrow functions that are running, outermost first."""
    _assembled: dict[int, Json] | None = None
    _undefined: set[tuple[int, str]] | None = None

    def charge(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.context.limits.max_template_steps:
            raise self.exceeded("the template takes more steps than", "max_template_steps")

    def exceeded(self, what: str, limit: str) -> NodeError:
        return NodeError(ErrorType.LIMIT_EXCEEDED, f"{what} {self.context.limits.describe(limit)}")

    def too_deep(self) -> NodeError:
        return self.exceeded("the template's data is nested deeper than", "max_json_depth")

    def check_size(self, size_bytes: int) -> None:
        if size_bytes > self.context.limits.max_payload_bytes:
            raise self.exceeded("the template makes more bytes of data than", "max_payload_bytes")

    def reserve_text(self, length: int) -> None:
        """Call before making text of this length."""
        self.check_size(length)
        self.charge(length // COPIED_PER_STEP)

    def join(self, texts: list[str], separator: str = "") -> str:
        length = sum(map(len, texts)) + len(separator) * (len(texts) - 1)
        if length > SCANNED_PER_STEP:
            self.reserve_text(length)
        return separator.join(texts)

    def text(self, value: Value) -> str:
        if type(value) is str:
            return value
        if type(value) is int:
            return str(value if -SAFE_INTEGER < value < SAFE_INTEGER else self.checked(value))
        if type(value) is list or type(value) is dict:
            return self.json(value)
        return values.to_text(values.present(value))

    def key(self, value: Value) -> str:
        """Text to look up in an object, which compares it whole."""
        text = self.text(value)
        if len(text) > COPIED_PER_STEP:
            self.charge(len(text) // COPIED_PER_STEP)
        return text

    def charge_keys(self, source: dict[str, Json]) -> None:
        """For looking up each of its keys in another object."""
        self.charge(sum(map(len, source)) // COPIED_PER_STEP)

    def json(self, value: Json) -> str:
        if self.is_assembled(value):
            self.check_size(self.size_of(value))
        text = dumps(value).decode()
        self.charge(len(text) // SCANNED_PER_STEP + text.count(",") // ITEMS_PER_STEP)
        return text

    def number(self, value: Value) -> Number:
        number = self.numeric(value)
        if number is None:
            if type(value) is str:
                raise Fault(f"expected a number, found the text {values.quoted(value)}")
            raise values.mismatch("a number", value)
        return number

    def numeric(self, value: Value) -> Number | None:
        """A number, or numeric text as one."""
        if type(value) is str:
            self.charge(2 + min(len(value), MAX_DIGITS) // PARSED_PER_STEP)
            value = values.parse_number(value)
        return self.checked(value) if values.is_number(value) else None

    def checked(self, number: Number) -> Number:
        """Every number that a template computes passes here, unless it is a small integer."""
        if isinstance(number, float):
            if not math.isfinite(number):
                raise Fault("the result is too large for a number")
            return values.whole(number)
        if not -SAFE_INTEGER < number < SAFE_INTEGER:
            self.check_digits(abs(number) < _TOO_MANY_DIGITS)
            # Multiplying, dividing and printing all take quadratic time.
            self.charge((number.bit_length() // 512) ** 2)
        return number

    def check_digits(self, within: bool) -> None:
        if not within:
            message = f"the template makes an integer longer than the fixed limit of {MAX_DIGITS:,} digits"
            raise NodeError(ErrorType.LIMIT_EXCEEDED, message)

    def assembled(self, container: Container) -> Container:
        """Note a new list or object that may hold the same value many times, so that its JSON dwarfs its memory.

        Any other is part of the run's data or a selection from it, and is safe to encode without measuring it first.
        """
        self.charge(1 + len(container) // 2)
        if self._assembled is None:
            self._assembled = {}
        self._assembled[id(container)] = container
        return container

    def is_assembled(self, value: Value) -> bool:
        return self._assembled is not None and id(value) in self._assembled

    def note_undefined(self, container: dict[str, Json], key: str) -> None:
        if self._undefined is None:
            self._undefined = set()
        self._undefined.add((id(container), key))

    def without_undefined(self, value: Json) -> Json:
        """Only what the template assembled can hold such a field."""
        if self._undefined and self.is_assembled(value):
            self.size_of(value)  # It bounds the depth.
            return self._pruned(value, self._undefined)
        return value

    def _pruned(self, value: Json, undefined: set[tuple[int, str]]) -> Json:
        if not self.is_assembled(value):
            return value
        self.charge(len(value))
        if type(value) is list:
            return self.assembled([self._pruned(item, undefined) for item in value])
        kept = (key for key in value if value[key] is not None or (id(value), key) not in undefined)
        return self.assembled({key: self._pruned(value[key], undefined) for key in kept})

    def emit(self, value: Json) -> None:
        """Count a value towards the size of the render's result."""
        self.output_bytes += self.size_of(value)
        self.check_size(self.output_bytes)

    def size_of(self, value: Json) -> int:
        """About the length of its JSON, and no more, found without expanding what it shares."""
        if type(value) is str:
            return len(value) + 2
        if type(value) is not list and type(value) is not dict:
            return len(self.text(value)) if type(value) is int else 1
        return self._measure(value, {}, self.context.limits.max_json_depth)

    def _measure(self, container: Json, sizes: dict[int, int], depth_left: int) -> int:
        if not self.is_assembled(container):
            size = len(dumps(container))
            self.charge(size // SCANNED_PER_STEP)
            return size
        if depth_left == 0:
            raise self.too_deep()
        self.charge(len(container) // 4)
        size = len(container) + 1
        if type(container) is dict:
            size += sum(map(len, container))
            container = container.values()
        for item in container:
            if type(item) is list or type(item) is dict:
                if id(item) not in sizes:
                    sizes[id(item)] = self._measure(item, sizes, depth_left - 1)
                size += sizes[id(item)]
            else:
                size += self.size_of(item)
        self.check_size(size)
        return size


Evaluator: TypeAlias = Callable[[Meter], Value]

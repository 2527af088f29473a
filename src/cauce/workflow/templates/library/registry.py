"""Registers Python functions for templates. A signature gives the arity, and its annotations convert the arguments.

A call is charged for one pass over each text, list and object that goes in or comes out. A function that does more
charges the rest itself, and one that can make far more than it takes checks the size first.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.meter import ITEMS_PER_STEP, SCANNED_PER_STEP, Meter
from cauce.workflow.templates.regex import Regex
from cauce.workflow.templates.values import Number, Value, is_number, mismatch, present
from cauce.workflow.values import Json

Callback: TypeAlias = Callable[..., Value]
Implementation = TypeVar("Implementation", bound=Callable[..., Value])
Converter = Callable[[Meter, Value], Any]


def _text(meter: Meter, value: Value) -> str:
    if type(value) is not str and not is_number(value):
        raise mismatch("text", value)
    return meter.text(value)


def _integer(meter: Meter, value: Value) -> int:
    return int(meter.number(value))


def _exactly(expected: type, description: str) -> Converter:
    def convert(meter: Meter, value: Value) -> Value:
        if type(value) is not expected:
            raise mismatch(description, value)
        return value

    return convert


def _unchanged(meter: Meter, value: Value) -> Value:
    return value


_CONVERTERS: dict[Any, Converter] = {
    str: _text,
    int: _integer,
    Number: Meter.number,
    list[Json]: _exactly(list, "a list"),
    dict[str, Json]: _exactly(dict, "an object"),
    Json: lambda meter, value: present(value),
    object: _unchanged,  # The one annotation that lets a missing value in.
    Callback: _unchanged,
    Regex: _unchanged,
    str | Regex: lambda meter, value: value if type(value) is Regex else _text(meter, value),
    str | Callback: lambda meter, value: value if callable(value) else _text(meter, value),
}
_CONVERTERS |= {annotation | None: _CONVERTERS[annotation] for annotation in (str, int, Callback, str | Regex)}


class Function:
    def __init__(self, name: str, implementation: Callable[..., Value], *, is_method: bool, scans: bool) -> None:
        parameters = list(inspect.signature(implementation).parameters.values())[1:]
        self.name = name
        self.is_variadic = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
        self.usage = f"{name}({', '.join(map(_usage, parameters[is_method:]))})"
        self._implementation = implementation
        self._scans = scans
        self._annotations = [parameter.annotation for parameter in parameters]
        self._converters = [_CONVERTERS[annotation] for annotation in self._annotations]
        self._required = sum(parameter.default is parameter.empty for parameter in parameters) - self.is_variadic

    def accepts(self, count: int) -> bool:
        return self._required <= count and (self.is_variadic or count <= len(self._converters))

    def takes_callback(self, position: int) -> bool:
        return self._annotation(position) in (Callback, Callback | None, str | Callback)

    def takes_text(self, position: int) -> bool:
        return bool(self._annotation(position) == str | Callback)

    def takes_regex(self, position: int) -> bool:
        return self._annotation(position) in (str | Regex, str | Regex | None)

    def call(self, meter: Meter, arguments: list[Value]) -> Value:
        converters = self._converters
        if not self.accepts(len(arguments)):
            raise Fault(f"expected {self.usage}")
        if len(arguments) > len(converters):
            meter.charge(len(arguments) // 2)
            converters = converters + converters[-1:] * (len(arguments) - len(converters))
        converted = [convert(meter, argument) for convert, argument in zip(converters, arguments, strict=False)]
        if self._scans:
            meter.charge(sum(map(_cost, converted)))
        return self._accounted(meter, self._implementation(meter, *converted), converted)

    def _accounted(self, meter: Meter, result: Value, arguments: list[Value]) -> Value:
        if type(result) is str:
            meter.reserve_text(len(result))
        elif type(result) is list or type(result) is dict:
            # A selection from an assembled value may hold as many repeats as that did.
            if not meter.is_assembled(result) and any(map(meter.is_assembled, arguments)):
                meter.assembled(result)
        elif is_number(result):
            return meter.checked(result)
        return result

    def _annotation(self, position: int) -> Any:
        return self._annotations[min(position, len(self._annotations) - 1)]


def _cost(value: Value) -> int:
    if type(value) is str:
        return len(value) * (1 if value.isascii() else 3) // SCANNED_PER_STEP
    return len(value) // ITEMS_PER_STEP if type(value) is list or type(value) is dict else 0


def _usage(parameter: inspect.Parameter) -> str:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return f"...{parameter.name}"
    return parameter.name if parameter.default is parameter.empty else f"{parameter.name}?"


FUNCTIONS: dict[str, Function] = {}
METHODS: dict[str, dict[type, Function]] = {}
"""By name, then by the type of the receiver."""


def function(name: str, *, scans: bool = True) -> Callable[[Implementation], Implementation]:
    """`scans` is false for one whose time does not depend on the size of its arguments."""

    def register(implementation: Implementation) -> Implementation:
        FUNCTIONS[name] = Function(name, implementation, is_method=False, scans=scans)
        return implementation

    return register


def method(name: str, *receivers: type, scans: bool = True) -> Callable[[Implementation], Implementation]:
    def register(implementation: Implementation) -> Implementation:
        overload = Function(name, implementation, is_method=True, scans=scans)
        METHODS.setdefault(name, {}).update(dict.fromkeys(receivers, overload))
        return implementation

    return register

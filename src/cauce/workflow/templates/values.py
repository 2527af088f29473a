"""Values while an expression runs: missing ones, and how one kind reads as another."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Final, TypeAlias

from cauce.workflow.datasets import Dataset
from cauce.workflow.templates.errors import Fault, excerpt, listing
from cauce.workflow.values import Json, dumps

Number: TypeAlias = int | float
Value: TypeAlias = Any
"""JSON, or `Absent`. Lists and objects never hold an `Absent`."""

MAX_DIGITS = 4_299
"""With its sign, the longest integer that the JSON decoder reads back."""
SAFE_INTEGER = 2**53
"""Up to here, a float holds every integer."""

_NUMERIC = re.compile(
    r"\s*[+-]?(?:([0-9]++)(?:\.0*)?|[0-9]*+\.[0-9]++|([0-9]++\.?[0-9]*+|\.[0-9]++)[eE][+-]?[0-9]++)\s*"
)


class Absent:
    """A value that is not there. It may be tested or defaulted, and any other use fails with `explain()`.

    An optional one, as from `a?.b`, has no explanation and reads as null instead.
    """

    __slots__ = ("explain",)

    def __init__(self, explain: Callable[[], str] | None) -> None:
        self.explain = explain

    def __bool__(self) -> bool:
        return False


UNDEFINED: Final = Absent(None)
WRITTEN_UNDEFINED: Final = Absent(None)
"""The literal. It differs only in that `JSON.stringify` leaves out a field that was given it."""


def missing(path: str, holder_name: str, holder: Value) -> Absent:
    return Absent(lambda: f"{path} is missing: {holder_name} {_contents(holder)}")


def _contents(holder: Value) -> str:
    if type(holder) is dict and not Dataset.of(holder):
        return f"has the keys {listing(holder)}" if holder else "has no keys"
    if type(holder) is list:
        return f"is a list of length {len(holder):,}"
    return f"is {kind(holder)}"


def present(value: Value) -> Json:
    if type(value) is not Absent:
        return value
    if value.explain:
        raise Fault(value.explain())
    return None


def is_nothing(value: Value) -> bool:
    return value is None or type(value) is Absent


def is_truthy(value: Value) -> bool:
    return bool(value) or type(value) is list or type(value) is dict


def is_number(value: Value) -> bool:
    return type(value) is int or type(value) is float


def kind(value: Value) -> str:
    """For messages. It never quotes the value, which may be private."""
    if is_nothing(value):
        return "null"
    if Dataset.of(value):
        return "a dataset (only a loop brings its rows to a template)"
    kinds = {bool: "a boolean", int: "a number", float: "a number", str: "text", list: "a list", dict: "an object"}
    return kinds.get(type(value), "a regular expression")


def mismatch(expected: str, value: Value) -> Fault:
    return Fault(f"expected {expected}, found {kind(present(value))}")


def quoted(text: str) -> str:
    return repr(excerpt(text))


def to_text(value: Json) -> str:
    """A value as it reads inside text: null as nothing, lists and objects as JSON."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    return _float_text(value) if type(value) is float else dumps(value).decode()


def _float_text(number: float) -> str:
    """As in JavaScript, which writes an exponent only below 0.000001 and from 1e+21."""
    text = dumps(whole(number)).decode()
    if "e" not in text:
        return text
    return f"{Decimal(text):f}" if 1e-6 <= abs(number) < 1e21 else f"{Decimal(text):e}"


def whole(number: float) -> Number:
    """7.0 as 7, where that is exact."""
    return int(number) if number.is_integer() and abs(number) <= SAFE_INTEGER else number


def parse_number(text: str) -> Number | None:
    match = _NUMERIC.fullmatch(text) if len(text) <= MAX_DIGITS + 1 else None
    if not match:
        return None
    if match[1]:
        return int(text.strip().partition(".")[0]) if len(match[1]) <= MAX_DIGITS else None
    number = float(text.strip())
    return whole(number) if math.isfinite(number) else None

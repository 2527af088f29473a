"""Numbers: conversion, rounding and formatting."""

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Context, Decimal

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.library.registry import function, method
from cauce.workflow.templates.meter import Meter
from cauce.workflow.templates.operators import power
from cauce.workflow.templates.values import MAX_DIGITS, Number, is_number, quoted
from cauce.workflow.values import Json

_MAX_DECIMALS = 100
_EXACT = Context(prec=MAX_DIGITS + _MAX_DECIMALS + 1)
_LEADING_NUMBER = re.compile(r"\s*+[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_UNARY: dict[str, Callable[[Number], Number]] = {
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "sign": lambda number: (number > 0) - (number < 0),
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "sin": math.sin,
    "cos": math.cos,
    "tan": math.tan,
}


def _register_unary(name: str, compute: Callable[[Number], Number]) -> None:
    @function(f"Math.{name}")
    def unary(meter: Meter, number: Number) -> Number:
        try:
            return compute(number)
        except (ValueError, OverflowError):
            raise Fault(f"Math.{name} has no finite result for that number") from None


for _name, _compute in _UNARY.items():
    _register_unary(_name, _compute)


@function("Math.pow")
def pow_(meter: Meter, base: Number, exponent: Number) -> Json:
    return power(meter, base, exponent)


@function("Math.min")
def min_(meter: Meter, number: Number, *others: Number) -> Number:
    return min((number, *others))


@function("Math.max")
def max_(meter: Meter, number: Number, *others: Number) -> Number:
    return max((number, *others))


@function("Math.random")
def random(meter: Meter) -> Number:
    return meter.context.random.random()


@function("Math.round")
def round_(meter: Meter, number: Number, decimals: int = 0) -> Number:
    # As in JavaScript, a half goes towards positive infinity.
    rounded = _rounded(meter, number, decimals, ROUND_HALF_UP if number > 0 else ROUND_HALF_DOWN)
    return int(rounded) if rounded == int(rounded) else float(rounded)


def _rounded(meter: Meter, number: Number, decimals: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    """Rounds the number as it is written, so 1.005 gives 1.01 although its float is a little less."""
    if not 0 <= decimals <= _MAX_DECIMALS:
        raise Fault(f"expected from 0 to {_MAX_DECIMALS} decimals")
    meter.charge(12)
    rounded = Decimal(str(number)).quantize(Decimal(1).scaleb(-decimals), rounding, _EXACT)
    return rounded if rounded else rounded.copy_abs()


@method("toFixed", int, float, str)
def to_fixed(meter: Meter, number: Number, decimals: int = 0) -> str:
    return f"{_rounded(meter, number, decimals):f}"


@function("formatNumber")
def format_number(meter: Meter, number: Number, decimals: int = 0, point: str = ".", thousands: str = ",") -> str:
    digits, _, fraction = f"{_rounded(meter, number, decimals):,f}".partition(".")
    return meter.join(digits.split(","), thousands) + (point + fraction if fraction else "")


@method("toString", int, float)
def to_string(meter: Meter, number: Number, radix: int = 10) -> str:
    if radix == 10:
        return meter.text(number)
    if not isinstance(number, int):
        raise Fault("only an integer can be written in another radix")
    _check_radix(radix)
    meter.charge(number.bit_length() * (1 + number.bit_length() // 2048))
    digits, rest = [], abs(number)
    while rest:
        rest, digit = divmod(rest, radix)
        digits.append(_DIGITS[digit])
    return "-" * (number < 0) + ("".join(reversed(digits)) or "0")


def _check_radix(radix: int) -> None:
    if not 2 <= radix <= len(_DIGITS):
        raise Fault(f"expected a radix from 2 to {len(_DIGITS)}")


@function("Number")
def number_(meter: Meter, value: Json) -> Number:
    return int(value) if type(value) is bool else meter.number(value)


@function("parseFloat")
def parse_float(meter: Meter, text: str) -> Number:
    match = _LEADING_NUMBER.match(text)
    return meter.number(match[0] if match else text)


@function("parseInt")
def parse_int(meter: Meter, text: str, radix: int | None = None) -> Number:
    if radix is None:
        radix = 16 if re.match(r"\s*+[+-]?0[xX]", text) else 10
    _check_radix(radix)
    meter.charge(20)
    prefix = "(?:0x)?" if radix == 16 else ""
    match = re.match(rf"\s*+([+-]?){prefix}([{_DIGITS[:radix]}]+)", text, re.IGNORECASE | re.ASCII)
    if not match:
        raise Fault(f"expected an integer, found the text {quoted(text)}")
    meter.check_digits(len(match[2]) <= MAX_DIGITS)
    return int(match[1] + match[2], radix)


@function("isNaN")
def is_nan(meter: Meter, value: object) -> bool:
    return meter.numeric(value) is None


@function("Number.isFinite", scans=False)
def is_finite(meter: Meter, value: object) -> bool:
    return is_number(value)


@function("Number.isInteger", scans=False)
def is_integer(meter: Meter, value: object) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())

"""The operators that evaluate all their operands. They follow JavaScript, but fail where it would give NaN."""

import math
import operator
from collections.abc import Callable

from cauce.workflow.templates.access import member
from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.meter import COPIED_PER_STEP, Meter
from cauce.workflow.templates.values import (
    MAX_DIGITS,
    SAFE_INTEGER,
    Absent,
    Number,
    Value,
    is_nothing,
    is_number,
    is_truthy,
    kind,
    mismatch,
)

BinaryOperator = Callable[[Meter, Value, Value], Value]


def add(meter: Meter, left: Value, right: Value) -> Value:
    if type(left) is int and type(right) is int and -SAFE_INTEGER < (total := left + right) < SAFE_INTEGER:
        return total
    if type(left) is str or type(right) is str:
        return meter.join([meter.text(left), meter.text(right)])
    return _add_numbers(meter, left, right)


def _arithmetic(compute: Callable[[Number, Number], Number]) -> BinaryOperator:
    def apply(meter: Meter, left: Value, right: Value) -> Number:
        if type(left) is not int or not -SAFE_INTEGER < left < SAFE_INTEGER:
            left = meter.number(left)
        if type(right) is not int or not -SAFE_INTEGER < right < SAFE_INTEGER:
            right = meter.number(right)
        try:
            return meter.checked(compute(left, right))
        except ZeroDivisionError:
            raise Fault("cannot divide by zero") from None
        except OverflowError:
            raise Fault("the result is too large for a number") from None

    return apply


def _divide(left: Number, right: Number) -> Number:
    return left // right if type(left) is int and type(right) is int and left % right == 0 else left / right


def _remainder(left: Number, right: Number) -> Number:
    magnitude = abs(left) % abs(right)
    return -magnitude if left < 0 else magnitude


_add_numbers = _arithmetic(operator.add)
_raise = _arithmetic(operator.pow)


def power(meter: Meter, left: Value, right: Value) -> Value:
    base, exponent = meter.number(left), meter.number(right)
    if base < 0 and exponent != int(exponent):
        raise Fault("a negative number has no fractional power")
    if type(base) is int and type(exponent) is int and abs(base) > 1:
        meter.check_digits(exponent <= MAX_DIGITS / math.log10(abs(base)))
    return _raise(meter, base, exponent)


def identical(meter: Meter, left: Value, right: Value) -> bool:
    """`===`, but lists and objects compare by content."""
    if left is right:
        return True
    if type(left) is not type(right):
        return is_number(left) and is_number(right) and bool(left == right)
    if type(left) is list or type(left) is dict:
        return _same_contents(meter, left, right)
    if type(left) is str and len(left) > COPIED_PER_STEP:
        meter.charge(len(left) // COPIED_PER_STEP)
    return type(left) is Absent or bool(left == right)


def _same_contents(meter: Meter, left: Value, right: Value) -> bool:
    if len(left) != len(right):
        return False
    meter.charge(4 + len(left) * 3 // 2)
    if type(left) is dict:
        meter.charge_keys(left)
        if left.keys() != right.keys():
            return False
    # A plain loop, as a generator would double the stack that deep data needs.
    for key in left if type(left) is dict else range(len(left)):  # noqa: SIM110
        if not identical(meter, left[key], right[key]):
            return False
    return True


def equal(meter: Meter, left: Value, right: Value) -> bool:
    """`==`: also null and a missing value, and a number and its text."""
    if type(left) is not type(right):
        if is_nothing(left) or is_nothing(right):
            return is_nothing(left) and is_nothing(right)
        if is_number(left) or is_number(right):
            return meter.numeric(left) == meter.numeric(right)
    return identical(meter, left, right)


def _ordering(compare: Callable[[Value, Value], bool]) -> BinaryOperator:
    def apply(meter: Meter, left: Value, right: Value) -> bool:
        if is_number(left) and is_number(right):
            return compare(left, right)
        if is_nothing(left) or is_nothing(right):
            return False
        numbers = meter.numeric(left), meter.numeric(right)
        if None not in numbers:
            return compare(*numbers)
        if type(left) is not str or type(right) is not str:
            raise Fault(f"cannot order {kind(left)} against {kind(right)}")
        meter.charge(len(left) // COPIED_PER_STEP)
        return compare(left, right)

    return apply


def _has_key(meter: Meter, key: Value, holder: Value) -> bool:
    if is_nothing(holder):
        return False
    if type(holder) is not dict:
        raise mismatch("an object after `in` (for a list or text, use includes)", holder)
    return type(member(meter, holder, key)) is not Absent


def _type_name(meter: Meter, value: Value) -> str:
    names = {Absent: "undefined", bool: "boolean", int: "number", float: "number", str: "string"}
    return names.get(type(value), "object")


BINARY: dict[str, BinaryOperator] = {
    "+": add,
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(_divide),
    "%": _arithmetic(_remainder),
    "**": power,
    "==": equal,
    "!=": lambda meter, left, right: not equal(meter, left, right),
    "===": identical,
    "!==": lambda meter, left, right: not identical(meter, left, right),
    "<": _ordering(operator.lt),
    ">": _ordering(operator.gt),
    "<=": _ordering(operator.le),
    ">=": _ordering(operator.ge),
    "in": _has_key,
}

UNARY: dict[str, Callable[[Meter, Value], Value]] = {
    "!": lambda meter, value: not is_truthy(value),
    "-": lambda meter, value: -meter.number(value),
    "+": Meter.number,
    "typeof": _type_name,
}

"""What the operators of conditions mean. Each spends the node's budget on the loops that it runs."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from cauce.service.terminal import printable
from cauce.workflow.confined.calls import call_confined
from cauce.workflow.confined.searching import compile_pattern, search
from cauce.workflow.context import Context
from cauce.workflow.effort import STEPS_PER_SECOND, reading_limits, spend, spend_reading
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import MIB
from cauce.workflow.scalars import as_number
from cauce.workflow.templates import to_text
from cauce.workflow.templates.regex import MAX_PATTERN_LENGTH, steps_to_compile
from cauce.workflow.values import Json, is_empty
from cauce.workflow.wording import show

Comparison = Callable[[Context, Json, Json], bool]
"""Raises ValueError for values that it cannot compare."""

_SHORT_CHARS = 64
_QUICK_SEARCH = 2_000_000
"""Characters times states, of which RE2 gets through this many in some tens of milliseconds at worst."""


def _equals(context: Context, left: Json, right: Json) -> bool:
    kind = type(left)
    if kind is not type(right):
        if type(text := left if kind is str else right) is str and len(text) > _SHORT_CHARS:
            spend(context, min(len(text), 4_000) // 8 + len(text) // 500)
        if kind is bool or type(right) is bool:
            return _as_boolean(left) is _as_boolean(right)
        number = as_number(left)
        return number is not None and number == as_number(right)
    if kind is not list and kind is not dict:
        return bool(left == right)
    if len(left) != len(right):
        return False
    spend(context, 2 + len(left) // 2)
    if kind is list:
        return all(_equals(context, *pair) for pair in zip(left, right, strict=True))
    return left.keys() == right.keys() and all(_equals(context, value, right[key]) for key, value in left.items())


def _as_boolean(value: Json) -> bool | None:
    if type(value) is str:
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if type(value) is bool else None


def _ordering(compare: Callable[[Json, Json], bool]) -> Comparison:
    def ordered(context: Context, left: Json, right: Json) -> bool:
        if type(left) is int and type(right) is int:
            return compare(left, right)
        left_number, right_number = as_number(left), as_number(right)
        if left_number is not None and right_number is not None:
            return compare(left_number, right_number)
        if type(left) is str and type(right) is str:
            return compare(left, right)
        if left is None or right is None:
            return False
        raise ValueError(f"cannot order {show(left)} against {show(right)}")

    return ordered


def _textual(compare: Callable[[str, str], bool]) -> Comparison:
    return lambda _, left, right: left is not None and right is not None and compare(to_text(left), to_text(right))


def _contains(context: Context, whole: Json, part: Json) -> bool:
    if type(whole) is list:
        kinds = {type(part), *map(type, whole)}
        if kinds == {str} or kinds <= {int, float}:
            return part in whole
        spend(context, len(whole))
        return any(_equals(context, item, part) for item in whole)
    if whole is None or part is None:
        return False
    return to_text(part) in (whole if type(whole) is dict else to_text(whole))


def _is_in(context: Context, value: Json, options: Json) -> bool:
    if type(options) is str:
        spend(context, options.count(",") // 4)
        return _contains(context, [option.strip() for option in options.split(",")], value)
    return _contains(context, options if type(options) in (list, dict) else [options], value)


def _matches(context: Context, left: Json, right: Json) -> bool:
    if left is None or right is None:
        return False
    text, source = to_text(left), to_text(right)
    pattern = _small_pattern(source)
    if pattern is not None and len(text) * pattern.programsize * (1 + pattern.groups // 8) <= _QUICK_SEARCH:
        return pattern.search(text) is not None
    found, spent_s = call_confined("the regular expression", context.limits, search, source, text)
    if isinstance(found, str):
        raise _invalid(source, found)
    # The rest of the budget decides about the next condition, not about this answer.
    context.spent_steps += int(spent_s * STEPS_PER_SECOND)
    return found


def check_pattern(source: str) -> None:
    """Raises ValueError. A definition that is deployed already has passed."""
    if (limits := reading_limits()) is None:
        return
    if (pattern := _small_pattern(source)) is not None:
        spend_reading(steps_to_compile(source) + 2 * pattern.programsize)
        return
    try:
        found, spent_s = call_confined("compiling the regular expression", limits, search, source, "")
    except NodeError as error:
        spend_reading(int(limits.max_check_seconds * STEPS_PER_SECOND))
        raise ValueError(error.message) from None
    spend_reading(steps_to_compile(source[:MAX_PATTERN_LENGTH]) + int(spent_s * STEPS_PER_SECOND))
    if isinstance(found, str):
        raise _invalid(source, found)


def _small_pattern(source: str) -> Any:
    """None for one that is too large to compile in this process."""
    return _compiled(source) if len(source) <= MAX_PATTERN_LENGTH else None


@lru_cache(maxsize=256)
def _compiled(source: str) -> Any:
    if not isinstance(pattern := compile_pattern(source, MIB), str):
        return pattern
    if "too large" in pattern:
        return None
    spend_reading(steps_to_compile(source))
    raise _invalid(source, pattern)


def _invalid(source: str, cause: str) -> ValueError:
    return ValueError(f"{show(source)} is not a valid RE2 regular expression: {printable(cause)}")


def _negated(compare: Comparison) -> Comparison:
    return lambda context, left, right: not compare(context, left, right)


TESTS: dict[str, Callable[[Json], bool]] = {
    "is_empty": is_empty,
    "is_not_empty": lambda value: not is_empty(value),
    "exists": lambda value: value is not None,
    "not_exists": lambda value: value is None,
    "is_true": lambda value: _as_boolean(value) is True,
    "is_false": lambda value: _as_boolean(value) is False,
}
COMPARISONS: dict[str, Comparison] = {
    **dict.fromkeys(("equals", "=="), _equals),
    **dict.fromkeys(("not_equals", "!="), _negated(_equals)),
    **dict.fromkeys(("greater_than", ">"), _ordering(operator.gt)),
    **dict.fromkeys(("less_than", "<"), _ordering(operator.lt)),
    **dict.fromkeys(("greater_or_equal", ">="), _ordering(operator.ge)),
    **dict.fromkeys(("less_or_equal", "<="), _ordering(operator.le)),
    "contains": _contains,
    "not_contains": _negated(_contains),
    "starts_with": _textual(str.startswith),
    "ends_with": _textual(str.endswith),
    "in": _is_in,
    "not_in": _negated(_is_in),
    "regex": _matches,
}

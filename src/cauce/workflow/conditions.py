"""The `{field, operator, value}` tests of `decision` and `switch`."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import re2
from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from cauce.service.terminal import printable
from cauce.workflow.config import Choice, Mistakes, Section, Templated, checked_template, hint
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.scalars import as_number, parse_text
from cauce.workflow.templates import Template, compile_path, to_text
from cauce.workflow.values import MISSING, Json, is_empty
from cauce.workflow.wording import show

Comparison = Callable[[Json, Json], bool]
Operator = Literal[
    "equals", "not_equals", "greater_than", "less_than", "greater_or_equal", "less_or_equal",
    "contains", "not_contains", "starts_with", "ends_with", "in", "not_in", "regex",
    "is_empty", "is_not_empty", "exists", "not_exists", "is_true", "is_false",
    "==", "!=", ">", "<", ">=", "<=",
]  # fmt: skip


def _equals(left: Json, right: Json) -> bool:
    kind = type(left)
    if kind is not type(right):
        if kind is bool or type(right) is bool:
            return _as_boolean(left) is _as_boolean(right)
        number = as_number(left)
        return number is not None and number == as_number(right)
    if kind is list:
        return len(left) == len(right) and all(map(_equals, left, right))
    if kind is dict:
        return left.keys() == right.keys() and all(_equals(value, right[key]) for key, value in left.items())
    return bool(left == right)


def _as_boolean(value: Json) -> bool | None:
    if type(value) is str:
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if type(value) is bool else None


def _ordering(compare: Comparison) -> Comparison:
    def ordered(left: Json, right: Json) -> bool:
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
    return lambda left, right: left is not None and right is not None and compare(to_text(left), to_text(right))


def _contains(whole: Json, part: Json) -> bool:
    if type(whole) is list:
        return any(_equals(item, part) for item in whole)
    if whole is None or part is None:
        return False
    return to_text(part) in (whole if type(whole) is dict else to_text(whole))


def _is_in(value: Json, options: Json) -> bool:
    if type(options) is str:
        return _contains([option.strip() for option in options.split(",")], value)
    return _contains(options if type(options) in (list, dict) else [options], value)


@lru_cache(maxsize=256)
def _pattern(source: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(source, options)
    except re2.error as error:
        cause = printable(error.args[0].decode(errors="replace")[:200])
        raise ValueError(f"{show(source)} is not a valid RE2 regular expression: {cause}") from None


def _negated(compare: Comparison) -> Comparison:
    return lambda left, right: not compare(left, right)


_TESTS: dict[str, Callable[[Json], bool]] = {
    "is_empty": is_empty,
    "is_not_empty": lambda value: not is_empty(value),
    "exists": lambda value: value is not None,
    "not_exists": lambda value: value is None,
    "is_true": lambda value: _as_boolean(value) is True,
    "is_false": lambda value: _as_boolean(value) is False,
}
_COMPARISONS: dict[str, Comparison] = {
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
    "regex": _textual(lambda text, source: _pattern(source).search(text) is not None),
}


def _field(value: Json, info: ValidationInfo) -> Template:
    return checked_template(parse_text(value), info, compile_path)


class Condition(Section):
    field: Annotated[Template, PlainValidator(_field), hint("template", "string")] = Field(
        description="A path such as `order.total`, or a template. It may be missing.",
        json_schema_extra={"x-cauce-path": True},
    )
    operator: Choice[Operator] = Field(default="equals", description="How the field is tested.")
    value: Templated = Field(default=None, validate_default=True, description="What it is compared with.")

    @field_validator("value")
    @classmethod
    def _check_pattern(cls, value: Template, info: ValidationInfo) -> Template:
        if info.data.get("operator") == "regex" and value.is_constant and value.source is not None:
            _pattern(parse_text(value.source))
        return value

    @model_validator(mode="after")
    def _check_value_is_given(self) -> Self:
        if self.operator in _COMPARISONS and "value" not in self.model_fields_set:
            raise Mistakes([(("value",), f'the operator {show(self.operator)} needs a "value"')])
        return self

    def holds(self, context: Context) -> bool:
        found = self.field.probe(context)
        if found is MISSING:
            found = None
        compare = _COMPARISONS.get(self.operator)
        if compare is None:
            return _TESTS[self.operator](found)
        try:
            return compare(found, self.value.render(context))
        except ValueError as error:
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"the condition on {show(self.field.source)}: {error}") from None

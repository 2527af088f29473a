"""The `{field, operator, value}` tests of `decision` and `switch`."""

import time
from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from cauce.workflow.comparisons import COMPARISONS, TESTS, check_pattern
from cauce.workflow.config import Choice, Mistakes, Section, Templated, checked_template, hint
from cauce.workflow.context import Context
from cauce.workflow.effort import STEPS_PER_SECOND, spend
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.scalars import parse_text
from cauce.workflow.templates import Template, compile_path
from cauce.workflow.values import MISSING, Json
from cauce.workflow.wording import show

Operator = Literal[
    "equals", "not_equals", "greater_than", "less_than", "greater_or_equal", "less_or_equal",
    "contains", "not_contains", "starts_with", "ends_with", "in", "not_in", "regex",
    "is_empty", "is_not_empty", "exists", "not_exists", "is_true", "is_false",
    "==", "!=", ">", "<", ">=", "<=",
]  # fmt: skip


_SHORT_CHARS = 256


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
            check_pattern(parse_text(value.source))
        return value

    @model_validator(mode="after")
    def _check_value_is_given(self) -> Self:
        if self.operator in COMPARISONS and "value" not in self.model_fields_set:
            raise Mistakes([(("value",), f'the operator {show(self.operator)} needs a "value"')])
        return self

    def holds(self, context: Context) -> bool:
        found = self.field.probe(context)
        if found is MISSING:
            found = None
        compare = COMPARISONS.get(self.operator)
        value = None if compare is None else self.value.render(context)
        # What native code costs depends too much on the data to be told beforehand, so it is timed.
        began_s = None
        if self.operator == "regex" or _is_large(found) or _is_large(value):
            spend(context, 1)
            began_s = time.thread_time()
        try:
            return TESTS[self.operator](found) if compare is None else compare(context, found, value)
        except ValueError as error:
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"the condition on {show(self.field.source)}: {error}") from None
        finally:
            if began_s is not None:
                context.spent_steps += int((time.thread_time() - began_s) * STEPS_PER_SECOND)


def _is_large(value: Json) -> bool:
    if type(value) is str:
        return len(value) > _SHORT_CHARS
    return type(value) is list or type(value) is dict or (type(value) is int and value.bit_length() > _SHORT_CHARS)

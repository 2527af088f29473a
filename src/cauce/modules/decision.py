from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from cauce.workflow.conditions import Condition
from cauce.workflow.config import Choice, NodeConfig, Targets, TemplatedFlag
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result
from cauce.workflow.templates.values import is_truthy
from cauce.workflow.values import MISSING, Json


class DecisionConfig(NodeConfig):
    """Sends its input down one of two paths. With no conditions, it takes the true one."""

    conditions: tuple[Condition, ...] = Field(default=(), description="The tests to make.")
    match: Choice[Literal["all", "any"]] = Field(default="all", description="How many of them must hold.")
    condition: TemplatedFlag | None = Field(default=None, description="One template, instead of `conditions`.")
    true_path: Targets = Field(default=(), description="Where to go if it holds. Without it, `nextModule`.")
    false_path: Targets = Field(default=(), description="Where to go otherwise.")

    @field_validator("condition")
    @classmethod
    def _check_one_form(cls, condition: object, info: ValidationInfo) -> object:
        if condition is not None and info.data.get("conditions"):
            raise ValueError('give "condition" or "conditions", not both')
        return condition


def run(data: Json, config: DecisionConfig, context: Context) -> Result:
    return {
        "data": data,
        "nextModule": (config.true_path or config.next_module) if _holds(config, context) else config.false_path,
    }


def _holds(config: DecisionConfig, context: Context) -> bool:
    if config.condition is not None:
        value = config.condition.probe(context)
        return value is not MISSING and is_truthy(value)
    # One false condition settles "all", and one true condition settles "any".
    decisive = config.match == "any"
    for condition in config.conditions:
        if condition.holds(context) is decisive:
            return decisive
    return not (decisive and config.conditions)


MODULE = Module(type="decision", category="Flow", config=DecisionConfig, run=run, offers_next=False)

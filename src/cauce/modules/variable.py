from typing import Self

from pydantic import Field, model_validator

from cauce.workflow.actions import UseVariable, VariableOperation
from cauce.workflow.config import (
    Choice,
    DynamicKey,
    Mistakes,
    NodeConfig,
    Templated,
)
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Module, Result
from cauce.workflow.scalars import as_number
from cauce.workflow.values import Json
from cauce.workflow.wording import show


class VariableConfig(NodeConfig):
    """Reads or changes a memory variable, atomically across the cluster.

    Its output is `{"key", "value"}`, with the value after the action.
    """

    action: Choice[VariableOperation] = Field(default="get", description="What to do.")
    key: DynamicKey = Field(description="The variable's name.")
    value: Templated | None = Field(default=None, description="What to set, or how much to add: 1 by default, from 0.")

    @model_validator(mode="after")
    def _check_value(self) -> Self:
        if self.action == "set" and "value" not in self.model_fields_set:
            message = 'the action "set" needs a "value"'
        elif self.value is None:
            return self
        elif self.action in ("get", "delete"):
            message = f'the action {show(self.action)} takes no "value"; use "set" or "increment"'
        elif self.action == "increment" and self.value.is_constant and as_number(self.value.source) is None:
            message = _not_a_number(self.value.source)
        else:
            return self
        raise Mistakes([(("value",), message)])


def run(data: Json, config: VariableConfig, context: Context) -> Result:
    value = None if config.value is None else config.value.render(context)
    if config.action == "increment":
        amount = 1 if config.value is None else as_number(value)
        if amount is None:
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"value: {_not_a_number(value)}")
        value = amount
    return {"_action": UseVariable(config.action, config.key.render(context), value)}


def _not_a_number(value: Json) -> str:
    return f"expected a number to add, found {show(value)}"


MODULE = Module(type="variable", category="Data", config=VariableConfig, run=run, uses_memory=True)

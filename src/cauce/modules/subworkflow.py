from typing import Annotated, Self

from pydantic import Field, model_validator

from cauce.workflow.actions import StartChild
from cauce.workflow.config import (
    INPUT,
    Dynamic,
    DynamicKey,
    Mistakes,
    NodeConfig,
    Templated,
    dynamic,
    hint,
)
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.levels import Since
from cauce.workflow.marks import Names
from cauce.workflow.module import Module, Result
from cauce.workflow.scalars import parse_name
from cauce.workflow.values import Json


class SubworkflowConfig(NodeConfig):
    """Runs another workflow. Its output or error is the child's, and cancelling the run cancels the child."""

    workflow: Annotated[Dynamic[str], dynamic(parse_name), hint("template", "string"), Names("workflow")] = Field(
        description="The child's name."
    )
    input: Templated = Field(default=INPUT, validate_default=True, description="The child's input.")
    wait: bool = Field(
        default=True, description='If false, the output is `{"workflowId"}` at once and the child is independent.'
    )
    id: Annotated[DynamicKey | None, Since(2)] = Field(
        default=None,
        description="With `wait: false`, the child's run id. If a run has had that id, none is started, and the output "
        "has `existing: true`.",
    )

    @model_validator(mode="after")
    def _waits_only_for_its_own(self) -> Self:
        if self.id is not None and self.wait:
            raise Mistakes([(("id",), 'a run with this id may be another\'s child, so it needs "wait": false')])
        return self


def run(data: Json, config: SubworkflowConfig, context: Context) -> Result:
    id = config.id.render(context) if config.id else ""
    if id in (".", ".."):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"id: {id!r} cannot be part of a URL")
    return {"_action": StartChild(config.workflow.render(context), config.input.render(context), config.wait, id)}


MODULE = Module(type="subworkflow", category="Flow", config=SubworkflowConfig, run=run, default_retries=0)

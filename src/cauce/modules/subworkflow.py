from typing import Annotated

from pydantic import Field

from cauce.workflow.actions import StartChild
from cauce.workflow.config import (
    INPUT,
    Dynamic,
    NodeConfig,
    Templated,
    dynamic,
    hint,
)
from cauce.workflow.context import Context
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


def run(data: Json, config: SubworkflowConfig, context: Context) -> Result:
    return {"_action": StartChild(config.workflow.render(context), config.input.render(context), config.wait)}


MODULE = Module(type="subworkflow", category="Flow", config=SubworkflowConfig, run=run, default_retries=0)

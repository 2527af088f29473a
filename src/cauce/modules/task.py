from pydantic import Field

from cauce.workflow.actions import OfferTask
from cauce.workflow.config import INPUT, DynamicKey, NodeConfig, Templated
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json


class TaskConfig(NodeConfig):
    """Offers work to an outside gRPC worker. Its output is what the worker returns."""

    task_type: DynamicKey = Field(description="The kind of task, by which workers ask for it.")
    input: Templated = Field(default=INPUT, validate_default=True, description="What the worker gets.")


def run(data: Json, config: TaskConfig, context: Context) -> Result:
    return {"_action": OfferTask(config.task_type.render(context), config.input.render(context))}


MODULE = Module(type="task", category="Integrations", config=TaskConfig, run=run)

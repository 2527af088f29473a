from pydantic import Field

from cauce.workflow.actions import Publish
from cauce.workflow.config import INPUT, DynamicDurationMs, DynamicKey, DynamicText, NodeConfig, Templated
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json


class PublishConfig(NodeConfig):
    """Sends a message to a `wait` node in any run, and passes its input on."""

    message: DynamicKey = Field(description="The message's name.")
    key: DynamicText = Field(default="", validate_default=True, description="Which one, such as an order's id.")
    data: Templated = Field(default=INPUT, validate_default=True, description="What the waiter gets.")
    ttl: DynamicDurationMs = Field(
        default="1h", validate_default=True, description="How long it is kept if nothing waits for it yet."
    )


def run(data: Json, config: PublishConfig, context: Context) -> Result:
    message, key = config.message.render(context), config.key.render(context)
    return {"_action": Publish(message, key, config.data.render(context), config.ttl.render(context))}


MODULE = Module(type="publish", category="Waiting", config=PublishConfig, run=run)

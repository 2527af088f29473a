from pydantic import Field, ValidationInfo, field_validator

from cauce.workflow.actions import AwaitMessage
from cauce.workflow.config import (
    DynamicKey,
    DynamicText,
    NodeConfig,
    Targets,
)
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json


class WaitConfig(NodeConfig):
    """Waits for a message, whose data becomes the output.

    The message may come earlier, within its `ttl`, or later. It reaches one waiter, the oldest.
    """

    message: DynamicKey = Field(description="The message's name.")
    key: DynamicText = Field(default="", validate_default=True, description="Which one, such as an order's id.")
    timeout_path: Targets = Field(
        default=(), description="Where the input goes once `timeout` has passed. Without it, the node then fails."
    )

    @field_validator("timeout_path")
    @classmethod
    def _check_timeout(cls, path: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if path and "timeout_ms" in info.data and info.data["timeout_ms"] is None:
            raise ValueError('"timeoutPath" is never taken without a "timeout"')
        return path


def run(data: Json, config: WaitConfig, context: Context) -> Result:
    message, key = config.message.render(context), config.key.render(context)
    return {"_action": AwaitMessage(message, key, config.timeout_path or None)}


MODULE: Module[WaitConfig] = Module(
    type="wait",
    category="Waiting",
    config=WaitConfig,
    run=run,
    default_retries=0,
    awaits=lambda it: it.message.constant,
)

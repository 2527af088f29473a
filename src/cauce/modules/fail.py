from pydantic import Field

from cauce.workflow.config import DynamicKey, NodeConfig, TemplatedText
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json


class FailConfig(NodeConfig):
    """Fails, without retries."""

    message: TemplatedText = Field(
        default="the run reached a fail node", validate_default=True, description="The error's message."
    )
    error_type: DynamicKey = Field(
        default=ErrorType.UNKNOWN_ERROR.value, validate_default=True, description="The error's type, of your choosing."
    )


def run(data: Json, config: FailConfig, context: Context) -> Result:
    raise NodeError(config.error_type.render(context), config.message.render_text(context))


MODULE = Module(
    type="fail", category="Flow", config=FailConfig, run=run, default_retries=0, offers_next=False, gives_up=True
)

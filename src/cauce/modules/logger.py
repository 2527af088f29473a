from pydantic import Field

from cauce.workflow.config import INPUT, Choice, NodeConfig, Templated
from cauce.workflow.context import Context, Level
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json


class LoggerConfig(NodeConfig):
    """Adds a line to the run's traces, and passes its input on."""

    level: Choice[Level] = Field(default="INFO", description="The line's severity.")
    message: Templated = Field(default=INPUT, validate_default=True, description="The line. Objects appear as JSON.")


def run(data: Json, config: LoggerConfig, context: Context) -> Result:
    context.trace(config.level, config.message.render_text(context))
    return {"data": data}


MODULE = Module(type="logger", category="Data", config=LoggerConfig, run=run)

from pydantic import Field

from cauce.workflow.config import NodeConfig, Templated
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json
from cauce.workflow.wording import show


class TransformConfig(NodeConfig):
    """Builds new data from templates."""

    output: Templated = Field(description="Any value, with templates in its texts.")
    keep_input: bool = Field(default=False, description="Lay the output's fields over the input's.")


def run(data: Json, config: TransformConfig, context: Context) -> Result:
    output = config.output.render(context)
    if not config.keep_input or data is None:
        return {"data": output}
    if isinstance(data, dict) and isinstance(output, dict):
        return {"data": data | output}
    found = f"the output is {show(output)}" if isinstance(data, dict) else f"the input is {show(data)}"
    raise NodeError(ErrorType.TEMPLATE_ERROR, f"keepInput lays one object over another, but {found}")


MODULE = Module(type="transform", category="Data", config=TransformConfig, run=run, dataset_keys=())

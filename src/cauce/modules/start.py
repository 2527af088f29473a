from pydantic import Field

from cauce.workflow.config import NodeConfig, Templated
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json


class StartConfig(NodeConfig):
    """Begins a run. Its output is the trigger's data, laid over `initialData`."""

    initial_data: Templated | None = Field(default=None, description="Defaults for the trigger's data.")


def run(data: Json, config: StartConfig, context: Context) -> Result:
    if config.initial_data is None:
        return {"data": data}
    initial = config.initial_data.render(context)
    if data is None or data == {}:
        return {"data": initial}
    return {"data": initial | data if isinstance(initial, dict) and isinstance(data, dict) else data}


MODULE = Module(type="start", category="Flow", config=StartConfig, run=run)

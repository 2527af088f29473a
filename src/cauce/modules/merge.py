from pydantic import Field

from cauce.workflow.config import NodeConfig
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result, Shape
from cauce.workflow.values import Json


class MergeConfig(NodeConfig):
    """Joins branches, or closes a loop, once nothing else can reach it.

    Joining gives `{"merged": {sourceId: data}, "mergedResult": [data, …]}`, in the order of the sources in `modules`.
    Closing a loop gives `{"mergedResult": [data, …], "_batchSteps": [{"iteration", "data"}, …]}`, in item order.
    """

    iterator: str | None = Field(default=None, description="The id of the iterator that it closes.")
    collect: bool = Field(default=True, description='If false, the output is only `{"count"}`.')


def run(data: Json, config: MergeConfig, context: Context) -> Result:
    # The engine gathers what arrives. For a loop that collects nothing, it has only kept the count.
    if config.collect or "mergedResult" not in data:
        return {"data": data}
    return {"data": {"count": len(data["mergedResult"])}}


MODULE = Module(type="merge", category="Flow", config=MergeConfig, run=run, shape=Shape.JOIN)

from cauce.workflow.config import NodeConfig
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json


class EndConfig(NodeConfig):
    """Ends its branch. Its output is its input."""


def run(data: Json, config: EndConfig, context: Context) -> Result:
    return {"data": data, "nextModule": ()}


MODULE = Module(type="end", category="Flow", config=EndConfig, run=run, offers_next=False)

from typing import Literal

from pydantic import Field

from cauce.workflow.conditions import Condition
from cauce.workflow.config import Choice, NodeConfig, Targets
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json


class Route(Condition):
    next_module: Targets = Field(default=(), description="Where to go if it holds.")


class SwitchConfig(NodeConfig):
    """Sends its input down the routes whose conditions hold."""

    routes: tuple[Route, ...] = Field(default=(), description="Conditions with their targets, tried in order.")
    mode: Choice[Literal["first_match", "all_matches"]] = Field(
        default="first_match", description="Take the first route that holds, or all that do."
    )
    default_path: Targets = Field(default=(), description="Where to go if none holds. Without it, `nextModule`.")


def run(data: Json, config: SwitchConfig, context: Context) -> Result:
    matches = []
    for route in config.routes:
        if route.holds(context):
            matches.append(route)
            if config.mode == "first_match":
                break
    if not matches:
        return {"data": data, "nextModule": config.default_path or config.next_module}
    return {"data": data, "nextModule": tuple(dict.fromkeys(node for route in matches for node in route.next_module))}


MODULE = Module(type="switch", category="Flow", config=SwitchConfig, run=run, offers_next=False)

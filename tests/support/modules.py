"""Modules that go on over several steps, written as a plug-in would write them."""

from cauce.workflow.actions import AwaitMessage, Effect, OpenScopes
from cauce.workflow.config import NodeConfig, Targets
from cauce.workflow.module import Module
from cauce.workflow.registry import installed_modules


def _first_page(data, config, context):
    return {"_action": Effect({"page": 1}), "_state": 1}


def _next_page(data, config, context, resumption):
    """Each answer is `{items, more}`."""
    page, number = resumption.output, resumption.state + 1
    if page["more"]:
        return {"_action": Effect({"page": number}), "_state": number, "_part": page["items"]}
    return {"data": [item for part in (*resumption.parts(), page["items"]) for item in part]}


class AskConfig(NodeConfig):
    yes: Targets = ()
    no: Targets = ()


def _ask(data, config, context):
    return {"_action": AwaitMessage("answer", context.workflowId), "_state": None, "_catch": True}


def _answered(data, config, context, resumption):
    return {"data": resumption.error or data, "nextModule": config.yes if resumption.output else config.no}


class CrewConfig(NodeConfig):
    tools: dict[str, Targets]


def _consult(data, config, context, results=None):
    return {"_action": Effect({"results": results}), "_state": "consulting"}


def _act(data, config, context, resumption):
    """Each answer is a list of tools to call, or else the output."""
    if resumption.state == "calling":
        return _consult(data, config, context, resumption.output)
    if not isinstance(calls := resumption.output, list):
        return {"data": calls}
    return {"_action": OpenScopes(calls, len(calls), [config.tools[call] for call in calls]), "_state": "calling"}


def _tools(config):
    return [target for targets in config.tools.values() for target in targets]


MODULES = {
    **installed_modules(),
    "pages": Module(type="pages", config=NodeConfig, run=_first_page, resume=_next_page, format_level=2),
    "ask": Module(type="ask", config=AskConfig, run=_ask, resume=_answered, default_retries=0, format_level=2),
    "crew": Module(type="crew", config=CrewConfig, run=_consult, resume=_act, branches=_tools, format_level=2),
}

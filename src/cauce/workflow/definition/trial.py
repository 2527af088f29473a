"""A definition as a draft run follows it: apart from its workflow's live runs, and perhaps only up to one node."""

from collections import defaultdict
from dataclasses import replace

from cauce.workflow.definition.graph import reach
from cauce.workflow.definition.problems import DefinitionError, Problem
from cauce.workflow.definition.workflow import Node, Workflow
from cauce.workflow.wording import no_such, show


def for_trial(workflow: Workflow, stop_after: str, trigger: str = "") -> Workflow:
    """Raises DefinitionError if there is no such trigger, or if no run could come to `stop_after`."""
    if trigger and trigger not in workflow.triggers:
        raise DefinitionError([Problem("trigger", no_such("trigger", trigger))])
    start = workflow.triggers[trigger].start if trigger else workflow.start
    # A slot would hold up or skip live runs, and an error workflow would raise an alarm.
    options = workflow.options.model_copy(
        update=dict.fromkeys(("concurrency", "throttle", "debounce", "error_workflow"))
    )
    # Its own copy of the variables is what it writes to, so it needs one even if no template reads them.
    reads_memory = workflow.reads_memory or any(node.module.uses_memory for node in workflow.nodes.values())
    nodes = _up_to(workflow, start, stop_after) if stop_after else workflow.nodes
    return replace(workflow, options=options, reads_memory=reads_memory, nodes=nodes)


def _up_to(workflow: Workflow, start: str, last: str) -> dict[str, Node]:
    nodes = workflow.nodes
    if last not in nodes:
        raise DefinitionError([Problem("stopAfter", no_such("node", last))])
    sources = defaultdict(list)
    for node in nodes.values():
        for target in node.targets | node.branches:
            sources[target].append(node.id)
    leading = reach([last], sources.__getitem__)
    if start not in leading:
        other = next((id for id, each in workflow.triggers.items() if each.start in leading), None)
        advice = f"; run it as the trigger {show(other)}" if other else ""
        raise DefinitionError([Problem("stopAfter", f"no path leads from the start to {show(last)}{advice}")])
    # A node's own branches are part of its work.
    inside = reach(
        (first for id in leading for first in nodes[id].branches), lambda id: nodes[id].targets | nodes[id].branches
    )
    # Its failure is what the run is to show, so nothing handles it.
    config = nodes[last].config.model_copy(update={"error_path": (), "continue_on_error": False})
    return {id: replace(node, left_out=id not in leading and id not in inside) for id, node in nodes.items()} | {
        last: replace(nodes[last], config=config, last=True)
    }

"""Whether a loop's nodes would do the same with a batch that is a dataset as with one that is a list.

If so, its rows need never enter the log. In any doubt the answer is no, which costs only speed.
"""

import re
from collections.abc import Iterator

from cauce.workflow.definition.graph import reach
from cauce.workflow.definition.workflow import Node, Workflow
from cauce.workflow.values import Json

_BOUND_KEYS = ("query",)
"""In SQL a template inside a longer text is still a whole value."""


def takes_datasets(workflow: Workflow, loop: str) -> bool:
    nodes, first = workflow.nodes, workflow.nodes[loop].config.next_module
    closer = workflow.graph.closer.get(loop)
    if closer in first or workflow.reads_context:
        return False
    body = reach(first, lambda id: nodes[id].targets, closer)
    return all(_takes(nodes[id], workflow.document["modules"][id].get("config") or {}, id in first) for id in body)


def _takes(node: Node, config: dict[str, Json], gets_batch: bool) -> bool:
    keys = node.module.dataset_keys
    # A failure that is handled hands the input on.
    if gets_batch and (keys is None or node.config.error_path or node.config.continue_on_error):
        return False
    name = "(?:_item|_input)" if gets_batch else "_item"
    whole, counted = re.compile(rf"\{{\{{\s*{name}\s*\}}\}}"), re.compile(rf"\b{name}\.length\b")
    for key, value in config.items():
        for text in _texts(value):
            if key in (keys or ()) and (key in _BOUND_KEYS or whole.fullmatch(text)):
                text = whole.sub("", text)
            if re.search(rf"\b{name}\b", counted.sub("", text)):
                return False
    return True


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _texts(child)

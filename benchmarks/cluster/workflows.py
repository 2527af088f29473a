"""The workflows of the mixed load, and the traces that one run of each must leave."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Document = dict[str, Any]

SCHEDULED = "tick"
COUNTERS = ("order", "child")
"""The workflows that add one to their variable `count` in each run."""
PERSISTENT = {"retries": 10, "retryDelay": "200ms", "timeout": "10s"}
"""Enough to outlast a partition from the mock."""


@dataclass(frozen=True)
class Traces:
    effects: tuple[str, ...]
    """In order: each carries the answer to the one before."""
    steps: Mapping[str, Mapping[str, int]]
    """How often each node succeeds, for the workflow and for its child."""
    outputs: Mapping[str, Document] = field(default_factory=dict)
    """Fields that a node's last output must have."""


def once_each(*nodes: str) -> dict[str, int]:
    return dict.fromkeys(("start", *nodes), 1)


TRACES = {
    "order": Traces(("reserve", "ship"), {"order": once_each("reserve", "pause", "ship", "count")}),
    "parent": Traces(
        ("work", "report"),
        {"parent": once_each("tell", "call", "report"), "child": once_each("hear", "count", "work")},
    ),
    "batch": Traces(("item0", "item1", "item2"), {"batch": once_each("each", "join") | {"item": 3}}),
    "payment": Traces(("charge",), {"payment": once_each("charge")}),
}
AT_MOST_ONCE = "charge"


def chain(name: str, nodes: Mapping[str, Document], **options: object) -> Document:
    """A workflow that anyone may call, and whose nodes follow one another. Each is its config and its `type`."""
    ids = ["start", *nodes]
    modules = {}
    for id, following, node in zip(ids, [*nodes, None], [{"type": "start"}, *nodes.values()], strict=True):
        config = {key: value for key, value in node.items() if key != "type"}
        modules[id] = {"type": node["type"], "config": config | {"nextModule": following}}
    return {"name": name, "start": "start", "modules": modules, "webhook": {"auth": "none"}, **options}


def effect(mock_url: str, name: str, previous: str = "0", **config: object) -> Document:
    query = {"ticket": "{{steps.start.ticket}}", "effect": name, "previous": previous}
    return {"type": "http", "method": "POST", "url": mock_url, "query": query, **PERSISTENT, **config}


def mixed_workflows(mock_url: str) -> list[Document]:
    count = {"type": "variable", "action": "increment", "key": "count"}
    message = {"message": "go", "key": "{{ticket}}"}
    order = {
        "reserve": effect(mock_url, "reserve"),
        "pause": {"type": "delay", "duration": "300ms"},
        "ship": effect(mock_url, "ship", "{{serial}}"),
        "count": count,
    }
    parent = {
        "tell": {"type": "publish", **message},
        "call": {"type": "subworkflow", "workflow": "child"},
        "report": effect(mock_url, "report", "{{serial}}"),
    }
    child = {"hear": {"type": "wait", **message}, "count": count, "work": effect(mock_url, "work")}
    batch = {
        "each": {"type": "iterator", "items": [0, 1, 2]},
        "item": effect(mock_url, "item{{_index}}"),
        "join": {"type": "merge"},
    }
    payment = {"charge": effect(mock_url, AT_MOST_ONCE, atMostOnce=True)}
    return [
        chain("child", child),
        chain("order", order),
        chain("parent", parent),
        chain("batch", batch),
        chain("payment", payment),
    ]


def scheduled_workflow(active: bool) -> Document:
    note = {"type": "transform", "output": {"instant": "{{_run.scheduledAt}}"}}
    return chain(SCHEDULED, {"note": note}, schedule="* * * * * *", missedRuns="all", active_schedule=active)

"""Tells which nodes of a draft are recorded ones under new ids, and gives a recorded run those ids."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from cauce.history_client.views import Run, Step
from cauce.records.values import Failure
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.values import dumps

_Trait = Callable[[Workflow, str], Hashable]


def find_renames(old: Workflow, new: Workflow) -> dict[str, str]:
    """A node that is gone became a new one with its settings, or else a new one of its type in its place.

    A wrong guess hides nothing, since the two are then compared like any other node and its recording.
    """
    renames: dict[str, str] = {}

    def pair(olds: Iterable[str], news: Iterable[str], trait: _Trait) -> list[tuple[str, str]]:
        taken = set(renames.values())
        gone = _grouped(old, (node for node in olds if node not in new.nodes and node not in renames), trait)
        added = _grouped(new, (node for node in news if node not in old.nodes and node not in taken), trait)
        pairs = list(_matches(gone, added))
        renames.update(pairs)
        return pairs

    pair(old.nodes, new.nodes, _settings)
    pair([old.start], [new.start], _type)
    matched = [*renames.items(), *((node, node) for node in old.nodes if node in new.nodes)]
    while matched:
        before, after = matched.pop()
        matched += pair(old.nodes[before].targets, new.nodes[after].targets, _type)
    return renames


def with_renames(run: Run, renames: Mapping[str, str]) -> Run:
    """Users' data stays as it was: where it holds an id, as a merge's output does, the draft does differ."""

    def node(node_id: str) -> str:
        return renames.get(node_id, node_id)

    def failure(error: Failure | None) -> Failure | None:
        return error and replace(error, node=node(error.node))

    def step(old: Step) -> Step:
        attempts = [replace(attempt, error=failure(attempt.error)) for attempt in old.attempts]
        targets = tuple(map(node, old.next))
        return replace(old, node=node(old.node), next=targets, error=failure(old.error), attempts=attempts)

    return replace(run, error=failure(run.error), steps=list(map(step, run.steps)))


def _grouped(workflow: Workflow, nodes: Iterable[str], trait: _Trait) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for node in sorted(nodes, key=lambda node: workflow.nodes[node].order):
        groups[trait(workflow, node)].append(node)
    return groups


def _matches(gone: dict[Hashable, list[str]], added: dict[Hashable, list[str]]) -> Iterator[tuple[str, str]]:
    for trait, olds in gone.items():
        if len(news := added.get(trait, [])) == len(olds):
            yield from zip(olds, news, strict=True)


def _type(workflow: Workflow, node: str) -> str:
    return workflow.nodes[node].module.type


def _settings(workflow: Workflow, node: str) -> tuple[str, bytes]:
    """Without its label and its connections, which a rename may have changed too."""
    targets = workflow.nodes[node].targets
    config = workflow.document["modules"].get(node, {}).get("config") or {}
    settings = {
        key: value
        for key, value in sorted(config.items())
        if key != "label" and targets.isdisjoint(map(str, value if isinstance(value, list) else [value]))
    }
    return _type(workflow, node), dumps(settings)

"""A run's steps as a tree, in which each iteration hangs under its iterator."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cauce.cli.run_text import opens_branches

_SHOWN_ITERATIONS = 3
_SHOWN_UNUSUAL_ITERATIONS = 10


@dataclass
class Branch:
    step: Any
    iterations: dict[int, list["Branch"]] = field(default_factory=lambda: defaultdict(list))

    @property
    def went_well(self) -> bool:
        inner = (branch for branches in self.iterations.values() for branch in branches)
        return self.step["status"] == "success" and all(branch.went_well for branch in inner)


class Line(NamedTuple):
    guide: str
    """The tree's lines before it."""
    below: str
    """The same for further lines about it."""
    subject: Any
    """A step, or text."""


def grow(steps: Iterable[Any], modules: Mapping[str, Any]) -> list[Branch]:
    """A step names the indexes of its iterations but not their iterators, so those are found along the edges."""
    trunk: list[Branch] = []
    # By a scope's path: the iterator whose body starts at a node, the list that a node was sent to, the last list.
    opened_by: dict[tuple[tuple[int, ...], str], Branch] = {}
    sent_to: dict[tuple[tuple[int, ...], str], list[Branch]] = {}
    latest: dict[tuple[int, ...], list[Branch]] = {}
    calling: dict[tuple[int, ...], Branch] = {}
    for step in steps:
        path, node, branch = tuple(step["iteration"]), step["nodeId"], Branch(step)
        if path and (iterator := opened_by.get((path[:-1], node))):
            siblings = iterator.iterations[path[-1]]
        elif path and path[:-1] in calling and (path, node) not in sent_to:
            siblings = calling[path[:-1]].iterations[path[-1]]
        else:
            siblings = sent_to.pop((path, node), []) or latest.get(path, trunk)
        siblings.append(branch)
        latest[path] = siblings
        if opens_branches(step):
            calling[path] = branch
        elif modules[node]["type"].lower() == "iterator":
            calling.pop(path, None)
            opened_by |= {(path, first): branch for first in _targets(modules[node])}
        else:
            sent_to |= {(path, target): siblings for target in step["next"]}
    return trunk


def lines(branches: list[Branch], *, every_iteration: bool, guide: str = "") -> Iterator[Line]:
    for position, branch in enumerate(branches, 1):
        here, below = _guides(guide, last=position == len(branches))
        yield Line(here, below + ("│  " if branch.iterations else "   "), branch.step)
        shown = sorted(branch.iterations) if every_iteration else _worth_showing(branch)
        left_out = len(shown) < len(branch.iterations)
        for index in shown:
            at, under = _guides(below, last=index == shown[-1] and not left_out)
            yield Line(at, under, f"{'call' if opens_branches(branch.step) else 'item'} {index}")
            yield from lines(branch.iterations[index], every_iteration=every_iteration, guide=under)
        if left_out:
            yield Line(*_guides(below, last=True), "other items (--all)")


def _worth_showing(iterator: Branch) -> list[int]:
    indexes = sorted(iterator.iterations)
    unusual = [index for index in indexes if not all(branch.went_well for branch in iterator.iterations[index])]
    return sorted({*indexes[:_SHOWN_ITERATIONS], *unusual[:_SHOWN_UNUSUAL_ITERATIONS]})


def _guides(guide: str, *, last: bool) -> tuple[str, str]:
    return (f"{guide}└─ ", f"{guide}   ") if last else (f"{guide}├─ ", f"{guide}│  ")


def _targets(module: Any) -> list[str]:
    targets = (module.get("config") or {}).get("nextModule")
    return [str(target) for target in (targets if isinstance(targets, list) else [targets]) if target]

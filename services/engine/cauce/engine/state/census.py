"""Counts of what a scope holds, so that a step costs no more among thousands of branches than among two.

A census is no part of the state. It is good for one value of its scope alone, told by identity, so after a rollback or
a reload it is simply taken again.
"""

from collections.abc import Iterable

from cauce.engine.state.values import OpenStep, Scope, Token
from cauce.records.values import WaitKind

_WIDE = 32
"""Below this many branches, counting again is cheaper than keeping count."""
_MOST_KEPT = 256


class Census:
    __slots__ = ("holding", "loops", "open", "queued", "scope")

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.queued: dict[str, int] = {}
        self.open: dict[str, int] = {}
        """Both by node."""
        self.holding = 0
        """Open steps that hold the queue."""
        self.loops: dict[int, None] = {}
        for token in scope.queue:
            _count(self.queued, token.node, 1)
        for id, step in scope.open.items():
            self.count_step(id, step, 1)

    def count_step(self, id: int, step: OpenStep, change: int) -> None:
        _count(self.open, step.token.node, change)
        self.holding += change * step.holds_queue
        if step.waiting.kind is WaitKind.LOOP:
            if change > 0:
                self.loops[id] = None
            else:
                del self.loops[id]


class Censuses(dict[str, Census]):
    """Of the wide scopes that were used last, by their keys."""

    def of(self, key: str, scope: Scope) -> Census:
        if len(scope.queue) + len(scope.open) < _WIDE:
            if self:
                self.pop(key, None)
            return Census(scope)
        if (census := self.get(key)) is None or census.scope is not scope:
            census = self[key] = Census(scope)
            if len(self) > _MOST_KEPT:
                del self[next(iter(self))]
        return census

    def follow(
        self, key: str, before: Scope, after: Scope, step: int, taken: Iterable[Token], added: Iterable[Token]
    ) -> None:
        """Of the open steps, only `step` may differ between the two."""
        if (census := self.get(key)) is None or census.scope is not before:
            return
        census.scope = after
        for tokens, scope, change in ((taken, before, -1), (added, after, 1)):
            for token in tokens:
                _count(census.queued, token.node, change)
            if (open := scope.open.get(step)) is not None:
                census.count_step(step, open, change)


def _count(counts: dict[str, int], node: str, change: int) -> None:
    if total := counts.get(node, 0) + change:
        counts[node] = total
    else:
        del counts[node]

"""A queue for each share, served lightest first."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import Generic, TypeAlias, TypeVar

T = TypeVar("T")

Share: TypeAlias = tuple[str, str, str]
"""Whose work it is, from the widest name to the narrowest: in the engine, namespace, workflow and credential."""

NOBODY: Share = ("", "", "")
"""Work whose owner is not known. It takes its turns as one more share."""

_IDLE_SHARES_KEPT = 1_024


class _Branch(Generic[T]):
    """The shares that begin with the same names. Only a leaf has items."""

    __slots__ = ("children", "items", "line", "load", "name", "parent", "place", "served")

    def __init__(self, parent: "_Branch[T] | None", name: str) -> None:
        self.parent = parent
        self.name = name
        self.children: dict[str, _Branch[T]] = {}
        self.items: deque[T] = deque()
        self.load = 0
        self.line: list[tuple[int, int, _Branch[T]]] = []
        """The children that have items, by load and then by arrival."""
        self.place: tuple[int, int, _Branch[T]] | None = None
        """Its entry in its parent's line."""
        self.served = 0
        """The load that a child had when it was last served."""


class FairQueue(Generic[T]):
    """Serves the namespace with the least load, in it the workflow with the least, and so on. Each share is FIFO.

    Load is what `charge` says. It is either what a share holds now, and gives back with a negative charge, or what
    it has `spent`. A share that has spent nothing for a while joins level with the others: it cannot save up turns.
    """

    def __init__(self, *, spent: bool = False) -> None:
        self.shares = 0
        """How many have items."""
        self._spent = spent
        self._root: _Branch[T] = _Branch(None, "")
        self._leaves: dict[Share, _Branch[T]] = {}
        self._arrivals = count()

    def push(self, share: Share, item: T) -> None:
        branch = self._leaves.get(share) or self._grow(share)
        branch.items.append(item)
        if branch.place is None:
            self.shares += 1
            while branch.place is None and (parent := branch.parent) is not None:
                if self._spent:
                    branch.load = max(branch.load, parent.served + 1)
                self._join_line(branch, parent)
                branch = parent

    def pop(self) -> T:
        """The oldest item of the lightest share."""
        branch = self._root
        while line := branch.line:
            branch.served, _, branch = line[0]
        item = branch.items.popleft()
        if not branch.items:
            self._rest(branch)
        return item

    def heads(self) -> Iterator[T]:
        """The oldest item of each share, lightest first. Stop iterating once the queue is changed."""
        return _heads(self._root)

    def remove(self, share: Share, item: T) -> None:
        leaf = self._leaves[share]
        leaf.items.remove(item)
        if not leaf.items:
            self._rest(leaf)

    def length(self, share: Share) -> int:
        return len(leaf.items) if (leaf := self._leaves.get(share)) else 0

    def charge(self, share: Share, amount: int) -> None:
        branch = leaf = self._leaves.get(share) or self._grow(share)
        while (parent := branch.parent) is not None:
            branch.load += amount
            if branch.place is not None:
                del parent.line[bisect_left(parent.line, branch.place)]
                self._join_line(branch, parent)
            branch = parent
        if len(self._leaves) > _IDLE_SHARES_KEPT:
            self._prune(leaf)

    def _join_line(self, branch: _Branch[T], parent: _Branch[T]) -> None:
        branch.place = branch.load, next(self._arrivals), branch
        insort(parent.line, branch.place)

    def _rest(self, leaf: _Branch[T]) -> None:
        self.shares -= 1
        branch = leaf
        while not branch.line and branch.place is not None and (parent := branch.parent) is not None:
            del parent.line[bisect_left(parent.line, branch.place)]
            branch.place, branch = None, parent
        if len(self._leaves) > _IDLE_SHARES_KEPT:
            self._prune(leaf)

    def _grow(self, share: Share) -> _Branch[T]:
        branch = self._root
        for name in share:
            branch = branch.children.get(name) or branch.children.setdefault(name, _Branch(branch, name))
        self._leaves[share] = branch
        return branch

    def _prune(self, branch: _Branch[T]) -> None:
        if branch.items or (branch.load and not self._spent):
            return
        names: list[str] = []
        while (parent := branch.parent) is not None:
            names.append(branch.name)
            if not branch.children:
                del parent.children[branch.name]
            branch = parent
        del self._leaves[names[2], names[1], names[0]]


def _heads(branch: _Branch[T]) -> Iterator[T]:
    if branch.items:
        yield branch.items[0]
    for _, _, child in branch.line:
        yield from _heads(child)

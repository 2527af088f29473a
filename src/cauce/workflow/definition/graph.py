"""Which merge closes which iterator, and which nodes a merge waits for."""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from cachetools import LRUCache

from cauce.workflow.effort import spend_reading
from cauce.workflow.wording import show

# A long chain of joins has quadratically many feeders, so a graph keeps only this many.
_CACHED_FEEDERS = 500_000


@dataclass(frozen=True, slots=True)
class Loop:
    """An iterator, as the graph sees it."""

    body: tuple[str, ...]
    error_path: tuple[str, ...] = ()
    continues_on_error: bool = False
    """If it fails, its error goes to `body`, in the iterator's own scope."""
    named_by: str | None = None


class Graph:
    """A scope is the run, or one iteration. Seen from the scope around it, a whole loop is one edge, from the
    iterator to its closing merge. Seen from inside, that merge is a dead end.
    """

    def __init__(self, edges: Mapping[str, Collection[str]], loops: Mapping[str, Loop], merges: Iterable[str]) -> None:
        """`edges` has every node, in the order of `modules`."""
        self.merges = frozenset(merges)
        self.closer: Mapping[str, str] = _Pairing(edges, loops, self.merges).closers()
        self._edges = edges
        self._loops = loops
        self._sources: dict[str, list[str]] = defaultdict(list)
        for node in edges:
            fallback = loops[node].body if node in loops and loops[node].continues_on_error else ()
            for target in (*self._successors(node), *fallback):
                self._sources[target].append(node)
        self._feeders: LRUCache[tuple[str, str | None], frozenset[str]] = LRUCache(
            max(_CACHED_FEEDERS, len(edges) + 1), getsizeof=lambda nodes: len(nodes) + 1
        )

    def feeders(self, merge: str, inside: str | None) -> frozenset[str]:
        """The nodes from which a branch can still reach `merge`, in the run or in an iteration of `inside`."""
        dead_end = None if inside is None else self.closer.get(inside)
        found = self._feeders.get((merge, dead_end))
        if found is None:
            reached = reach(self._sources.get(merge, ()), lambda node: self._sources.get(node, ()), dead_end)
            found = self._feeders[merge, dead_end] = frozenset(reached)
        return found

    def scope_from(self, firsts: Iterable[str], inside: str | None) -> Collection[str]:
        """The nodes that a scope which begins at `firsts` can visit, in the run or in a scope that `inside` opened."""
        return reach(firsts, self._successors, None if inside is None else self.closer.get(inside))

    def mistakes(self) -> Iterator[tuple[str, str]]:
        """The iterators whose iterations do not nest, each with a message."""
        closed_by = {merge: iterator for iterator, merge in self.closer.items()}
        inner: dict[str, list[str]] = {}
        for iterator, loop in self._loops.items():
            scope = reach(loop.body, self._successors, self.closer.get(iterator))
            inner[iterator] = [node for node in scope if node in self._loops and node != iterator]
            own = {self.closer.get(node) for node in inner[iterator]}
            stray = next((node for node in scope if node in closed_by and node not in own), None)
            if iterator in scope:
                yield iterator, _leads_back(iterator)
            elif stray is not None:
                where = f"the merge {show(stray)}, which closes {show(closed_by[stray])}"
                yield iterator, f"an iteration of {show(iterator)} reaches {where}; close it first with its own merge"
        try:
            TopologicalSorter(inner).prepare()
        except CycleError as error:
            yield error.args[1][0], _leads_back(error.args[1][0])

    def _successors(self, node: str) -> Collection[str]:
        if node not in self._loops:
            return self._edges[node]
        error_path = self._loops[node].error_path
        return (self.closer[node], *error_path) if node in self.closer else error_path


class _Pairing:
    """Closes inner iterators before outer ones. Each search is a generator, so that nesting needs no recursion."""

    def __init__(self, edges: Mapping[str, Collection[str]], loops: Mapping[str, Loop], merges: frozenset[str]) -> None:
        self._edges = edges
        self._loops = loops
        self._merges = merges
        self._order = {node: position for position, node in enumerate(edges)}
        self._named = {loop.named_by for loop in loops.values()}
        self._closer = {iterator: loop.named_by for iterator, loop in loops.items() if loop.named_by}
        self._length: dict[str, int] = {}

    def closers(self) -> dict[str, str]:
        begun: set[str] = set()
        searches: list[Iterator[str]] = [iter(self._loops)]
        while searches:
            needed = next(searches[-1], None)
            if needed is None:
                searches.pop()
            elif needed not in begun:
                begun.add(needed)
                searches.append(self._search(needed))
        return self._closer

    def _search(self, iterator: str) -> Generator[str, None, None]:
        """Walks the body, nearest nodes first, and yields each inner iterator that must be closed before going on."""
        named_by = self._loops[iterator].named_by
        frontier: list[tuple[int, int, str]] = []
        self._push(frontier, 1, self._loops[iterator].body)
        seen = {iterator}
        taken: set[str] = set()
        free: dict[str, int] = {}
        while frontier:
            distance, _, node = heappop(frontier)
            if node in seen:
                continue
            seen.add(node)
            if node in self._loops:
                yield node
                self._push(frontier, distance + 1, self._loops[node].error_path)
                if (merge := self._closer.get(node)) is not None and merge != named_by:
                    taken.add(merge)
                    seen.discard(merge)
                    self._push(frontier, free.pop(merge, distance + self._length.get(node, 1)), (merge,))
            elif node == named_by or (named_by is None and node in self._merges and node not in taken):
                free[node] = distance
            else:
                self._push(frontier, distance + 1, self._edges[node])
        candidates = (merge for merge in free if merge == named_by or merge not in self._named)
        if (nearest := min(candidates, key=free.__getitem__, default=None)) is not None:
            self._closer[iterator] = nearest
            self._length[iterator] = free[nearest]

    def _push(self, frontier: list[tuple[int, int, str]], distance: int, nodes: Collection[str]) -> None:
        spend_reading(3 * len(nodes))
        for node in nodes:
            heappush(frontier, (distance, self._order[node], node))


def reach(
    first: Iterable[str], neighbours: Callable[[str], Iterable[str]], barrier: str | None = None
) -> dict[str, None]:
    """In the order found, so that messages are the same each time."""
    found: dict[str, None] = {}
    pending, edges = list(first), 0
    while pending:
        edges += 1
        node = pending.pop()
        if node != barrier and node not in found:
            found[node] = None
            pending.extend(neighbours(node))
    spend_reading(len(found) // 2 + edges // 4)
    return found


def _leads_back(iterator: str) -> str:
    return (
        f"an iteration of {show(iterator)} leads back to {show(iterator)}; "
        "end it at a merge instead, as the iterator moves to the next item by itself"
    )

"""Named queues as doubly linked lists, so that any length costs the same to join, to leave and to load."""

from typing import Any, Generic, TypeVar

from cauce.stream.processor import RecordProcessorContext
from cauce.stream.state import Table

V = TypeVar("V")

_PAGE_ITEMS = 100


class Queues(Generic[V]):
    def __init__(self, context: RecordProcessorContext, name: str, value_type: Any, level: int = 1) -> None:
        self._ends: Table[tuple[str, str]] = context.table(f"{name}-ends", tuple[str, str], level=level)
        self._links: Table[tuple[str, str, V]] = context.table(name, tuple[str, str, value_type], level=level)

    def first(self, queue: str) -> tuple[str, V] | None:
        ends = self._ends.get(queue)
        return ends and (ends[0], self._links[f"{queue}/{ends[0]}"][2])

    def last(self, queue: str) -> tuple[str, V] | None:
        ends = self._ends.get(queue)
        return ends and (ends[1], self._links[f"{queue}/{ends[1]}"][2])

    def get(self, queue: str, id: str) -> V | None:
        link = self._links.get(f"{queue}/{id}")
        return link and link[2]

    def push(self, queue: str, id: str, value: V, at_front: bool = False) -> None:
        """The id must not be in the queue already."""
        first, last = self._ends.get(queue) or ("", "")
        before, after = ("", first) if at_front else (last, "")
        self._links.create(f"{queue}/{id}", (before, after, value))
        self._join(queue, before, id)
        self._join(queue, id, after)

    def replace(self, queue: str, id: str, value: V) -> None:
        before, after, _ = self._links[f"{queue}/{id}"]
        self._links.put(f"{queue}/{id}", (before, after, value))

    def remove(self, queue: str, id: str) -> None:
        before, after, _ = self._links[f"{queue}/{id}"]
        self._links.delete(f"{queue}/{id}")
        if before or after:
            self._join(queue, before, after)
        else:
            self._ends.delete(queue)

    def _join(self, queue: str, left: str, right: str) -> None:
        """Make `right` follow `left`. An empty id stands for the queue's own end."""
        first, last = self._ends.get(queue) or ("", "")
        if left:
            before, _, value = self._links[f"{queue}/{left}"]
            self._links.put(f"{queue}/{left}", (before, right, value))
        if right:
            _, after, value = self._links[f"{queue}/{right}"]
            self._links.put(f"{queue}/{right}", (left, after, value))
        if not (left and right):
            self._ends.put(queue, (first if left else right, last if right else left))


class PagedQueues(Generic[V]):
    """For queues of small values of which one command takes many.

    A link can be loaded only after the one before it, and each load has the command begin again. So a link here is a
    page of items.
    """

    def __init__(self, context: RecordProcessorContext, name: str, value_type: Any, level: int = 1) -> None:
        self._pages: Queues[dict[str, V]] = Queues(context, name, dict[str, value_type], level)
        self._places: Table[str] = context.table(f"{name}-place", str, level=level)
        """The page of each item."""

    def first(self, queue: str) -> tuple[str, V] | None:
        page = self._pages.first(queue)
        return page and next(iter(page[1].items()))

    def holds(self, queue: str, id: str) -> bool:
        return self._places.get(f"{queue}/{id}") is not None

    def push(self, queue: str, id: str, value: V, at_front: bool = False) -> None:
        """The id must not be in the queue already."""
        end = self._pages.first(queue) if at_front else self._pages.last(queue)
        if end is not None and len(end[1]) < _PAGE_ITEMS:
            number, items = end
            self._pages.replace(queue, number, {id: value} | items if at_front else items | {id: value})
        else:
            number = str(int(end[0]) + (-1 if at_front else 1)) if end else "0"
            self._pages.push(queue, number, {id: value}, at_front)
        self._places.create(f"{queue}/{id}", number)

    def remove(self, queue: str, id: str) -> None:
        first = self._pages.first(queue)
        number = first[0] if first and id in first[1] else self._places[f"{queue}/{id}"]
        items = dict(self._pages.get(queue, number) or {})
        del items[id]
        self._places.delete(f"{queue}/{id}")
        if items:
            self._pages.replace(queue, number, items)
        else:
            self._pages.remove(queue, number)

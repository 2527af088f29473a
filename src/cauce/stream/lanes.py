"""Pending work in many queues, so that one's backlog hides no other's.

As in an agenda, only the first ids of each lane are in memory, and all come back after a crash. Their values are not:
a worker reads each one when it has room for it.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from sortedcontainers import SortedDict

from cauce.stream.state import State, Table, V
from cauce.stream.store import Scan

_END_OF_NAME = "\x1e"
_PAST_ANY_ITEM = "\x7f"
_SMALLEST_WINDOW = 32


def in_lane(lane: str, item: str) -> str:
    """An id in `Lanes`. The item begins with an ASCII character. A table whose ids name no lane has one, named ""."""
    return f"{lane}{_END_OF_NAME}{item}"


def item_of(id: str) -> str:
    return id.rpartition(_END_OF_NAME)[2]


def _lane_of(id: str) -> str:
    return id.rpartition(_END_OF_NAME)[0]


class Lane:
    __slots__ = ("beyond", "horizon", "name", "taken", "window")

    def __init__(self, name: str) -> None:
        self.name = name
        self.window: SortedDict[str, int] = SortedDict()
        """The first ids that wait, each with its weight."""
        self.taken: set[str] = set()
        self.horizon: str | None = None
        """Every id up to this one is in the window or taken. None means all of them."""
        self.beyond: int | None = 0
        """How many lie past the horizon. None if they were there before recovery, and too many to count."""

    @property
    def first(self) -> tuple[str, int] | None:
        return self.window.peekitem(0) if self.window else None


class Lanes(Table[V]):
    def __init__(
        self,
        state: State,
        name: str,
        value_type: Any,
        weigh: Callable[[V], int],
        size: int,
        ask_refill: Callable[[], None],
    ) -> None:
        super().__init__(state, name, value_type)
        self.on_withdrawn: Callable[[str], None] = lambda _: None
        """Called when an id that was taken is deleted."""
        self._weigh = weigh
        self._size = size
        self._ask_refill = ask_refill
        self._surveyed = False
        self._lanes: dict[str, Lane] = {}
        # Dicts rather than sets, whose order would differ between two runs of a simulation.
        self._stirred: dict[Lane, None] = {}
        self._overflowing: dict[Lane, None] = {}
        self._changed = asyncio.Event()

    @property
    def backed_up(self) -> list[str]:
        """The lanes in which more is waiting than twice the size."""
        return [
            lane.name
            for lane in self._overflowing
            if lane.beyond is None or len(lane.window) + lane.beyond > 2 * self._size
        ]

    @property
    def needs_refill(self) -> bool:
        return not self._surveyed or (bool(self._overflowing) and any(not lane.window for lane in self._overflowing))

    async def stirred(self) -> list[Lane]:
        """Wait for the lanes that have gained something to take since the last call."""
        while not self._stirred:
            self._changed.clear()
            await self._changed.wait()
        lanes, self._stirred = list(self._stirred), {}
        return lanes

    def take(self, lane: Lane) -> str:
        """Hand out the lane's first id, once. It may not be committed yet: see `Partition.settled`."""
        id, _ = lane.window.popitem(0)
        lane.taken.add(id)
        if not lane.window and lane.horizon is not None:
            self._ask_refill()
        return id

    def put_back(self, lane: Lane, id: str, weight: int) -> None:
        """Undoes `take`, unless the id has been deleted since."""
        if id in lane.taken:
            lane.taken.remove(id)
            self._note(id, weight)

    def stir(self, lane: Lane) -> None:
        """Have `stirred` give it again."""
        if (current := self._lanes.get(lane.name)) is not None:
            self._settle(current)

    def put(self, id: str, value: V | None) -> None:
        super().put(id, value)
        if self._surveyed:
            self._state.on_commit.append(partial(self._note, id, None if value is None else self._weigh(value)))

    async def refill(self, scan: Scan) -> None:
        """Find the lanes, or move on the horizons of those that ran dry. No command may be processed meanwhile."""
        read = partial(self._read, scan, self._unstored())
        if self._surveyed:
            dry = [lane for lane in self._overflowing if not lane.window]
            pages = [read(lane.name and in_lane(lane.name, ""), lane.horizon or "", self._window_size) for lane in dry]
            for lane, (found, last) in zip(dry, await asyncio.gather(*pages), strict=True):
                lane.beyond = lane.beyond and max(lane.beyond - len(found), 0)
                self._fill(lane, found, last)
            return
        after: str | None = ""
        while after is not None:
            after = self._survey(*await read("", after, self._size))
        self._surveyed = True

    @property
    def _window_size(self) -> int:
        return max(self._size // len(self._lanes), min(self._size, _SMALLEST_WINDOW))

    def _unstored(self) -> dict[str, int | None]:
        return {
            key.removeprefix(self.prefix): None if value is None else self._weigh(value)
            for key, value in self._state.unstored(self.prefix).items()
        }

    async def _read(
        self, scan: Scan, unstored: dict[str, int | None], within: str, after: str, limit: int
    ) -> tuple[dict[str, int], str | None]:
        """The next ids that begin with `within`, and how far that covers. None is to the end."""
        prefix = self.prefix
        page = await scan((prefix + within).encode(), (prefix + after).encode(), limit)
        found: dict[str, int | None] = {
            key.decode().removeprefix(prefix): self._weigh(self._state.decode(prefix, data)) for key, data in page.items
        }
        last = max(found) if page.more else None
        for id, weight in unstored.items():
            if id.startswith(within) and id > after and (last is None or id <= last):
                found[id] = weight
        return {id: weight for id, weight in sorted(found.items()) if weight is not None}, last

    def _survey(self, found: dict[str, int], last: str | None) -> str | None:
        """Take in the lanes on a page, and say where the next one begins."""
        by_lane: dict[str, dict[str, int]] = {}
        for id, weight in found.items():
            by_lane.setdefault(_lane_of(id), {})[id] = weight
        cut = None if last is None else _lane_of(last)
        whole = {name: ids for name, ids in by_lane.items() if name != cut}
        for name, ids in whole.items():
            self._fill(self._open(name), ids, None)
        if cut is None:
            return None
        if whole:
            return in_lane(cut, "")
        lane = self._open(cut)
        lane.beyond = None
        self._fill(lane, found, last)
        return in_lane(cut, _PAST_ANY_ITEM) if cut else None

    def _open(self, name: str) -> Lane:
        lane = self._lanes[name] = Lane(name)
        return lane

    def _fill(self, lane: Lane, found: dict[str, int], horizon: str | None) -> None:
        lane.horizon = horizon
        if horizon is None:
            lane.beyond = 0
            self._overflowing.pop(lane, None)
        else:
            self._overflowing[lane] = None
        lane.window.update({id: weight for id, weight in found.items() if id not in lane.taken})
        self._settle(lane)

    def _note(self, id: str, weight: int | None) -> None:
        if (lane := self._lanes.get(name := _lane_of(id))) is None:
            if weight is None:
                return
            lane = self._open(name)
        if id in lane.taken:
            if weight is None:
                lane.taken.remove(id)
                self.on_withdrawn(id)
                self._close_if_empty(lane)
        elif lane.horizon is not None and id > lane.horizon:
            if lane.beyond is not None:
                lane.beyond = max(lane.beyond + (-1 if weight is None else 1), 0)
        else:
            if weight is None:
                lane.window.pop(id, None)
            else:
                lane.window[id] = weight
            self._settle(lane)

    def _settle(self, lane: Lane) -> None:
        """After a change to the window."""
        if window := lane.window:
            if len(window) > 2 and len(window) > 2 * (size := self._window_size):
                if lane.beyond is not None:
                    lane.beyond += len(window) - size
                for id in window.keys()[size:]:
                    del window[id]
                lane.horizon = window.peekitem(-1)[0]
                self._overflowing[lane] = None
            self._stirred[lane] = None
            self._changed.set()
        elif lane.horizon is not None:
            self._ask_refill()
        else:
            self._close_if_empty(lane)

    def _close_if_empty(self, lane: Lane) -> None:
        if not (lane.window or lane.taken) and lane.horizon is None:
            del self._lanes[lane.name]
            self._stirred.pop(lane, None)

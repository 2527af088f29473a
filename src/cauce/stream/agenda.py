"""Pending work in key order: timers, the outbox.

An agenda is a table whose first keys are also held in a sorted window. Since the window is filled from state,
whatever was pending before a crash is handed out again after it, and a million sleepers cost no memory.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from sortedcontainers import SortedDict

from cauce.stream.state import State, Table, V
from cauce.stream.store import Scan


class Agenda(Table[V]):
    def __init__(self, state: State, name: str, value_type: Any, size: int, ask_refill: Callable[[], None]) -> None:
        super().__init__(state, name, value_type)
        self.changed = asyncio.Event()
        """Set when the first id may be a different one."""
        self.on_withdrawn: Callable[[str], None] = lambda _: None
        """Called when an id that was taken is deleted."""
        self._size = size
        self._ask_refill = ask_refill
        self._window: SortedDict[str, V] = SortedDict()
        self._horizon: str | None = ""
        """Every id up to this one is in the window or taken. None means all of them."""
        self._taken: set[str] = set()

    @property
    def first(self) -> str | None:
        return self._window.peekitem(0)[0] if self._window else None

    @property
    def known(self) -> int:
        """How many ids are pending, as far as memory tells."""
        return len(self._window) + len(self._taken)

    @property
    def needs_refill(self) -> bool:
        return self._horizon is not None and not self._window

    def take(self) -> tuple[str, V]:
        """Hand out the first id, once. It may not be committed yet: see `Partition.settled`."""
        id, value = self._window.popitem(0)
        self._taken.add(id)
        if self.needs_refill:
            self._ask_refill()
        return id, value

    async def wait(self) -> None:
        """Until there is something to take."""
        while not self._window:
            self.changed.clear()
            await self.changed.wait()

    def put(self, id: str, value: V | None) -> None:
        super().put(id, value)
        self._state.on_commit.append(partial(self._note, id, value))

    async def refill(self, scan: Scan) -> None:
        """Move the horizon on. No command may be processed meanwhile."""
        after = self.prefix + (self._horizon or "")
        unstored = self._state.unstored(self.prefix)
        page = await scan(self.prefix.encode(), after.encode(), self._size)
        found = {key.decode(): self._state.decode(self.prefix, data) for key, data in page.items}
        last = max(found) if page.more else None
        found |= {key: value for key, value in unstored.items() if key > after and (last is None or key <= last)}
        self._horizon = last and last.removeprefix(self.prefix)
        for key, value in found.items():
            if value is not None and (id := key.removeprefix(self.prefix)) not in self._taken:
                self._window[id] = value
        self._trim()
        self.changed.set()

    def _note(self, id: str, value: V | None) -> None:
        if id in self._taken:
            if value is None:
                self._taken.remove(id)
                self.on_withdrawn(id)
        elif value is None:
            self._window.pop(id, None)
            if self.needs_refill:
                self._ask_refill()
        elif self._horizon is None or id <= self._horizon:
            self._window[id] = value
            self._trim()
            self.changed.set()

    def _trim(self) -> None:
        if len(self._window) > 2 * self._size:
            for id in self._window.keys()[self._size :]:
                del self._window[id]
            self._horizon = self._window.peekitem(-1)[0]

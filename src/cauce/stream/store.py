"""Brings checkpointed keys back into memory."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from cauce.journal_client.api import Journal, StatePage
from cauce.stream.state import State, StateMiss

T = TypeVar("T")
Scan = Callable[[bytes, bytes, int], Awaitable[StatePage]]
"""The stored keys with a prefix, after a key, up to a limit."""

_KEYS_PER_CALL = 1_000


class StateStore:
    def __init__(
        self, journal: Journal, partition: int, state: State, ask_load: Callable[[], None] = lambda: None
    ) -> None:
        self._journal = journal
        self._partition = partition
        self._state = state
        self._ask_load = ask_load
        self._survey: tuple[bytes, Sequence[tuple[bytes, bytes]]] | None = None
        """A prefix, and every stored key that has it."""
        self.readers: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    async def preload(self, most_keys: int, many_tables: str) -> None:
        """Load the whole state if it is small, so that looking up an absent key needs no call.

        If it is not, one scan may still stand for those of all the tables whose names begin with `many_tables`.
        """
        prefix = b""
        page = await self._journal.scan_state(self._partition, prefix, b"", most_keys)
        if page.more:
            prefix = many_tables.encode()
            page = await self._journal.scan_state(self._partition, prefix, b"", most_keys)
        else:
            stored = {key: value for key, value in page.items if not key.startswith(b"_")}
            self._state.load((key.decode() for key in stored), stored)
            self._state.complete = True
        self._survey = None if page.more else (prefix, page.items)

    async def scan(self, prefix: bytes, after: bytes, limit: int) -> StatePage:
        if self._survey is None or not prefix.startswith(self._survey[0]):
            return await self._journal.scan_state(self._partition, prefix, after, limit)
        items = [item for item in self._survey[1] if item[0].startswith(prefix) and item[0] > after]
        return StatePage(items[:limit], more=len(items) > limit)

    def forget_survey(self) -> None:
        """What `preload` saw holds only until the first checkpoint."""
        self._survey = None

    async def retry_until_loaded(self, action: Callable[[], None]) -> None:
        while True:
            try:
                return action()
            except StateMiss as miss:
                await self.load(miss.keys)

    async def read(self, look: Callable[[], T]) -> T:
        """For a worker. Keys can be loaded only while no command is processed, so a miss waits for `serve_readers`."""
        try:
            return look()
        except StateMiss:
            seen: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self.readers.append((look, seen))
        self._ask_load()
        return await seen

    async def serve_readers(self) -> None:
        readers, self.readers = self.readers, []

        def look_again() -> None:
            missing: list[str] = []
            for look, seen in readers:
                try:
                    if not seen.done():
                        seen.set_result(look())
                except StateMiss as miss:
                    missing += miss.keys
            if missing:
                raise StateMiss(missing)

        await self.retry_until_loaded(look_again)

    async def load(self, keys: Sequence[str]) -> None:
        unique = list(dict.fromkeys(keys))
        for start in range(0, len(unique), _KEYS_PER_CALL):
            some = unique[start : start + _KEYS_PER_CALL]
            self._state.load(some, await self._journal.get_state(self._partition, [key.encode() for key in some]))

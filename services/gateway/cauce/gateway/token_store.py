"""Finds a stored token or person, also while no engine answers: that is when people sign in to see what is wrong."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from cauce.engine_client.stored_catalog import read_bodies
from cauce.gateway.catalog import Catalog
from cauce.gateway.coalescer import Coalescer
from cauce.gateway.problems import Problem
from cauce.journal_client.api import Journal
from cauce.journal_client.errors import JournalError
from cauce.logstream.codec import UnreadableEntry
from cauce.records.commands import GetEntry
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import EntryKind

T = TypeVar("T")

_ASK_JOURNAL_AFTER_S = 0.5
_TRUSTED_FOR_S = 1
"""How long an entry is taken on the strength of one look-up, and so how long a revocation may take."""
_TRIES = 10


class TokenStore(Generic[T]):
    def __init__(
        self,
        kind: EntryKind,
        read: Callable[[str, bytes], T],
        catalog: Catalog,
        journal: Journal,
        has_reached: Callable[[int], Awaitable[bool]],
    ) -> None:
        self.catalog = catalog
        self.has_reached = has_reached
        self._kind = kind
        self._read = read
        self._known: dict[str, tuple[float, T | None]] = {}
        self._fetches: Coalescer[T | None] = Coalescer()
        self._journal = journal
        self._reads: Coalescer[dict[str, bytes] | None] = Coalescer()
        self._read_at: tuple[int, int] | None = None
        """The generation and last index of the catalog's log that `_bodies` reflects."""
        self._bodies: dict[str, bytes] = {}

    async def look_up(self, id: str) -> T | None:
        if (known := self._known.get(id)) and time.monotonic() < known[0]:
            return known[1]
        return await self._fetches.fetch(id, lambda: self._fetch(id))

    def forget(self, id: str) -> None:
        self._known.pop(id, None)

    async def change(self, id: str, edit: Callable[[bytes | None, int], bytes | None]) -> None:
        """`edit` gets the body and when it was stored. It is asked again if another change, or a revocation, wins."""
        for _ in range(_TRIES):
            entry = await self.catalog.find(GetEntry(self._kind, id), CATALOG_PARTITION)
            before, stored_ms, version = (entry.body, entry.created_ms, entry.version) if entry else (None, 0, 0)
            try:
                body = edit(before, stored_ms)
                if body == before or await self._put(id, body, version):
                    return
            finally:
                self.forget(id)
        raise Problem(503, "too many changes were made at once; nothing was done")

    async def _put(self, id: str, body: bytes | None, version: int) -> bool:
        """False if it is no longer at that version."""
        try:
            await self.catalog.put(self._kind, id, body, version)
        except Problem as problem:
            if problem.status not in (404, 412):
                raise
            return False
        return True

    async def _fetch(self, id: str) -> T | None:
        trusted_until = time.monotonic() + _TRUSTED_FOR_S
        if (body := await self._find(id)) is None:
            self.forget(id)
            if self._kind is EntryKind.MEMBERS:  # Callers choose the other kinds' ids, and could fill the memory.
                self._known[id] = trusted_until, None
            return None
        self._known[id] = trusted_until, (found := self._read(id, body))
        return found

    async def _find(self, id: str) -> bytes | None:
        asking = asyncio.create_task(self.catalog.find(GetEntry(self._kind, id)))
        try:
            while not (await asyncio.wait([asking], timeout=_ASK_JOURNAL_AFTER_S))[0]:
                if (bodies := await self._reads.fetch("tokens", self._read_if_unowned)) is not None:
                    return bodies.get(id)
            entry = asking.result()
            return entry.body if entry else None
        finally:
            asking.cancel()

    async def _read_if_unowned(self) -> dict[str, bytes] | None:
        """A log without an owner stands still, so one reading lasts. Engines that are merely slow are waited for."""
        with suppress(JournalError, UnreadableEntry):
            head = await self._journal.head(CATALOG_PARTITION)
            if head.owner:
                return None
            if (position := (head.generation, head.last_index)) != self._read_at:
                self._bodies, self._read_at = await read_bodies(self._journal, head, self._kind), position
            return self._bodies
        return None

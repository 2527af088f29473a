"""Finds a stored token, also while no engine answers: that is when people sign in to see what is wrong."""

import asyncio
from contextlib import suppress

from cauce.engine_client.stored_catalog import read_bodies
from cauce.gateway.catalog import Catalog
from cauce.gateway.coalescer import Coalescer
from cauce.journal_client.api import Journal
from cauce.journal_client.errors import JournalError
from cauce.logstream.codec import UnreadableEntry
from cauce.records.commands import GetEntry
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import EntryKind

_ASK_JOURNAL_AFTER_S = 0.5


class TokenStore:
    def __init__(self, catalog: Catalog, journal: Journal) -> None:
        self._catalog = catalog
        self._journal = journal
        self._reads: Coalescer[dict[str, bytes] | None] = Coalescer()
        self._read_at: tuple[int, int] | None = None
        """The generation and last index of the catalog's log that `_bodies` reflects."""
        self._bodies: dict[str, bytes] = {}

    async def find(self, token_id: str) -> bytes | None:
        asking = asyncio.create_task(self._catalog.find(GetEntry(EntryKind.TOKEN, token_id)))
        try:
            while not (await asyncio.wait([asking], timeout=_ASK_JOURNAL_AFTER_S))[0]:
                if (bodies := await self._reads.fetch("tokens", self._read_if_unowned)) is not None:
                    return bodies.get(token_id)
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
                self._bodies, self._read_at = await read_bodies(self._journal, head, EntryKind.TOKEN), position
            return self._bodies
        return None

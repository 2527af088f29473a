"""The catalog as the journal holds it, for when no engine can be asked."""

from collections.abc import AsyncIterator

import msgspec

from cauce.journal_client.api import Head, Journal
from cauce.logstream.log import LogStream
from cauce.records.catalog_events import EntryDeleted, EntryPut
from cauce.records.codec import CODEC
from cauce.records.routing import CATALOG_PARTITION, CATALOG_TABLE
from cauce.records.values import CatalogEntry, EntryKind

_PAGE_KEYS = 1_000


async def read_bodies(journal: Journal, head: Head, kind: EntryKind) -> dict[str, bytes]:
    """Credentials or tokens by name, no older than the catalog partition's `head`.

    The checkpoint may move meanwhile. The tail from the older one then repeats changes, to the same end.
    """
    bodies = {entry.name: entry.body async for entry in _checkpointed(journal, kind)}
    async for entries in LogStream(journal, head, CODEC).tail():
        for event in (event for entry in entries.values() for _, _, events in entry for event in events):
            if isinstance(event, EntryPut) and event.entry.kind is kind:
                bodies[event.entry.name] = event.entry.body
            elif isinstance(event, EntryDeleted) and event.kind is kind:
                bodies.pop(event.name, None)
    return bodies


async def _checkpointed(journal: Journal, kind: EntryKind) -> AsyncIterator[CatalogEntry]:
    prefix, after = f"{CATALOG_TABLE}/{kind}/".encode(), b""
    while True:
        page = await journal.scan_state(CATALOG_PARTITION, prefix, after, _PAGE_KEYS)
        for _, value in page.items:
            yield msgspec.msgpack.decode(value, type=CatalogEntry)
        if not page.more:
            return
        after = page.items[-1][0]

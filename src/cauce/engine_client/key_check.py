"""Whether a service's keys open the stored credentials. It asks the journal, since no engine may be running yet."""

import asyncio
import logging
from collections.abc import AsyncIterator

import msgspec

from cauce.credentials.keyring import Keyring, KeyringError
from cauce.journal_client.api import Journal
from cauce.journal_client.errors import Compacted, JournalError, JournalUnavailable, UnknownPartition
from cauce.logstream.codec import UnreadableEntry
from cauce.logstream.log import LogStream
from cauce.records.catalog_events import EntryDeleted, EntryPut
from cauce.records.codec import CODEC
from cauce.records.routing import CATALOG_PARTITION, CATALOG_TABLE
from cauce.records.values import CatalogEntry, EntryKind
from cauce.service.errors import StartupError

log = logging.getLogger(__name__)

_PAGE_KEYS = 1_000
_RETRY_S = 0.1


async def check_keys(journal: Journal, keyring: Keyring | None) -> None:
    """Raises StartupError, before a wrong key can fail a run or seal a credential that nobody else opens."""
    for name, body in (await _stored_credentials(journal)).items():
        try:
            if keyring is None:
                raise KeyringError(f"the credential {name!r} needs a key in CAUCE_CREDENTIAL_KEYS")
            keyring.open(name, body)
        except KeyringError as error:
            raise StartupError(
                f"{error}: supply the key that sealed it or, if that is lost, set CAUCE_IGNORE_LOST_KEYS=true"
            ) from None


async def _stored_credentials(journal: Journal) -> dict[str, bytes]:
    while True:
        try:
            return await _read_credentials(journal)
        except UnknownPartition:
            return {}
        except (JournalUnavailable, Compacted):
            await asyncio.sleep(_RETRY_S)
        except (JournalError, UnreadableEntry) as error:
            # One damaged partition must not keep the others from being served.
            log.warning("cannot check CAUCE_CREDENTIAL_KEYS: %s", error)
            return {}


async def _read_credentials(journal: Journal) -> dict[str, bytes]:
    """The checkpoint may move meanwhile. The tail from the older one then repeats changes, to the same end."""
    stream = LogStream(journal, await journal.head(CATALOG_PARTITION), CODEC)
    bodies = {entry.name: entry.body async for entry in _checkpointed(journal)}
    async for entries in stream.tail():
        for event in (event for entry in entries.values() for _, _, events in entry for event in events):
            if isinstance(event, EntryPut) and event.entry.kind is EntryKind.CREDENTIAL:
                bodies[event.entry.name] = event.entry.body
            elif isinstance(event, EntryDeleted) and event.kind is EntryKind.CREDENTIAL:
                bodies.pop(event.name, None)
    return bodies


async def _checkpointed(journal: Journal) -> AsyncIterator[CatalogEntry]:
    prefix, after = f"{CATALOG_TABLE}/{EntryKind.CREDENTIAL}/".encode(), b""
    while True:
        page = await journal.scan_state(CATALOG_PARTITION, prefix, after, _PAGE_KEYS)
        for _, value in page.items:
            yield msgspec.msgpack.decode(value, type=CatalogEntry)
        if not page.more:
            return
        after = page.items[-1][0]

"""Whether a service's keys open the stored credentials. It asks the journal, since no engine may be running yet."""

import asyncio
import logging

from cauce.credentials.keyring import Keyring, KeyringError
from cauce.engine_client.stored_catalog import read_bodies
from cauce.journal_client.api import Journal
from cauce.journal_client.errors import Compacted, JournalError, JournalUnavailable, UnknownPartition
from cauce.logstream.codec import UnreadableEntry
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import EntryKind
from cauce.service.errors import StartupError

log = logging.getLogger(__name__)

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
            return await read_bodies(journal, await journal.head(CATALOG_PARTITION), EntryKind.CREDENTIAL)
        except UnknownPartition:
            return {}
        except (JournalUnavailable, Compacted):
            await asyncio.sleep(_RETRY_S)
        except (JournalError, UnreadableEntry) as error:
            # One damaged partition must not keep the others from being served.
            log.warning("cannot check CAUCE_CREDENTIAL_KEYS: %s", error)
            return {}

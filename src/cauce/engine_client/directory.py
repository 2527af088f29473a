"""Who owns each partition, as the journal last told."""

import asyncio
import contextlib
import logging

from cauce.journal_client.api import Journal
from cauce.journal_client.errors import JournalError

log = logging.getLogger(__name__)

_CALM_REFRESH_S = 5
_QUICKEST_REFRESH_S = 0.05


class Directory:
    def __init__(self, journal: Journal) -> None:
        self.addresses: dict[int, str] = {}
        """The last known owner of each partition. One whose lease has lapsed may well renew it."""
        self.siblings: list[list[int]] = []
        """For each partition in order, all those of its owner."""
        self.partitions = 0
        self.all_owned = False
        self._journal = journal
        self._doubted = asyncio.Event()
        self._refreshed = asyncio.Event()

    async def refresh(self) -> None:
        """Wait for newer knowledge, but not for long. Any number of callers share one question to the journal."""
        self._doubted.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self._refreshed.wait()

    async def look(self) -> None:
        heads = (await self._journal.describe_cluster()).heads
        self.partitions = len(heads)
        self.addresses |= {head.partition: head.address for head in heads if head.owner}
        self.all_owned = bool(heads) and all(head.owner for head in heads)
        by_owner: dict[str, list[int]] = {}
        for head in heads:
            by_owner.setdefault(head.owner, []).append(head.partition)
        self.siblings = [by_owner[head.owner] for head in heads]

    async def run(self) -> None:
        while True:
            self._doubted.clear()
            try:
                await self.look()
            except JournalError as error:
                log.debug("cannot find the partitions' owners: %s", error)
            self._refreshed.set()
            self._refreshed.clear()
            await asyncio.sleep(_QUICKEST_REFRESH_S)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_CALM_REFRESH_S if self.all_owned else 2 * _QUICKEST_REFRESH_S):
                    await self._doubted.wait()

"""Follows every partition, and tells when history has caught up with one."""

import asyncio
import logging

from prometheus_client import Gauge

from cauce.history.ingest.follower import Follower
from cauce.history.ingest.writer import Writer
from cauce.history_client.errors import HistoryUnavailable
from cauce.journal_client.api import Journal
from cauce.journal_client.errors import JournalError
from cauce.records.routing import partition_of

log = logging.getLogger(__name__)

LAG = Gauge("cauce_history_lag_entries", "Journal entries that history has yet to store", ["partition"])

_FIND_CLUSTER_S = 0.1
_MEASURE_LAG_S = 5
_FLUSHES_A_SECOND = 20
"""Of all partitions together, under load. Lists of runs are behind by up to the time for which entries gather."""
_SHORTEST_GATHER_S, _LONGEST_GATHER_S = 0.2, 2


class Followers:
    def __init__(self, journal: Journal, writer: Writer, patience_s: float = 5) -> None:
        self.found = asyncio.Event()
        """Set once the engines have created the cluster."""
        self._journal = journal
        self._writer = writer
        self._patience_s = patience_s
        self._followers: list[Follower] = []

    async def run(self) -> None:
        while not (heads := await self._last_indexes()):
            await asyncio.sleep(_FIND_CLUSTER_S)
        gather_s = min(max(len(heads) / _FLUSHES_A_SECOND, _SHORTEST_GATHER_S), _LONGEST_GATHER_S)
        self._followers = [Follower(partition, self._journal, self._writer, gather_s) for partition in heads]
        self.found.set()
        async with asyncio.TaskGroup() as tasks:
            for follower in self._followers:
                tasks.create_task(follower.run())
            while True:
                await asyncio.sleep(_MEASURE_LAG_S)
                await self.measure_lag()

    async def measure_lag(self) -> None:
        for follower, last_index in zip(self._followers, (await self._last_indexes()).values(), strict=False):
            LAG.labels(follower.partition).set(max(last_index - follower.stored_index, 0))

    async def catch_up(self, run: str | None = None) -> None:
        """Wait until the tables reflect all that is committed now: on the run's partition, or else on every one."""
        try:
            async with asyncio.timeout(self._patience_s):
                await self.found.wait()
                if run is not None:
                    await self._reach_end(self._followers[partition_of(run, len(self._followers)) - 1])
                    return
                heads = (await self._journal.describe_cluster()).heads
                for follower, head in zip(self._followers, heads, strict=False):
                    if follower.stored_index < head.last_index:
                        await self._reach_end(follower)
        except TimeoutError:
            raise HistoryUnavailable(f"it did not catch up with the journal in {self._patience_s:g} s") from None
        except JournalError as error:
            raise HistoryUnavailable(f"it cannot reach the journal ({error})") from error

    async def _reach_end(self, follower: Follower) -> None:
        """Asking for the head also tells the journal's replica, which may not have heard of another's appends."""
        await follower.reach((await self._journal.head(follower.partition)).last_index)

    async def _last_indexes(self) -> dict[int, int]:
        """By partition. Empty if there is no cluster yet, or no answer."""
        try:
            return {head.partition: head.last_index for head in (await self._journal.describe_cluster()).heads}
        except JournalError as error:
            log.debug("cannot reach the journal: %s", error)
            return {}

"""Drops the stored files that nothing names any more. Each is looked at once in every `unused_ms`."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

import psycopg
from prometheus_client import Counter

from cauce.file_store.api import FilesNotEnabled, FilesUnavailable
from cauce.file_store.remote import RemoteFileStore
from cauce.history.ingest.followers import Followers
from cauce.history.storage.cancellation import cancelled
from cauce.history.storage.writing import writing
from cauce.history_client.errors import HistoryUnavailable
from cauce.service.database import Pool
from cauce.service.queries import load_queries
from cauce.workflow.limits import Limits

log = logging.getLogger(__name__)

_SQL = load_queries(Path(__file__).with_name("collector.sql"))
_BATCH_FILES = 200
_INTERVAL_S = 60
_CLOCK_SKEW_MS = 60_000

FILES_COLLECTED = Counter("cauce_history_collected_files", "Stored files that this replica has dropped as unused")


class Collector:
    def __init__(
        self, pool: Pool, followers: Followers, store: RemoteFileStore, clock: Callable[[], int], limits: Limits
    ) -> None:
        self._pool = pool
        self._followers = followers
        self._store = store
        self._clock = clock
        self._retention_ms = limits.history_retention_seconds * 1000
        self._unused_ms = limits.unused_file_seconds * 1000

    async def run(self) -> None:
        while not cancelled():
            await asyncio.sleep(min(_INTERVAL_S, self._unused_ms / 1000))
            try:
                await self.collect()
            except FilesNotEnabled:
                pass  # The journal is of an earlier release, and has none.
            except (HistoryUnavailable, FilesUnavailable, psycopg.Error) as error:
                log.warning("cannot collect files just now: %s", error)

    async def collect(self) -> None:
        more = True
        while more and (begun_ms := await self._store.untouched(self._unused_ms, _BATCH_FILES)):
            await self._judge(begun_ms)
            more = len(begun_ms) == _BATCH_FILES
        while await self._store.purge():
            pass

    async def _judge(self, begun_ms: dict[str, int]) -> None:
        now_ms = self._clock()
        bounds = {"files": list(begun_ms), "now_ms": now_ms, "cutoff_ms": now_ms - self._retention_ms}
        # A file may be named in an entry that is not stored yet.
        await self._followers.catch_up()
        async with writing(self._pool) as connection:
            kept = {file for (file,) in await (await connection.execute(_SQL["claimed"], bounds)).fetchall()}
            [(gap_ms,)] = await (await connection.execute(_SQL["last_gap"])).fetchall()
        kept |= {file for file, at_ms in begun_ms.items() if at_ms <= gap_ms + _CLOCK_SKEW_MS}
        await self._store.keep(sorted(kept))
        await self._store.drop(dropped := sorted(begun_ms.keys() - kept))
        FILES_COLLECTED.inc(len(dropped))

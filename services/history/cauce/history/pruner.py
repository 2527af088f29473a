"""Deletes the runs that ended too long ago, a few at a time."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

import psycopg
from prometheus_client import Counter

from cauce.history.audit import prune_audit
from cauce.history.ingest.followers import Followers
from cauce.history.storage.activity import MINUTE_MS
from cauce.history.storage.cancellation import cancelled
from cauce.history.storage.writing import writing
from cauce.history_client.errors import HistoryUnavailable
from cauce.service.database import Pool
from cauce.service.queries import load_queries

log = logging.getLogger(__name__)

_SQL = load_queries(Path(__file__).with_name("pruner.sql"))
_BATCH_RUNS = 1_000
_INTERVAL_S = 10

RUNS_PRUNED = Counter("cauce_history_pruned_runs", "Runs that this replica has deleted from history for their age")


class Pruner:
    def __init__(
        self,
        pool: Pool,
        followers: Followers,
        clock: Callable[[], int],
        retention_ms: int,
        audit_retention_ms: int | None = None,
    ) -> None:
        self._pool = pool
        self._followers = followers
        self._clock = clock
        self._retention_ms = retention_ms
        self._audit_retention_ms = audit_retention_ms

    async def run(self) -> None:
        while not cancelled():
            await asyncio.sleep(_INTERVAL_S)
            try:
                await self.prune()
            except (HistoryUnavailable, psycopg.Error) as error:
                log.warning("cannot prune history just now: %s", error)

    async def prune(self) -> None:
        now_ms = self._clock()
        cutoff_ms = now_ms - self._retention_ms
        # A run that looks expired may have been resumed in an entry that is not stored yet.
        await self._followers.catch_up()
        async with writing(self._pool) as connection:
            shorter = await (await connection.execute(_SQL["shorter_retentions"], [self._retention_ms])).fetchall()
            for namespace, kept_ms in [(None, self._retention_ms), *shorter]:
                bounds = {"namespace": namespace, "now_ms": now_ms, "cutoff_ms": now_ms - kept_ms, "limit": _BATCH_RUNS}
                pruned = _BATCH_RUNS
                while pruned == _BATCH_RUNS:
                    [(pruned,)] = await (await connection.execute(_SQL["prune_runs"], bounds)).fetchall()
                    RUNS_PRUNED.inc(pruned)
            await connection.execute(_SQL["prune_activity"], [cutoff_ms - MINUTE_MS])
            if self._audit_retention_ms is not None:
                await prune_audit(connection, now_ms - self._audit_retention_ms)

"""Runs the journal's statements, each to its end."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psycopg
from psycopg_pool import PoolTimeout

from cauce.journal_client.errors import JournalUnavailable
from cauce.service.database import Pool
from cauce.service.queries import load_queries

log = logging.getLogger(__name__)

Row = tuple[Any, ...]
Parameters = Sequence[object] | Mapping[str, object]
Cursor = psycopg.AsyncCursor[Row]
T = TypeVar("T")

_KEEP_S = 1
_SQL = load_queries(Path(__file__).with_name("queries.sql"))


class Database:
    def __init__(self, pool: Pool, queries: Mapping[str, str] = _SQL) -> None:
        self._pool = pool
        self._queries = queries
        self._running: set[asyncio.Task[Any]] = set()
        self._logged_cause = ""
        self._kept: tuple[Cursor, float] | None = None
        """A cursor, and when it must go back to the pool."""

    async def run(self, query: str, parameters: Parameters = ()) -> list[Row]:
        """Outlives a cancelled caller. Cancelling a commit that waits for a standby would show it before it is safe."""
        return await asyncio.shield(self.see_through(self.run_here(query, parameters)))

    def see_through(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    async def run_here(self, query: str, parameters: Parameters, *, keep: bool = False) -> list[Row]:
        """For work that is seen through.

        `keep` is for a small statement that comes again and again. Its cursor is kept a while, since the pool and a new
        cursor cost more than the statement does.
        """
        try:
            return await self._execute(self._queries[query], parameters, keep)
        except PoolTimeout:
            cause = f"no connection to Postgres came within {self._pool.timeout:g} s"
        except psycopg.Error as error:
            cause = "Postgres failed: " + str(error).partition("\n")[0]
        if cause != self._logged_cause:
            self._logged_cause = cause
            log.warning("%s", cause)
        raise JournalUnavailable(cause)

    async def finish(self, timeout_s: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=timeout_s)
        await self._give_back_kept()

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()  # Its caller may have gone, and asyncio would log the failure again, as a bug.

    async def _execute(self, sql: str, parameters: Parameters, keep: bool) -> list[Row]:
        if self._kept and self._kept[1] < time.monotonic():
            await self._give_back_kept()
        if keep and self._kept:
            (cursor, until_s), self._kept = self._kept, None
        else:
            cursor, until_s = (await self._pool.getconn()).cursor(binary=True), time.monotonic() + _KEEP_S
        connection, succeeded = cursor.connection, False
        try:
            await cursor.execute(sql, parameters)
            rows = [] if cursor.rownumber is None else await cursor.fetchall()
            succeeded = True
            return rows
        except psycopg.errors.ReadOnlySqlTransaction:
            # After a failover, a new connection may reach the new primary.
            await connection.close()
            raise
        except psycopg.OperationalError:
            if connection.broken:
                # The idle ones have most likely died with it, and each would fail a call.
                await self._give_back_kept()
                await self._pool.drain()
            raise
        finally:
            if keep and succeeded and not self._kept:
                self._kept = cursor, until_s
            else:
                await self._pool.putconn(connection)

    async def _give_back_kept(self) -> None:
        if self._kept:
            (cursor, _), self._kept = self._kept, None
            await self._pool.putconn(cursor.connection)

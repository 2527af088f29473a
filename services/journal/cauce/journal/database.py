"""Runs the journal's statements, each to its end."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psycopg
from psycopg_pool import PoolTimeout

from cauce.journal_client.errors import JournalUnavailable
from cauce.service.database import Pool
from cauce.service.queries import load_queries

log = logging.getLogger(__name__)

Row = tuple[Any, ...]
Parameters = Sequence[object] | Mapping[str, object]

_SQL = load_queries(Path(__file__).with_name("queries.sql"))


class Database:
    def __init__(self, pool: Pool, queries: Mapping[str, str] = _SQL) -> None:
        self._pool = pool
        self._queries = queries
        self._running: set[asyncio.Task[list[Row]]] = set()
        self._logged_cause = ""

    async def run(self, query: str, parameters: Parameters = ()) -> list[Row]:
        """Outlives a cancelled caller. Cancelling a commit that waits for a standby would show it before it is safe."""
        task = asyncio.create_task(self._run(query, parameters))
        self._running.add(task)
        task.add_done_callback(self._forget)
        return await asyncio.shield(task)

    async def finish(self, timeout_s: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=timeout_s)

    def _forget(self, task: asyncio.Task[list[Row]]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()  # Its caller may have gone, and asyncio would log the failure again, as a bug.

    async def _run(self, query: str, parameters: Parameters) -> list[Row]:
        try:
            return await self._execute(self._queries[query], parameters)
        except PoolTimeout:
            cause = f"no connection to Postgres came within {self._pool.timeout:g} s"
        except psycopg.Error as error:
            cause = "Postgres failed: " + str(error).partition("\n")[0]
        if cause != self._logged_cause:
            self._logged_cause = cause
            log.warning("%s", cause)
        raise JournalUnavailable(cause)

    async def _execute(self, sql: str, parameters: Parameters) -> list[Row]:
        connection = await self._pool.getconn()
        try:
            cursor = await connection.execute(sql, parameters, binary=True)
            return [] if cursor.rownumber is None else await cursor.fetchall()
        except psycopg.errors.ReadOnlySqlTransaction:
            # After a failover, a new connection may reach the new primary.
            await connection.close()
            raise
        except psycopg.OperationalError:
            if connection.broken:
                # The idle ones have most likely died with it, and each would fail a call.
                await self._pool.drain()
            raise
        finally:
            await self._pool.putconn(connection)

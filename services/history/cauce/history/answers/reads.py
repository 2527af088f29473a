"""One consistent look at the tables."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import psycopg
from psycopg.abc import Params

from cauce.history.storage.rows import Connection
from cauce.service.database import Pool
from cauce.service.queries import load_queries

_SQL = load_queries(Path(__file__).with_name("reads.sql"))


class Snapshot:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def rows(self, query: str, parameters: Params) -> list[tuple[Any, ...]]:
        """Run the query of that name in `reads.sql`."""
        return await self.rows_of(_SQL[query], parameters)

    async def rows_of(self, sql: str, parameters: Params) -> list[tuple[Any, ...]]:
        return await (await self._connection.execute(sql, parameters, binary=True)).fetchall()

    async def allow_sorting(self) -> None:
        await self._connection.execute(_SQL["allow_sorting"])


@asynccontextmanager
async def snapshot(pool: Pool) -> AsyncIterator[Snapshot]:
    while True:
        async with pool.connection() as connection:  # Ends the transaction.
            try:
                await connection.execute(_SQL["snapshot"])
            except psycopg.OperationalError:
                if connection.broken:
                    continue  # Postgres has restarted since the pool last used this one.
                raise
            yield Snapshot(connection)
            return

"""A connection for changing the tables."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import psycopg

from cauce.history.storage.rows import Connection
from cauce.service.database import Pool


@asynccontextmanager
async def writing(pool: Pool) -> AsyncIterator[Connection]:
    """One that turns out to be read-only is closed: it would stay so after the database, or a new primary, is not."""
    async with pool.connection() as connection:
        try:
            yield connection
        except psycopg.errors.ReadOnlySqlTransaction:
            await connection.close()
            raise

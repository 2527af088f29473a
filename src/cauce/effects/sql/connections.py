"""Connections to users' databases, kept between effects.

psycopg's own pool connects in the background, so a wrong password would reach the node as a timeout with no cause.
"""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psycopg
from psycopg.rows import TupleRow

from cauce.effects.idle import IdleSet
from cauce.effects.sql.conversion import JSON_ADAPTERS
from cauce.fairness.pool import Pool
from cauce.workflow.module import EffectContext

Connection = psycopg.AsyncConnection[TupleRow]

_CONNECTIONS_PER_DATABASE = 10


class Connections:
    def __init__(self) -> None:
        self._slots: dict[str, Pool] = defaultdict(lambda: Pool(_CONNECTIONS_PER_DATABASE))
        self._idle: dict[str, IdleSet[Connection]] = defaultdict(lambda: IdleSet(_close))

    async def __aenter__(self) -> "Connections":
        return self

    async def __aexit__(self, *_: object) -> None:
        for idle in self._idle.values():
            idle.close()

    @asynccontextmanager
    async def transaction(self, url: str, context: EffectContext) -> AsyncIterator[Connection]:
        """Commits if the block ends well. Nothing that it did to the session is left for the next one."""
        # SET LOCAL, unlike a session's settings, also holds behind PgBouncer.
        begin = (
            f"BEGIN; SET LOCAL statement_timeout = {min(context.timeout_ms, 2**31 - 1):d};"
            " SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601"
        ).encode()
        async with context.turn_at(self._slots[url]):
            connection = await self._begin(url, begin)
            try:
                yield connection
                await connection.commit()
            except psycopg.Error:
                await self._release(url, connection)
                raise
            except BaseException:
                _close(connection)  # It may be in the middle of a result. Closing rolls back.
                raise
            await self._release(url, connection)

    async def _begin(self, url: str, begin: bytes) -> Connection:
        while connection := self._idle[url].take():
            with suppress(psycopg.OperationalError):  # The server closed it while it was idle.
                return await _execute_or_close(connection, begin)
        connection = await Connection.connect(
            url,
            autocommit=True,
            prepare_threshold=None,
            context=JSON_ADAPTERS,
            client_encoding="utf8",
            fallback_application_name="cauce",
        )
        return await _execute_or_close(connection, begin)

    async def _release(self, url: str, connection: Connection) -> None:
        with suppress(psycopg.Error):
            if connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                await _execute_or_close(connection, b"ROLLBACK")
            self._idle[url].put(await _execute_or_close(connection, b"DISCARD ALL"))


async def _execute_or_close(connection: Connection, statement: bytes) -> Connection:
    try:
        await connection.execute(statement)
    except BaseException:
        _close(connection)
        raise
    return connection


def _close(connection: Connection) -> None:
    connection.pgconn.finish()

"""Connections to users' databases, kept between effects.

psycopg's own pool connects in the background, so a wrong password would reach the node as a timeout with no cause.
"""

import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psycopg
from psycopg import generators, pq
from psycopg.rows import TupleRow

from cauce.effects.confinement import is_confined
from cauce.effects.idle import IdleSet
from cauce.effects.sql.address import confined
from cauce.effects.sql.conversion import JSON_ADAPTERS
from cauce.fairness.pool import Pool
from cauce.workflow.module import EffectContext

Connection = psycopg.AsyncConnection[TupleRow]

_CONNECTIONS_PER_DATABASE = 10
_RESET = (
    b"RESET ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; CLOSE ALL; DEALLOCATE ALL; UNLISTEN *;"
    b" SELECT pg_catalog.pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES"
)
"""What DISCARD ALL does. That must be sent alone, and PgBouncer would hand it to another of its servers."""
_MAY_END_TRANSACTION = re.compile(rb"[;\n/][ \t]*+(?:commit|end|rollback|abort)\b", re.IGNORECASE)


def may_end_transaction(statements: bytes) -> bool:
    return bool(_MAY_END_TRANSACTION.search(b";" + statements))


def kept_in_transaction(statements: bytes) -> bytes:
    """After a COMMIT of the author's own, PgBouncer would give the server to others before it has been reset."""
    return statements + b"\n;BEGIN" if may_end_transaction(statements) else statements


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
            " SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; SET LOCAL client_encoding = utf8"
        ).encode()
        url = await confined(url, context) if is_confined() else url
        async with context.turn_at(self._slots[url]):
            connection = await self._begin(url, begin)
            try:
                yield connection
            except psycopg.Error:
                with suppress(psycopg.Error):
                    await self._end(url, connection, b"ROLLBACK")
                raise
            except BaseException:
                _close(connection)  # It may be in the middle of a result. Closing rolls back.
                raise
            await self._end(url, connection, b"COMMIT")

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

    async def _end(self, url: str, connection: Connection, ending: bytes) -> None:
        """Raises if the ending fails. If only the reset does, the work stands and the connection is dropped."""
        try:
            connection.pgconn.send_query(ending + b"; " + _RESET)
            results = await connection.wait(generators.execute(connection.pgconn))
        except BaseException:
            _close(connection)
            raise
        if results[-1].status == pq.ExecStatus.FATAL_ERROR:
            _close(connection)
        else:
            self._idle[url].put(connection)
        if results[0].status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(results[0])


async def _execute_or_close(connection: Connection, statement: bytes) -> Connection:
    try:
        await connection.execute(statement)
    except BaseException:
        _close(connection)
        raise
    return connection


def _close(connection: Connection) -> None:
    connection.pgconn.finish()

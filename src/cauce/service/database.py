"""The pool of connections to Postgres, and schema migrations."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg_pool import AsyncConnectionPool

from cauce.service.errors import StartupError
from cauce.service.queries import load_queries

log = logging.getLogger(__name__)

Pool = AsyncConnectionPool[psycopg.AsyncConnection[tuple[Any, ...]]]

_SQL = load_queries(Path(__file__).with_name("migrations.sql"))
_MOST_DEADLOCKS = 10

# Notice a server that vanished without closing its sockets. The URL may override each of these.
_CONNECTION_DEFAULTS = {
    "application_name": "cauce",
    "client_encoding": "UTF8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}


@asynccontextmanager
async def open_pool(
    url: str, *, min_size: int = 1, max_size: int = 8, timeout_s: float = 5, startup_wait_s: float = 10
) -> AsyncIterator[Pool]:
    """Connections are in autocommit, and prepare nothing, which PgBouncer's transaction mode would lose.

    `timeout_s` bounds the wait for a connection. A server that is not up yet gets `startup_wait_s`.
    """
    conninfo = _conninfo(url)
    await _check_reachable(conninfo, startup_wait_s)
    pool: Pool = AsyncConnectionPool(
        conninfo,
        kwargs={"autocommit": True, "prepare_threshold": None},
        min_size=min_size,
        max_size=max_size,
        timeout=timeout_s,
        # The pool doubles its pause between attempts without bound. Giving up early lets the next caller start afresh.
        reconnect_timeout=2,
        open=False,
    )
    async with pool:
        yield pool


def _conninfo(url: str) -> str:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # libpq's own message quotes the URL, and with it the password.
        raise StartupError("CAUCE_DATABASE_URL must look like postgresql://user:password@host:5432/database") from None
    return make_conninfo("", **(_CONNECTION_DEFAULTS | given))


async def _check_reachable(conninfo: str, wait_s: float) -> None:
    deadline = time.monotonic() + wait_s
    while time.monotonic() < deadline:
        if await asyncio.to_thread(pq.PGconn.ping, conninfo.encode()) in (pq.Ping.OK, pq.Ping.NO_ATTEMPT):
            break
        await asyncio.sleep(0.1)
    try:
        connection = await psycopg.AsyncConnection.connect(conninfo)
    except psycopg.OperationalError as error:
        raise StartupError(f"cannot use the database: check CAUCE_DATABASE_URL ({_first_line(error)})") from None
    await connection.close()


async def migrate(pool: Pool, component: str, directory: Path) -> None:
    """Apply, in one transaction, each file of `directory` that this database lacks. They are named `0001_what.sql`.

    A release refuses to start on a schema with a file that it does not know. So a change that it can ignore, such as
    a new table, goes in `directory/additions`, which is counted apart and applied last.
    """
    try:
        # Replicas that are still running lock the same tables, in any order.
        for _ in range(_MOST_DEADLOCKS):
            with suppress(psycopg.errors.DeadlockDetected):
                return await _migrate(pool, component, directory)
            log.info("the migration of the %s schema met a deadlock, and starts again", component)
        await _migrate(pool, component, directory)
    except psycopg.Error as error:
        raise StartupError(
            f"cannot set up the {component} schema: check CAUCE_DATABASE_URL ({_first_line(error)})"
        ) from None


async def _migrate(pool: Pool, component: str, directory: Path) -> None:
    scripts = _scripts(directory)
    async with pool.connection() as connection, connection.transaction():
        await connection.execute(_SQL["prepare"])
        applied = await _applied(connection, component)
        if applied - scripts.keys():
            raise StartupError(
                f"the {component} schema is at version {max(applied)}, but this release knows only up to "
                f"{max(scripts)}: upgrade Cauce, or change CAUCE_DATABASE_URL"
            )
        await _apply(connection, component, scripts)
        await _apply(connection, f"{component}/additions", _scripts(directory / "additions"))


def _scripts(directory: Path) -> dict[int, Path]:
    paths = list(directory.glob("[0-9]*.sql"))
    scripts = {int(path.stem.partition("_")[0]): path for path in paths}
    assert len(scripts) == len(paths), f"two migrations in {directory} have the same number"
    return scripts


async def _applied(connection: psycopg.AsyncConnection[tuple[Any, ...]], component: str) -> set[int]:
    return {version for (version,) in await (await connection.execute(_SQL["applied"], [component])).fetchall()}


async def _apply(
    connection: psycopg.AsyncConnection[tuple[Any, ...]], component: str, scripts: dict[int, Path]
) -> None:
    for version in sorted(scripts.keys() - await _applied(connection, component)):
        log.info("migrating the %s schema: %s", component, scripts[version].name)
        await connection.execute(scripts[version].read_bytes())
        await connection.execute(_SQL["record"], [component, version])


def _first_line(error: psycopg.Error) -> str:
    return " ".join(str(error).partition("\n")[0].split())

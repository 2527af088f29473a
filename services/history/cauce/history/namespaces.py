"""What history keeps up once there are namespaces: their views, an index, and a measure of what each stores."""

import asyncio
import logging
from pathlib import Path

import psycopg

from cauce.file_store.api import FileError
from cauce.file_store.remote import RemoteFileStore
from cauce.history.storage.cancellation import cancelled
from cauce.history.storage.rows import Connection
from cauce.history.storage.writing import writing
from cauce.records.names import qualified
from cauce.service.database import Pool
from cauce.service.queries import load_queries

log = logging.getLogger(__name__)

_SQL = load_queries(Path(__file__).with_name("namespaces.sql"))
_INTERVAL_S = 2


async def keep_tending(pool: Pool, files: RemoteFileStore) -> None:
    while not cancelled():
        await asyncio.sleep(_INTERVAL_S)
        try:
            await tend(pool, files)
        except (psycopg.Error, FileError) as error:
            log.warning("cannot tend the namespaces just now: %s", error)


async def tend(pool: Pool, files: RemoteFileStore) -> None:
    async with writing(pool) as connection:
        if await (await connection.execute(_SQL["any"])).fetchall() == [(False,)]:
            return
        for (name,) in await (await connection.execute(_SQL["due"])).fetchall():
            # Its ids lie between its prefix and that prefix with the next character, a space, at the end.
            ids = {"low": qualified(name, ""), "high": f"{name} "}
            await connection.execute(_SQL["measure"], {"name": name, "files": await files.size_of(name), **ids})
        await connection.execute(_SQL["make_views"])
        await _keep_index(connection)


async def _keep_index(connection: Connection) -> None:
    """No migration builds it: it would hold writes up, and cost those who have no namespaces."""
    if await (await connection.execute(_SQL["index"])).fetchall() != [(True,)]:
        for step in ("drop_index", "create_index", "analyze"):
            await connection.execute(_SQL[step])

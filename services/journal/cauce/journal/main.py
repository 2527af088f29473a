"""`cauce serve journal`."""

import asyncio
import logging
import re
from functools import partial
from pathlib import Path
from typing import Annotated

import grpc

from cauce.file_store.api import FilesUnavailable
from cauce.journal.database import Database
from cauce.journal.files.servicer import FileServicer, open_bucket
from cauce.journal.postgres import PostgresStore
from cauce.journal.servicer import Servicer
from cauce.journal.watch import Watch
from cauce.service.database import migrate, open_pool
from cauce.service.errors import StartupError
from cauce.service.lifecycle import Lifecycle
from cauce.service.rpc import grpc_server
from cauce.service.settings import Address, ServiceSettings
from cauce.service.variables import Count, PositiveInt, within
from cauce.v1.file_pb2_grpc import add_FileServiceServicer_to_server
from cauce.v1.journal_pb2_grpc import add_JournalServiceServicer_to_server

log = logging.getLogger(__name__)

# Short, so that a caller soon tries another replica.
_CONNECTION_WAIT_S = 2
_LAST_COMMITS_WAIT_S = 5


def _check_bucket_url(url: str) -> None:
    if not re.match("s3://[^/]", url):
        raise ValueError("expected s3://bucket or s3://bucket/prefix")


class Settings(ServiceSettings, frozen=True, kw_only=True):
    listen: Annotated[Address, "host:port on which to serve gRPC"] = "127.0.0.1:7701"
    database_url: Annotated[str, "Postgres, as postgresql://user:password@host:5432/database"]
    database_connections: Annotated[int, within(2), "Most connections that this replica opens"] = 16
    file_connections: Annotated[PositiveInt, "Most further connections, for stored files"] = 4
    file_bucket: Annotated[
        str | None, _check_bucket_url, "s3://bucket/prefix for new stored files, in place of Postgres"
    ] = None
    file_bucket_keep_seconds: Annotated[
        Count, "How long a collected file stays in its bucket, for the sake of backups"
    ] = 7 * 24 * 60 * 60


async def serve(settings: Settings, lifecycle: Lifecycle) -> None:
    url = settings.database_url
    _check_bucket(settings.file_bucket)
    async with (
        open_pool(url, min_size=2, max_size=settings.database_connections, timeout_s=_CONNECTION_WAIT_S) as pool,
        # Their own, so that no append waits behind a file.
        open_pool(url, min_size=0, max_size=settings.file_connections) as file_pool,
    ):
        await migrate(pool, "journal", Path(__file__).with_name("migrations"))
        database = Database(pool)
        if await database.run("fsync") == [("off",)]:
            log.warning("Postgres runs with fsync off: a power cut can lose acknowledged writes")
        watch = Watch(database)
        files = FileServicer(file_pool, settings.file_bucket, settings.file_bucket_keep_seconds)
        journal = Servicer(PostgresStore(database, watch))
        register = partial(_register, journal, files)
        async with (
            grpc_server(settings, lifecycle, register, ["cauce.v1.JournalService"]),
            asyncio.TaskGroup() as tasks,
        ):
            lifecycle.ready_when(watch.postgres_answers)
            watching = tasks.create_task(watch.run())
            await lifecycle.stopping.wait()
            journal.close()
            watching.cancel()
        await database.finish(_LAST_COMMITS_WAIT_S)


def _register(journal: Servicer, files: FileServicer, server: grpc.aio.Server) -> None:
    add_JournalServiceServicer_to_server(journal, server)
    add_FileServiceServicer_to_server(files, server)


def _check_bucket(address: str | None) -> None:
    """Its settings only: runs that use no files go on while it is down."""
    try:
        if address:
            open_bucket(address)
    except FilesUnavailable as error:
        raise StartupError(f"CAUCE_FILE_BUCKET: {error}") from None

"""The history service: follows the journal into SQL tables and answers questions about runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated

from cauce.file_store.remote import RemoteFileStore
from cauce.history.collector import Collector
from cauce.history.ingest.followers import Followers
from cauce.history.ingest.reindexer import keep_indexed
from cauce.history.ingest.writer import Writer
from cauce.history.namespaces import keep_tending
from cauce.history.pruner import Pruner
from cauce.history.service import HistoryService
from cauce.history.storage.rows import MIGRATIONS
from cauce.journal_client.api import Journal
from cauce.journal_client.remote import RemoteJournal
from cauce.service.clock import now_ms
from cauce.service.database import migrate, open_pool
from cauce.service.lifecycle import Lifecycle
from cauce.service.rpc import grpc_server
from cauce.service.settings import Address, Addresses, ServiceSettings
from cauce.service.variables import PositiveInt
from cauce.v1.history_pb2_grpc import add_HistoryServiceServicer_to_server
from cauce.workflow.limits import Limits


class Settings(ServiceSettings, frozen=True, kw_only=True):
    listen: Annotated[Address, "host:port on which to serve gRPC"] = "127.0.0.1:7703"
    journal: Annotated[Addresses, "Comma-separated host:port addresses of the journal's replicas"]
    database_url: Annotated[str, "The Postgres database that holds history; it may be the journal's"]
    database_connections: Annotated[
        PositiveInt, "Most connections for writing history, and as many again for queries"
    ] = 4


async def serve(settings: Settings, lifecycle: Lifecycle) -> None:
    async with RemoteJournal(settings, settings.journal) as journal, history_server(settings, lifecycle, journal):
        await lifecycle.prepare(journal.wait_until_reached())
        await lifecycle.stopping.wait()


@asynccontextmanager
async def history_server(settings: Settings, lifecycle: Lifecycle, journal: Journal) -> AsyncIterator[str]:
    """Follow the journal and serve queries. Yields the address."""
    limits = Limits.read()
    retention_ms = limits.history_retention_seconds * 1000
    # Two pools, so that no crowd of queries can hold history back, and with it the start of new runs.
    pool = partial(open_pool, settings.database_url, max_size=settings.database_connections)
    files = RemoteFileStore(settings, settings.journal)
    async with pool() as writes, pool() as reads, files, asyncio.TaskGroup() as tasks:
        await migrate(writes, "history", MIGRATIONS)
        followers = Followers(journal, Writer(writes))
        lifecycle.ready_when(followers.found.is_set)
        register = partial(add_HistoryServiceServicer_to_server, HistoryService(reads, followers))
        background = [
            tasks.create_task(followers.run()),
            tasks.create_task(keep_tending(reads, files)),
            tasks.create_task(
                Pruner(writes, followers, now_ms, retention_ms, limits.audit_retention_seconds * 1000).run()
            ),
            tasks.create_task(Collector(writes, followers, files, now_ms, limits).run()),
            tasks.create_task(keep_indexed(writes)),
        ]
        async with grpc_server(settings, lifecycle, register, ["cauce.v1.HistoryService"]) as address:
            yield address
        for task in background:
            task.cancel()

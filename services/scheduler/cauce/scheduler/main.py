"""The scheduler service: turns cron instants into commands."""

import asyncio
from typing import Annotated

from cauce.engine_client.remote import RemoteEngines
from cauce.journal_client.remote import RemoteJournal
from cauce.scheduler.scheduler import Scheduler
from cauce.service.clock import now_ms
from cauce.service.lifecycle import Lifecycle
from cauce.service.rpc import grpc_server
from cauce.service.settings import Address, Addresses, ServiceSettings


class Settings(ServiceSettings, frozen=True, kw_only=True):
    listen: Annotated[Address, "host:port on which to serve gRPC health checks"] = "127.0.0.1:7704"
    journal: Annotated[Addresses, "Comma-separated host:port addresses of the journal's replicas"]


async def serve(settings: Settings, lifecycle: Lifecycle) -> None:
    async with (
        RemoteJournal(settings, settings.journal) as journal,
        RemoteEngines(settings, journal) as engines,
        grpc_server(settings, lifecycle, lambda _: None, []),
        asyncio.TaskGroup() as tasks,
    ):
        scheduler = Scheduler(engines, now_ms)
        lifecycle.ready_when(lambda: scheduler.ready)
        running = tasks.create_task(scheduler.run())
        await lifecycle.prepare(journal.wait_until_reached())
        await lifecycle.stopping.wait()
        running.cancel()

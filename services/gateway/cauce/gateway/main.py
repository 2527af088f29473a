"""The gateway as a service."""

import logging

from cauce.engine_client.remote import RemoteEngines
from cauce.gateway.backend import Backend
from cauce.gateway.serving import serving
from cauce.gateway.settings import Settings
from cauce.history_client.remote import RemoteHistory
from cauce.journal_client.remote import RemoteJournal
from cauce.service.lifecycle import Lifecycle
from cauce.service.tracing.setup import open_tracer
from cauce.workflow.limits import Limits
from cauce.workflow.registry import installed_modules

__all__ = ["Settings", "serve"]

log = logging.getLogger(__name__)


async def serve(settings: Settings, lifecycle: Lifecycle) -> None:
    if settings.admin_token is None and not settings.dev:
        log.warning("CAUCE_ADMIN_TOKEN is not set, so only tokens that were created earlier can call the API")
    installed_modules()  # A broken plug-in stops the start, not the first deploy.
    with open_tracer("gateway") as tracer:
        async with (
            RemoteJournal(settings, settings.journal) as journal,
            RemoteHistory(settings, settings.history) as history,
            RemoteEngines(settings, journal) as engines,
            serving(backend := Backend(settings, Limits.read(), engines, history, journal), lifecycle, tracer),
        ):
            if await lifecycle.prepare(journal.wait_until_reached()):
                await lifecycle.prepare(backend.check_keys())
            await lifecycle.stopping.wait()

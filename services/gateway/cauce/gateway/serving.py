"""The gateway's two servers, from opening their ports to draining them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cauce.gateway.alerts.watch import watching_alerts
from cauce.gateway.backend import Backend
from cauce.gateway.operations.bulk import filter_of
from cauce.gateway.rpc.services import SERVICE_NAMES, register_services
from cauce.gateway.web.app import App
from cauce.gateway.web.server import http_server
from cauce.service.lifecycle import Lifecycle
from cauce.service.rpc import grpc_server
from cauce.service.tracing.api import Tracer

_CUT_WAITS_AFTER_S = 2
_DRAIN_S = 10
_ENVELOPE_BYTES = 64 * 1024


@asynccontextmanager
async def serving(backend: Backend, lifecycle: Lifecycle, tracer: Tracer | None) -> AsyncIterator[tuple[str, str]]:
    """Yields the HTTP and gRPC addresses. On leaving, requests in hand finish, and those that wait are answered."""
    # Not `engines.ready`: one partition without an owner must not take every gateway out of service.
    lifecycle.ready_when(lambda: backend.engines.partitions > 0)
    async with (
        backend.file_store,
        watching_alerts(backend),
        grpc_server(
            backend.settings,
            lifecycle,
            lambda server: register_services(server, backend, tracer),
            SERVICE_NAMES,
            internal=False,
            max_receive_bytes=backend.limits.max_payload_bytes + _ENVELOPE_BYTES,
            grace_s=_DRAIN_S,
        ) as grpc_address,
        http_server(App(backend, lifecycle, tracer), backend.settings, _DRAIN_S) as http_address,
    ):
        driving = asyncio.create_task(backend.driver(filter_of).run())
        try:
            yield http_address, grpc_address
        finally:
            driving.cancel()
            asyncio.get_running_loop().call_later(_CUT_WAITS_AFTER_S, backend.waits.cut)

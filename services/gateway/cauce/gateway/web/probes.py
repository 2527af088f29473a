"""/healthz, /readyz, /statusz and /metrics."""

import asyncio
from collections import Counter

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from cauce.gateway.backend import Backend
from cauce.gateway.web.exchange import JSON, Response
from cauce.history_client.errors import HistoryUnavailable
from cauce.history_client.views import RunFilter
from cauce.journal_client.api import Cluster
from cauce.journal_client.errors import JournalError
from cauce.service.lifecycle import Lifecycle
from cauce.workflow.values import dumps

_TEXT = [(b"content-type", b"text/plain; charset=utf-8")]
_CHECK_TIMEOUT_S = 3


class Probes:
    def __init__(self, backend: Backend, lifecycle: Lifecycle) -> None:
        self._backend = backend
        self._lifecycle = lifecycle
        self.by_path = {
            "/healthz": self._alive,
            "/readyz": self._ready,
            "/statusz": self._status,
            "/metrics": self._metrics,
        }

    async def _alive(self) -> Response:
        return Response(200, _TEXT, b"ok\n")

    async def _ready(self) -> Response:
        if self._lifecycle.ready and (not self._backend.settings.expected_engines or await self._settled()):
            return Response(200, _TEXT, b"ready\n")
        return Response(503, _TEXT, b"not ready\n")

    async def _status(self) -> Response:
        """It takes no token, because checking one needs the very services that may be down."""
        services = await self._backend.health.services()
        return Response(200, [JSON, (b"cache-control", b"no-store")], dumps({"services": services}))

    async def _metrics(self) -> Response:
        return Response(200, [(b"content-type", CONTENT_TYPE_LATEST.encode())], generate_latest())

    async def _settled(self) -> bool:
        """Only `cauce dev` asks this much. In production, runs must go on while history is down."""
        try:
            async with asyncio.timeout(_CHECK_TIMEOUT_S):
                cluster = await self._backend.journal.describe_cluster()
                await self._backend.history.list_runs(RunFilter(), page_size=1)
                return _is_spread(cluster, self._backend.settings.expected_engines) and await self._scheduler_serves()
        except (JournalError, HistoryUnavailable, TimeoutError):
            return False

    async def _scheduler_serves(self) -> bool:
        address = self._backend.settings.scheduler
        return not address or await self._backend.health.serves(address)


def _is_spread(cluster: Cluster, engines: int) -> bool:
    """That many engines own all the partitions, and none has two more than another."""
    owned = Counter(head.owner for head in cluster.heads)
    shares = [owned[member.owner] for member in cluster.members]
    return len(shares) >= engines and sum(shares) == len(cluster.heads) and max(shares) - min(shares) <= 1

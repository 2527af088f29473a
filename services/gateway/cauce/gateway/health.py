"""Which services are at work. They are asked only when someone wants to know, so an idle cluster pays nothing."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from enum import StrEnum

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from msgspec import Struct

from cauce.gateway.settings import Settings
from cauce.history_client.errors import HistoryUnavailable
from cauce.history_client.remote import RemoteHistory
from cauce.history_client.views import RunFilter
from cauce.journal_client.api import Cluster, Journal
from cauce.journal_client.errors import JournalError
from cauce.service.rpc import channel

HISTORY_CONSUMER = "history"

_PATIENCE_S = 1.5
_FRESH_FOR_S = 0.5
_HISTORY_BEHIND_S = 4
_REMEMBERED_S = 60


class State(StrEnum):
    UP = "up"
    DEGRADED = "degraded"
    DOWN = "down"
    UNKNOWN = "unknown"


class Service(Struct, frozen=True, omit_defaults=True):
    name: str
    state: State
    detail: str
    """Names no address, since it is shown without a token."""
    unserved: tuple[int, ...] = ()
    """For the engine, the partitions that none serves."""


class Health:
    def __init__(self, settings: Settings, journal: Journal, history: RemoteHistory) -> None:
        self._settings = settings
        self._journal = journal
        self._history = history
        self._survey: asyncio.Task[list[Service]] | None = None
        self._surveyed_s = 0.0
        self._log_ends: deque[tuple[float, list[int]]] = deque()

    async def services(self) -> list[Service]:
        """Any number of callers share one survey, and its result for a moment after."""
        if self._survey is None or (self._survey.done() and time.monotonic() > self._surveyed_s + _FRESH_FOR_S):
            self._survey = asyncio.create_task(self._ask_all())
        return await asyncio.shield(self._survey)

    async def serves(self, address: str) -> bool:
        """On a connection of its own, since one that is kept would be pinged for ever."""
        try:
            async with channel(self._settings, address) as opened:
                stub = HealthStub(opened)
                answer = await stub.Check(HealthCheckRequest(), timeout=_PATIENCE_S)  # type: ignore[attr-defined]
        except grpc.aio.AioRpcError:
            return False
        return bool(answer.status == HealthCheckResponse.SERVING)

    async def _ask_all(self) -> list[Service]:
        settings = self._settings
        (cluster, engine), journals, histories, history_answers, schedulers = await asyncio.gather(
            self._ask_engines(),
            self._ask_each(settings.journal),
            self._ask_each(settings.history),
            self._history_answers(),
            self._ask_each(settings.scheduler),
        )
        journal, history = _replicated("journal", journals), _replicated("history", histories)
        if cluster is None and journal.state is not State.DOWN:
            journal = Service("journal", State.DOWN, "it cannot read its database")
        if not history_answers and history.state is not State.DOWN:
            history = Service("history", State.DOWN, "it cannot read its database")
        if cluster and self._history_is_behind(cluster) and history.state is not State.DOWN:
            history = Service("history", State.DEGRADED, f"it is more than {_HISTORY_BEHIND_S} s behind")
        scheduler = _replicated("scheduler", schedulers)
        if not schedulers:
            scheduler = Service("scheduler", State.UNKNOWN, "set CAUCE_SCHEDULER on the gateway to watch it")
        self._surveyed_s = time.monotonic()
        return [Service("gateway", State.UP, "it answers"), journal, engine, history, scheduler]

    async def _ask_each(self, addresses: str) -> list[bool]:
        return await asyncio.gather(*(self.serves(each.strip()) for each in addresses.split(",") if each.strip()))

    async def _ask_engines(self) -> tuple[Cluster | None, Service]:
        try:
            async with asyncio.timeout(_PATIENCE_S):
                cluster = await self._journal.describe_cluster()
        except (JournalError, TimeoutError):
            return None, Service("engine", State.UNKNOWN, "only the journal knows where the engines are")
        # A dead engine keeps its leases for some seconds, so owning a partition is not enough.
        addresses = list({head.address for head in cluster.heads if head.owner})
        serving = dict(zip(addresses, await asyncio.gather(*map(self.serves, addresses)), strict=True))
        unserved = tuple(head.partition for head in cluster.heads if not (head.owner and serving[head.address]))
        if len(unserved) == len(cluster.heads):
            return cluster, Service("engine", State.DOWN, "no partition is served", unserved)
        if unserved:
            numbers = ", ".join(map(str, unserved))
            which = f"partition {numbers} is" if len(unserved) == 1 else f"partitions {numbers} are"
            return cluster, Service("engine", State.DEGRADED, f"{which} not served", unserved)
        return cluster, Service("engine", State.UP, "every partition is served")

    async def _history_answers(self) -> bool:
        try:
            async with asyncio.timeout(_PATIENCE_S):
                await self._history.list_runs(RunFilter(), page_size=1)
        except (HistoryUnavailable, TimeoutError):
            return False
        return True

    def _history_is_behind(self, cluster: Cluster) -> bool:
        """It has yet to store something that the log already held a few seconds ago."""
        now_s = time.monotonic()
        while self._log_ends and self._log_ends[0][0] < now_s - _REMEMBERED_S:
            self._log_ends.popleft()
        self._log_ends.append((now_s, [head.last_index for head in cluster.heads]))
        due = next((ends for at_s, ends in reversed(self._log_ends) if at_s < now_s - _HISTORY_BEHIND_S), [])
        return any(
            head.consumers.get(HISTORY_CONSUMER, 0) < min(end, head.last_index)
            for head, end in zip(cluster.heads, due, strict=False)
        )


def _replicated(name: str, serving: Sequence[bool]) -> Service:
    if not any(serving):
        return Service(name, State.DOWN, "it does not answer, or is not ready")
    if all(serving):
        return Service(name, State.UP, "it answers" if len(serving) == 1 else f"all {len(serving)} replicas answer")
    return Service(name, State.DEGRADED, f"{sum(serving)} of {len(serving)} replicas answer")

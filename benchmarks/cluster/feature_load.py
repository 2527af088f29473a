"""Callers who also upload files, answer approvals and fill a polled list, in two namespaces."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from benchmarks.cluster import features
from benchmarks.cluster.load import Load, Ticket
from benchmarks.cluster.mock import Mock
from benchmarks.cluster.rig import DEFAULT, Cluster
from benchmarks.cluster.workflows import TRACES, mixed_workflows

_PATIENCE_S = 180
_PAUSE_S = 0.5
_APPROVERS = ("first", "second")


class FeatureLoad(Load):
    traces = TRACES | features.TRACES
    namespaces = (DEFAULT, "second")

    def __init__(self, cluster: Cluster, seed: int, mock: Mock, rate: int) -> None:
        super().__init__(cluster, seed)
        self._mock = mock
        # Twice what comes, so that the limits bind after each outage, and the backlog still drains.
        self.per_second = 1 + 2 * rate // (len(self.traces) * len(self.namespaces))

    async def deploy(self) -> None:
        url = self._mock.url
        for namespace in self.namespaces:
            if namespace != DEFAULT:
                await self._cluster.api("PUT", f"/namespaces/{namespace}", {})
                await self._insist("GET", "/workflows", namespace)
            for name, credential in features.credentials(url, self.per_second).items():
                await self._cluster.api("PUT", f"/credentials/{name}", credential, namespace=namespace)
            workflows = [*mixed_workflows(url), *features.workflows(url, namespace, self.per_second)]
            await self._cluster.deploy(*workflows, namespace=namespace)

    async def until_polled(self) -> None:
        async for _ in _patiently():
            if self._mock.is_polled_out():
                return

    async def _carry_out(self, name: str, ticket: Ticket) -> None:
        match ticket.workflow:
            case features.POLLED:
                self._mock.list_for_polls(ticket.namespace, name)
                ticket.listed = True
            case features.DATASET:
                file = await self._insist("POST", "/files?filename=rows.csv", ticket.namespace, features.rows_of(name))
                await self._start(name, ticket, file=file)
            case features.APPROVAL:
                ticket.keyed, ticket.waits = True, False
                await self._start(name, ticket)
                await self._approve(ticket)
            case _:
                await self._start(name, ticket)

    async def _approve(self, ticket: Ticket) -> None:
        """Two people answer at once."""
        async for _ in _patiently():
            found = await self._insist("GET", f"/approvals?workflowId={ticket.run}", ticket.namespace)
            if found["approvals"]:
                route = f"/approvals/{found['approvals'][0]['id']}"
                await asyncio.gather(*(self._answer(route, ticket, who) for who in _APPROVERS))
                return

    async def _answer(self, route: str, ticket: Ticket, who: str) -> None:
        if await self._insist("POST", route, ticket.namespace, {"approved": True, "fields": {"who": who}}):
            ticket.approvers.append(who)

    async def _insist(self, method: str, route: str, namespace: str, body: object = None) -> Any:
        """Its answer, through either gateway, or None for a 409."""
        failures: Counter[str] = Counter()
        async for _ in _patiently():
            gateway = self._random.choice(self._gateways)
            try:
                return await self._cluster.api(method, route, body, namespace=namespace, gateway=gateway)
            except aiohttp.ClientResponseError as error:
                if error.status == 409:
                    return None
                self.failures[str(error.status)] += 1
                failures[error.message] += 1
            except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError, TimeoutError) as error:
                failures[type(error).__name__] += 1
        raise RuntimeError(f"{method} {route} in {namespace} has failed for {_PATIENCE_S} s: {dict(failures)}")


async def _patiently() -> AsyncIterator[None]:
    """Ends in time, and leaves what is stuck for the reckoning to find."""
    until_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < until_s:
        yield
        await asyncio.sleep(_PAUSE_S)

"""Callers who start runs at a steady rate, whatever happens to the cluster, and note what they were told."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count
from random import Random

import aiohttp

from benchmarks.cluster.rig import DEFAULT, Cluster
from benchmarks.cluster.workflows import TRACES, Traces

_MOST_CALLERS = 500
_CALL_TIMEOUT = aiohttp.ClientTimeout(total=40)
_RESEND_PAUSE_S = 0.25
_TICK_S = 0.01


@dataclass(slots=True)
class Ticket:
    """One wish for a run. With a key it is sent until acknowledged; without, only while surely nothing was done."""

    workflow: str
    namespace: str
    keyed: bool
    waits: bool
    run: str | None = None
    """None if it was never acknowledged."""
    listed: bool = False
    """It was put where a poll must find it, and never sent."""
    approvers: list[str] = field(default_factory=list)
    """Those who were told that their answer counts."""


class Load:
    traces: Mapping[str, Traces] = TRACES
    namespaces: tuple[str, ...] = (DEFAULT,)
    per_second = 0
    """The limit of its throttles and credentials, if it has any."""

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.tickets: dict[str, Ticket] = {}
        self.workflows = list(self.traces)
        self.acknowledged = 0
        self.failures: Counter[str] = Counter()
        self.slowest_s = 0.0
        self._cluster = cluster
        self._http = cluster.http
        self._gateways = [gateway.address for gateway in cluster.all("gateway")]
        self._random = Random(seed)
        self._callers = 0

    @property
    def in_doubt(self) -> int:
        return sum(not (ticket.run or ticket.listed) for ticket in self.tickets.values())

    async def until_acknowledged(self, runs: int) -> None:
        while self.acknowledged < runs:
            await asyncio.sleep(_TICK_S)

    async def more(self, runs: int) -> None:
        await self.until_acknowledged(self.acknowledged + runs)

    async def call(self) -> None:
        if self._callers >= _MOST_CALLERS:
            return
        draw = self._random
        workflow, namespace = draw.choice(self.workflows), draw.choice(self.namespaces)
        ticket = Ticket(workflow, namespace, keyed=draw.random() < 0.5, waits=draw.random() < 0.25)
        self.tickets[name := f"t{len(self.tickets)}"] = ticket
        self._callers += 1
        await self._carry_out(name, ticket)
        self._callers -= 1

    async def _carry_out(self, name: str, ticket: Ticket) -> None:
        await self._start(name, ticket)

    async def _start(self, name: str, ticket: Ticket, **input: object) -> None:
        for attempt in count(len(self.tickets)):
            if await self._send(name, ticket, self._gateways[attempt % len(self._gateways)], {"ticket": name, **input}):
                return
            await asyncio.sleep(_RESEND_PAUSE_S)

    async def _send(self, name: str, ticket: Ticket, gateway: str, input: Mapping[str, object]) -> bool:
        """False if it should be sent again."""
        headers = {"Idempotency-Key": name} if ticket.keyed else {}
        headers |= {} if ticket.waits else {"Prefer": "respond-async"}
        path = ticket.workflow if ticket.namespace == DEFAULT else f"{ticket.namespace}/{ticket.workflow}"
        url, began_s = f"http://{gateway}/webhooks/{path}", time.monotonic()
        try:
            async with self._http.post(url, json=input, headers=headers, timeout=_CALL_TIMEOUT) as answer:
                await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            self.failures["no answer"] += 1
            return not (ticket.keyed or isinstance(error, aiohttp.ClientConnectorError))
        self.slowest_s = max(self.slowest_s, time.monotonic() - began_s)
        if not answer.ok:
            self.failures[f"{answer.status}{' of a run' if 'Cauce-Run-Id' in answer.headers else ''}"] += 1
        if answer.status not in (429, 503):
            if "Cauce-Run-Id" not in answer.headers:
                raise RuntimeError(f"{url} answered {answer.status}: {await answer.text()}")
            ticket.run = answer.headers["Cauce-Run-Id"]
            self.acknowledged += 1
            return True
        return not (ticket.keyed or "Retry-After" in answer.headers)


@asynccontextmanager
async def at_rate(per_second: float, call: Callable[[], Coroutine[None, None, None]]) -> AsyncIterator[None]:
    """Begin calls on time, however many are under way. Leaving the block waits for those."""

    async def begin_calls() -> None:
        began_s, begun = time.monotonic(), 0
        while True:
            while begun < (time.monotonic() - began_s) * per_second:
                tasks.create_task(call())
                begun += 1
            await asyncio.sleep(_TICK_S)

    async with asyncio.TaskGroup() as tasks:
        pacing = tasks.create_task(begin_calls())
        yield
        pacing.cancel()

"""Bounds the work in hand, and ends its waits when the gateway stops."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeVar, cast

from prometheus_client import Counter, Gauge

from cauce.fairness.pool import Pool
from cauce.fairness.queue import Share
from cauce.gateway.problems import Problem
from cauce.records.names import qualified
from cauce.records.shares import share_of
from cauce.workflow.scalars import MAX_NAME_CHARS

T = TypeVar("T")

_REQUESTS = Counter("cauce_gateway_requests", "Requests answered, by HTTP status", ["surface", "status"])
_IN_FLIGHT = Gauge("cauce_gateway_requests_in_flight", "Requests in hand")


@cache
def request_counter(surface: str, status: int) -> Callable[[], None]:
    return _REQUESTS.labels(surface, status).inc


class Admission:
    """Counts the requests in hand and their bytes, and refuses at once what a workflow's share has no room for."""

    def __init__(self, max_requests: int, max_bytes: int) -> None:
        self.requests = Pool(max_requests)
        self.bytes = Pool(max_bytes)
        _IN_FLIGHT.set_function(lambda: max_requests - self.requests.free)


class Seat:
    """One request's part of the limits."""

    __slots__ = ("_admission", "_share", "held_bytes")

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._share: Share | None = None
        self.held_bytes = 0

    def take(self, workflow: str, namespace: str = "") -> None:
        """In that workflow's share. The requests that name none have one of their own. It gives up any other seat."""
        self.leave()
        name = workflow[:MAX_NAME_CHARS]
        share = share_of(qualified(namespace[:MAX_NAME_CHARS], name) if namespace else name)
        if not self._admission.requests.try_take(share):
            raise _busy(self._admission.requests, "CAUCE_MAX_REQUESTS_IN_FLIGHT")
        self._share = share

    def hold(self, size_bytes: int) -> None:
        assert self._share is not None
        if not self._admission.bytes.try_take(self._share, size_bytes, own=self.held_bytes):
            raise _busy(self._admission.bytes, "CAUCE_MAX_BYTES_IN_FLIGHT")
        self.held_bytes += size_bytes

    def leave(self) -> None:
        if self._share is not None:
            self._admission.requests.give_back(self._share)
            if self.held_bytes:
                self._admission.bytes.give_back(self._share, self.held_bytes)
            self._share, self.held_bytes = None, 0


def _busy(pool: Pool, setting: str) -> Problem:
    limit = f"the limit of {pool.capacity:,} ({setting})"
    return Problem(429, f"the gateway is at {limit}, or at this workflow's share of it; nothing was done")


def too_slow(read_timeout_s: float) -> str:
    return f"sending the request took longer than the limit of {read_timeout_s:g} s (CAUCE_READ_TIMEOUT_SECONDS)"


class Waits:
    """The long waits of requests. A gateway that is stopping cuts them short, so that each caller gets an answer."""

    def __init__(self) -> None:
        self.over = False
        self._waiting: set[asyncio.Task[Any]] = set()

    async def unless_cut(self, wait: Awaitable[T]) -> T | None:
        task = cast(asyncio.Task[Any], asyncio.current_task())
        self._waiting.add(task)
        try:
            return await wait
        except asyncio.CancelledError:
            if task in self._waiting or task.uncancel():
                raise
            return None
        finally:
            self._waiting.discard(task)

    def cut(self) -> None:
        self.over = True
        while self._waiting:
            self._waiting.pop().cancel()

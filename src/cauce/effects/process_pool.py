"""Worker processes that effects take turns at, and that are kept for a while between them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Generic, Protocol, Self, TypeVar

from cauce.effects.idle import IdleSet
from cauce.fairness.pool import Pool
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext


class _Worker(Protocol):
    @property
    def is_fit(self) -> bool: ...
    def stop(self) -> None: ...


W = TypeVar("W", bound=_Worker)


class ProcessPool(Generic[W]):
    """`size` is for the busy workflows. One more is kept for a workflow that has none."""

    def __init__(self, start: Callable[[Limits], Awaitable[W]], size: int) -> None:
        self._start = start
        self._slots = Pool(size + 1, reserve=1)
        self._idle: IdleSet[W] = IdleSet(lambda worker: worker.stop())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._idle.close()

    @asynccontextmanager
    async def worker(self, context: EffectContext) -> AsyncIterator[W]:
        async with context.turn_at(self._slots):
            while (worker := self._idle.take()) and not worker.is_fit:
                worker.stop()
            worker = worker or await self._start(context.limits)
            try:
                yield worker
            except BaseException:
                worker.stop()
                raise
            if worker.is_fit:
                self._idle.put(worker)
            else:
                worker.stop()

"""Keeps connections and processes for reuse, but not for ever."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_MAX_IDLE_S = 60


class IdleSet(Generic[T]):
    """The last one put is the first one taken, so those that only a burst needed expire."""

    def __init__(self, dispose: Callable[[T], None]) -> None:
        self._dispose = dispose
        self._expiries: dict[T, asyncio.TimerHandle] = {}

    def put(self, item: T) -> None:
        self._expiries[item] = asyncio.get_running_loop().call_later(_MAX_IDLE_S, self._expire, item)

    def take(self) -> T | None:
        if not self._expiries:
            return None
        item, expiry = self._expiries.popitem()
        expiry.cancel()
        return item

    def close(self) -> None:
        for item in list(self._expiries):
            self._expire(item)

    def _expire(self, item: T) -> None:
        self._expiries.pop(item).cancel()
        self._dispose(item)

"""Work whose length the data sets, kept off the event loop, which must go on renewing leases and serving other runs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from cauce.fairness.pool import Pool
from cauce.fairness.queue import NOBODY

ResultT = TypeVar("ResultT")
Arguments = TypeVarTuple("Arguments")

# Each busy thread takes turns with the loop at the interpreter's lock, so more of them would only slow it.
_THREAD = ThreadPoolExecutor(1, "conversions")
_TURNS: WeakKeyDictionary[asyncio.AbstractEventLoop, Pool] = WeakKeyDictionary()

CURRENT_SHARE = ContextVar("CURRENT_SHARE", default=NOBODY)
"""Whose effect this task is. Shares take turns at the thread."""


async def off_loop(work: Callable[[*Arguments], ResultT], *arguments: *Arguments, small: bool = False) -> ResultT:
    """Work that is `small` is done at once, so that it never waits behind a large conversion."""
    if small:
        return work(*arguments)
    loop, share = asyncio.get_running_loop(), CURRENT_SHARE.get()
    turns = _TURNS.setdefault(loop, Pool(1))
    await turns.take(share)
    try:
        return await loop.run_in_executor(_THREAD, work, *arguments)
    finally:
        turns.give_back(share)

"""Work whose length the data sets, kept off the event loop, which must go on renewing leases and serving other runs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

ResultT = TypeVar("ResultT")
Arguments = TypeVarTuple("Arguments")

# Each busy thread takes turns with the loop at the interpreter's lock, so more of them would only slow it.
_THREAD = ThreadPoolExecutor(1, "conversions")


async def off_loop(work: Callable[[*Arguments], ResultT], *arguments: *Arguments, small: bool = False) -> ResultT:
    """Work that is `small` is done at once, so that it never waits behind a large conversion."""
    if small:
        return work(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_THREAD, work, *arguments)

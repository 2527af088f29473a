"""Work that would hold up every other request, such as compiling a definition or checking a large input."""

import asyncio
from collections.abc import Callable
from copy import copy
from typing import TypeVar

from cauce.fairness.pool import Pool
from cauce.records.names import qualified
from cauce.records.shares import share_of

T = TypeVar("T")

SMALL_BODY_BYTES = 32 * 1024
"""Whatever its shape, one this small is parsed sooner than a thread would be worth."""
EDITING = ""
"""The share of work on definitions that are not deployed."""
UNPROVEN = "?"
"""That of callers whose signature has yet to be checked."""

_THREADS = 3


class Offload:
    """A few threads, which workflows share fairly. More would only compete with the event loop for the interpreter."""

    def __init__(self) -> None:
        self._threads = Pool(_THREADS, reserve=1)
        self._prefix = ""

    def for_namespace(self, namespace: str) -> "Offload":
        """The same threads, for that namespace's workflows."""
        other = copy(self)
        other._prefix = qualified(namespace, "")
        return other

    async def run(self, workflow: str, work: Callable[[], T]) -> T:
        await self._threads.take(share := share_of(self._prefix + workflow))

        def give_back(done: asyncio.Task[T]) -> None:
            self._threads.give_back(share)
            if not done.cancelled():
                done.exception()  # Marks it as seen, in case the caller has gone.

        # A caller who hangs up cannot stop the thread, so it counts until it ends.
        running = asyncio.create_task(asyncio.to_thread(work))
        running.add_done_callback(give_back)
        return await asyncio.shield(running)

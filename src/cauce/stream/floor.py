"""How the busy partitions of one process leave the network its turns."""

import asyncio

from cauce.fairness.queue import NOBODY, Share
from cauce.stream.processor import Clock

_SHARED_FOR_MS = 10_000
_ROUNDS_WHEN_ALONE = 5
_ROUNDS_WHEN_SHARED = 12


class Floor:
    """They go on one at a time, since each network call takes several rounds of the event loop.

    While one share has the process to itself, enough rounds come between two slices to send off the last one's commit,
    or its answers, so that the other services work meanwhile. With others about, enough come between for any call to
    get as far as it can, or each round would cost it a slice.
    """

    def __init__(self, clock: Clock) -> None:
        self.partitions = 1
        """How many share the process."""
        self._clock = clock
        self._turn = asyncio.Lock()
        self._latest = NOBODY
        self._shared_until_ms = 0

    def note(self, share: Share) -> None:
        """A command of this share has arrived."""
        if share != self._latest and share is not NOBODY:
            if self._latest is not NOBODY:
                self._shared_until_ms = self._clock() + _SHARED_FOR_MS
            self._latest = share

    async def give_way(self) -> None:
        async with self._turn:
            for _ in range(_ROUNDS_WHEN_SHARED if self._clock() < self._shared_until_ms else _ROUNDS_WHEN_ALONE):
                await asyncio.sleep(0)

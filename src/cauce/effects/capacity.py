"""What the effects of one engine share, and what one of them holds of it."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cauce.fairness.pool import Pool
from cauce.fairness.queue import NOBODY, Share
from cauce.workflow.limits import MIB

DEFAULT_SLOTS = 1_000
DEFAULT_BYTES = 64 * MIB

_UNCOUNTED_BYTES = 32 * 1024
"""Each effect's own. The slots bound their sum, so small effects never wait for memory."""
_REQUEST_COPIES = 4
"""A request is in memory as stored, as parsed, as encoded for the wire, and in the socket's buffer."""
_OVERDRAFTS = 4


class Capacity:
    def __init__(self, slots: int = DEFAULT_SLOTS, memory_bytes: int = DEFAULT_BYTES) -> None:
        self.slots = Pool(slots)
        self.memory = Pool(memory_bytes)
        # Effects that each hold part of an answer could wait for one another for ever, and one may need more than
        # there is. So a few, one of a share, go on uncounted. The holder of a request's may yet wait for its answer's.
        self.request_overdrafts = Pool(_OVERDRAFTS, reserve=_OVERDRAFTS)
        self.answer_overdrafts = Pool(_OVERDRAFTS, reserve=_OVERDRAFTS)
        self.allowances: dict[str, Pool] = {}
        """Of the namespaces that may have only so many effects at a time."""
        self._aside: Counter[Share] = Counter()
        self._relieved: dict[Share, asyncio.Event] = {}

    def try_admit(self, share: Share, request_bytes: int) -> "Grant | None":
        """For an effect that need not wait, and has a small request."""
        small = _REQUEST_COPIES * request_bytes <= _UNCOUNTED_BYTES
        return Grant(self, share) if small and not self._crowded(share) and self.slots.try_take(share) else None

    async def admit(self, share: Share, request_bytes: int) -> "Grant":
        while self._crowded(share):
            await self._relieved.setdefault(share, asyncio.Event()).wait()
        await self.slots.take(share)
        grant = Grant(self, share)
        try:
            await grant.reserve_for_request(request_bytes)
        except BaseException:
            grant.release()
            raise
        return grant

    @contextmanager
    def standing_aside(self, share: Share) -> Iterator[None]:
        """Counts an effect that waits without a slot, so that these too are bounded."""
        self._aside[share] += 1
        try:
            yield
        finally:
            self._aside[share] -= 1
            if not self._aside[share]:
                del self._aside[share]
            # With one share fewer, each of the others may have more.
            for waiting in [each for each in self._relieved if not self._crowded(each)]:
                self._relieved.pop(waiting).set()

    def _crowded(self, share: Share) -> bool:
        return share in self._aside and self._aside[share] * len(self._aside) >= self.slots.capacity


class Grant:
    """One effect's slot and memory."""

    __slots__ = ("_allowance", "_answer_bytes", "_capacity", "_counted_bytes", "_has_slot", "_overdrafts", "share")

    def __init__(self, capacity: Capacity, share: Share) -> None:
        """The slot has been taken."""
        self.share = share
        self._capacity = capacity
        self._has_slot = True
        self._allowance: Pool | None = None
        self._answer_bytes = self._counted_bytes = 0
        self._overdrafts: tuple[Pool, ...] = ()

    @classmethod
    def alone(cls) -> "Grant":
        """For an effect that is performed outside an engine."""
        capacity = Capacity()
        capacity.slots.overdraw(NOBODY, 1)
        return cls(capacity, NOBODY)

    async def reserve_for_request(self, size_bytes: int) -> None:
        if _REQUEST_COPIES * size_bytes > _UNCOUNTED_BYTES:
            await self._take(_REQUEST_COPIES * size_bytes, self._capacity.request_overdrafts)

    def try_reserve(self, size_bytes: int) -> bool:
        """For more of the answer. If it fails, `wait_to_reserve` follows."""
        self._answer_bytes += size_bytes
        small = size_bytes <= 0 or self._answer_bytes <= _UNCOUNTED_BYTES
        return small or self._try_take(size_bytes, self._capacity.answer_overdrafts)

    async def wait_to_reserve(self, size_bytes: int) -> None:
        await self._take(size_bytes, self._capacity.answer_overdrafts)

    async def waited_for_outputs(self) -> bool:
        """Wait if outputs have overdrawn the memory, and the share's other effects hold some of it."""
        memory, overdrafts = self._capacity.memory, self._capacity.request_overdrafts
        if memory.free >= 0 or memory.held(self.share) <= self._counted_bytes or overdrafts in self._overdrafts:
            return False
        await self._take(1, overdrafts)
        return True

    def count_output(self, size_bytes: int) -> None:
        """An output exists already, whether or not its effect had reserved memory for it."""
        if (unreserved := size_bytes - self._answer_bytes) > _UNCOUNTED_BYTES:
            self._capacity.memory.overdraw(self.share, unreserved)
            self._counted_bytes += unreserved

    @property
    def holds_memory(self) -> bool:
        return bool(self._counted_bytes or self._overdrafts)

    async def wait_for(self, pool: Pool) -> None:
        """Take one from a smaller pool, which bounds the effect from here on. The slot goes to another."""
        with self._capacity.standing_aside(self.share):
            self.release_slot()
            # Those who hold the pool may be waiting for this very overdraft.
            if (overdrafts := self._capacity.answer_overdrafts) in self._overdrafts:
                self._overdrafts = tuple(each for each in self._overdrafts if each is not overdrafts)
                overdrafts.give_back(self.share)
            await pool.take(self.share)

    async def keep_within(self, most: int) -> None:
        """Wait until its namespace has fewer effects than that."""
        allowance = self._capacity.allowances.setdefault(self.share[0], Pool(most, reserve=0))
        allowance.resize(most)
        if not allowance.try_take(self.share):
            await self.wait_for(allowance)
        self._allowance = allowance

    def release_slot(self) -> None:
        if self._has_slot:
            self._has_slot = False
            self._capacity.slots.give_back(self.share)

    def release(self) -> None:
        self.release_slot()
        if self._allowance is not None:
            self._allowance.give_back(self.share)
            self._allowance = None
        if self._counted_bytes:
            self._capacity.memory.give_back(self.share, self._counted_bytes)
        for overdrafts in self._overdrafts:
            overdrafts.give_back(self.share)
        self._counted_bytes, self._overdrafts = 0, ()

    def _try_take(self, size_bytes: int, overdrafts: Pool) -> bool:
        if overdrafts in self._overdrafts:
            return True
        if taken := self._capacity.memory.try_take(self.share, size_bytes):
            self._counted_bytes += size_bytes
        return taken

    async def _take(self, size_bytes: int, overdrafts: Pool) -> None:
        if self._try_take(size_bytes, overdrafts):
            return
        memory = self._capacity.memory
        within, beyond = memory.ask(self.share, size_bytes), overdrafts.ask(self.share)
        try:
            await asyncio.wait((within.granted, beyond.granted), return_when=asyncio.FIRST_COMPLETED)
        except BaseException:
            memory.withdraw(within)
            overdrafts.withdraw(beyond)
            raise
        if within.granted.done():
            self._counted_bytes += size_bytes
            overdrafts.withdraw(beyond)
        else:
            self._overdrafts += (overdrafts,)
            memory.withdraw(within)

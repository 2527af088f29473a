"""The commands that wait for a partition. Shares take turns by the time that their commands have taken.

Within a share, the workers' commands take turns with those from outside, so that work which was begun does not wait
behind a flood of new work.
"""

from collections import Counter

from cauce.fairness.queue import FairQueue, Share
from cauce.stream.config import StreamConfig
from cauce.stream.pace import Pace
from cauce.stream.requests import Request

_LARGE_BYTES = 16 * 1024
"""Smaller commands reach the limit on their number before that on bytes, so nobody is blamed for their size."""
_COST_OF_MS = 10
"""A command costs 1 and its time, which the clock tells only in whole milliseconds."""
_LONGEST_CHARGE_MS = 25
"""A pause of the whole process must not put whoever happened to be served far behind."""


class Inbox:
    def __init__(self, config: StreamConfig) -> None:
        self.length = 0
        self.from_workers = 0
        self.dequeued = 0
        self.pace = Pace(config.inbox_wait_ms)
        self._config = config
        self._queue: FairQueue[Request] = FairQueue(spent=True)
        self._size_bytes = 0
        self._large_bytes: Counter[Share] = Counter()

    def from_workers_of(self, share: Share) -> int:
        return self._queue.length(_of_workers(share))

    def is_full_for(self, share: Share) -> bool:
        """Past a limit, only the shares that have at least their part of the inbox must stay out."""
        length, queue = self.length, self._queue
        too_many = length >= self._config.inbox_commands or self.pace.too_slow_for(length)
        if too_many and queue.length(share) * queue.shares >= length:
            return True
        return self._size_bytes >= self._config.inbox_bytes and (
            queue.length(share) == length or self._large_bytes[share] * queue.shares >= self._config.inbox_bytes
        )

    def push(self, request: Request) -> None:
        self._queue.push(_of_workers(request.share) if request.from_worker else request.share, request)
        self.from_workers += request.from_worker
        self.length += 1
        self._size_bytes += request.size_bytes
        if request.size_bytes > _LARGE_BYTES:
            self._large_bytes[request.share] += request.size_bytes

    def pop(self) -> Request:
        request = self._queue.pop()
        self.from_workers -= request.from_worker
        self.length -= 1
        self.dequeued += 1
        self._size_bytes -= request.size_bytes
        if request.size_bytes > _LARGE_BYTES:
            self._large_bytes -= Counter({request.share: request.size_bytes})
        return request

    def charge(self, request: Request, elapsed_ms: int) -> None:
        queue, share = self._queue, _of_workers(request.share) if request.from_worker else request.share
        # Time that nobody else wanted is free.
        if queue.shares > 1 or (queue.shares and not queue.length(share)):
            queue.charge(share, 1 + _COST_OF_MS * min(max(elapsed_ms, 0), _LONGEST_CHARGE_MS))


def _of_workers(share: Share) -> Share:
    return share[0], share[1], "workers"

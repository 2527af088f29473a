"""Gives each timer's command when it is due."""

import asyncio
import contextlib
from collections import Counter, deque
from collections.abc import Callable
from functools import partial

from prometheus_client import Histogram

from cauce.engine.state.tables import timer_due_ms
from cauce.fairness.queue import Share
from cauce.records.internal import Timer
from cauce.stream.agenda import Agenda
from cauce.stream.processor import PartitionHandle, RecordProcessorContext

_FAR_BEHIND_MS = 10_000
_TIMERS_PER_TURN = 256
_SAMPLES = 32

_LATENESS_SECONDS = Histogram(
    "cauce_engine_timer_lateness_seconds", "How long after its time a timer fired", buckets=(0.01, 0.1, 1, 5, 15, 60)
)


class TimerWorker:
    def __init__(self, timers: Agenda[Timer], context: RecordProcessorContext, owner: Callable[[Timer], Share]) -> None:
        self._owner = owner
        self._timers = timers
        self._clock = context.clock
        self._longest_sleep_ms = context.config.heartbeat_ms
        """The wall clock may be set, or the machine suspended, during a sleep."""
        self._behind_since_ms: int | None = None
        self._sampled: deque[Share] = deque(maxlen=_SAMPLES)
        """The owner of one timer from each of the latest turns, while it is behind."""

    def culprits(self) -> list[Share]:
        """Once timers have long been coming due faster than they are processed, those who own the most."""
        if self._behind_since_ms is None or self._clock() - self._behind_since_ms <= _FAR_BEHIND_MS:
            return []
        counts = Counter(self._sampled)
        return [share for share, count in counts.items() if 2 * count > max(counts.values())]

    async def run(self, partition: PartitionHandle) -> None:
        timers = self._timers
        while True:
            await partition.room()
            first, now_ms = timers.first, self._clock()
            if first is not None and timer_due_ms(first) <= now_ms:
                self._behind_since_ms = self._behind_since_ms or now_ms
                if len(fired := self._fire_some(partition, now_ms)) == _TIMERS_PER_TURN:
                    self._sampled.append(await partition.read(partial(self._owner, fired[-1])))
                    continue
                first = timers.first
            if not timers.needs_refill:
                self._behind_since_ms = None
                self._sampled.clear()
            timers.changed.clear()
            sleep_s = None if first is None else min(timer_due_ms(first) - now_ms, self._longest_sleep_ms) / 1000
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(sleep_s):
                    await timers.changed.wait()

    def _fire_some(self, partition: PartitionHandle, now_ms: int) -> list[Timer]:
        fired: list[Timer] = []
        while len(fired) < _TIMERS_PER_TURN:
            if (first := self._timers.first) is None or (due_ms := timer_due_ms(first)) > now_ms:
                break
            if due_ms:
                _LATENESS_SECONDS.observe((now_ms - due_ms) / 1000)
            fired.append(self._timers.take()[1])
            partition.submit(fired[-1])
        return fired

    async def drain(self) -> None:
        """A timer is in the state until its command is committed."""

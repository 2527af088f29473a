"""Gives each timer's command when it is due."""

import asyncio
import contextlib
from collections import Counter, deque
from collections.abc import Callable
from functools import partial

from prometheus_client import Histogram

from cauce.engine.state.tables import timer_due_ms
from cauce.fairness.brakes import heaviest
from cauce.fairness.queue import Share
from cauce.records.internal import Timer
from cauce.stream.agenda import Agenda
from cauce.stream.processor import PartitionHandle, RecordProcessorContext

_SLOW_AFTER_MS = 2_000
_REFUSE_AFTER_MS = 10_000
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
        self._slowed = context.slowed
        self._longest_sleep_ms = context.config.heartbeat_ms
        """The wall clock may be set, or the machine suspended, during a sleep."""
        self._behind_since_ms: int | None = None
        self._sampled: deque[Share] = deque(maxlen=_SAMPLES)
        """The owner of one timer from each of the latest turns, while it is behind."""

    def culprits(self) -> list[Share]:
        return self._to_blame(_REFUSE_AFTER_MS)

    def _to_blame(self, after_ms: int) -> list[Share]:
        """Once timers have been coming due faster than they are processed for that long, those who own the most."""
        if self._behind_since_ms is None or self._clock() - self._behind_since_ms <= after_ms:
            return []
        return heaviest(Counter(self._sampled))

    async def run(self, partition: PartitionHandle) -> None:
        timers = self._timers
        while True:
            await partition.room()
            first, now_ms = timers.first, self._clock()
            if first is not None and timer_due_ms(first) <= now_ms:
                self._behind_since_ms = self._behind_since_ms or now_ms
                if len(fired := self._fire_some(partition, now_ms)) == _TIMERS_PER_TURN:
                    self._sampled.append(await partition.read(partial(self._owner, fired[-1])))
                    # A slowed run does nothing when it wakes, so its timers soon clear the way for the others'.
                    self._slowed.apply_only_to("timers", self._to_blame(_SLOW_AFTER_MS))
                    continue
                first = timers.first
            if not timers.needs_refill:
                self._behind_since_ms = None
                self._sampled.clear()
                self._slowed.apply_only_to("timers", ())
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

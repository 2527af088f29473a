"""Who is to blame when a consumer of the log is working, and yet falls behind."""

from collections import Counter

from cauce.fairness.brakes import heaviest
from cauce.fairness.queue import Share

_PERIOD_MS = 10_000


class Lag:
    """It acts from half the limit, at which everyone is refused. A consumer that is down is nobody's fault."""

    def __init__(self, limit_entries: int) -> None:
        self.past_limit = False
        self.culprits: set[Share] = set()
        self.written: Counter[Share] | None = None
        """The bytes that each share has logged in this period. None while the lag is short."""
        self._limit_entries = limit_entries
        self._began_ms = self._cursor = self._entries = 0
        """As they were when the period began."""
        self._was_moving = False

    def note(self, now_ms: int, cursor: int, entries: int) -> None:
        self.past_limit = entries > self._limit_entries
        if 2 * entries <= self._limit_entries:
            self.written, self._was_moving = None, False
            self.culprits.clear()
            return
        if self.written is not None:
            if 0 <= now_ms - self._began_ms < _PERIOD_MS:
                return
            moving = cursor > self._cursor
            if not moving:
                self.culprits.clear()
            elif self._was_moving and entries > self._entries:
                self.culprits.update(heaviest(self.written))
            self._was_moving = moving
        self.written, self._began_ms, self._cursor, self._entries = Counter(), now_ms, cursor, entries

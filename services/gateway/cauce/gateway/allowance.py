"""The limits of a namespace that a gateway keeps, by refusing new runs."""

import time
from collections.abc import Callable

from cauce.gateway.problems import Problem
from cauce.records.namespaces import NO_SETTINGS


class Allowance:
    def __init__(self, clock_s: Callable[[], float] = time.monotonic) -> None:
        self.settings = NO_SETTINGS
        self.stored_bytes = 0
        self._clock_s = clock_s
        self._spent = 0.0
        """Of a second's worth of starts, which may all be made at once."""
        self._spent_at_s = 0.0

    def admit_bytes(self) -> None:
        if (most_bytes := self.settings.stored_bytes) and self.stored_bytes >= most_bytes:
            used = f"stores {self.stored_bytes:,} bytes, and its limit is {most_bytes:,}"
            raise Problem(507, f"the namespace {used}; nothing is added until old runs expire or it is raised")

    def admit_start(self) -> None:
        self.admit_bytes()
        if rate := self.settings.runs_per_second:
            now_s = self._clock_s()
            self._spent, self._spent_at_s = max(self._spent - (now_s - self._spent_at_s) * rate, 0), now_s
            if self._spent + 1 > rate:
                raise Problem(429, f"the namespace may start {rate:,} runs a second; nothing was done")
            self._spent += 1

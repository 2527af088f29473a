"""Whose new work a partition refuses for what is waiting beyond its inbox."""

import logging

from cauce.fairness.queue import Share
from cauce.journal_client.api import Head
from cauce.stream.lag import Lag
from cauce.stream.machine import StateMachine

log = logging.getLogger(__name__)

_LAGGING = "it writes more than the journal's consumers can read"
_REPEAT_WARNING_MS = 60_000


class Overload:
    def __init__(self, machine: StateMachine) -> None:
        self.lag = Lag(machine.config.consumer_lag_entries)
        self._machine = machine
        self._everyone = False
        self._culprits: dict[Share, str] = {}
        self._warned: set[Share] = set()
        self._warned_ms = 0
        machine.add_culprits(_LAGGING, lambda: self.lag.culprits)

    def refuses(self, share: Share) -> bool:
        return self._everyone or share in self._culprits

    def note(self, head: Head) -> None:
        cursor = min(head.consumers.values(), default=head.last_index)
        self.lag.note(self._machine.clock(), cursor, head.last_index - cursor)
        self._machine.slowed.apply_only_to(_LAGGING, self.lag.culprits)

    def assess(self, serving: bool) -> None:
        machine = self._machine
        self._everyone = self.lag.past_limit or (serving and any(overloaded() for overloaded in machine.pressures))
        self._culprits = {share: cause for cause, culprits in machine.culprits.items() for share in culprits()}
        for share, cause in self._culprits.items():
            self.warn(share, cause)

    def warn(self, share: Share, cause: str) -> None:
        if abs((now_ms := self._machine.clock()) - self._warned_ms) > _REPEAT_WARNING_MS:
            self._warned, self._warned_ms = set(), now_ms
        if share not in self._warned and (name := share[1]):
            self._warned.add(share)
            log.warning("partition %d refuses new work for %r: %s", self._machine.partition, name, cause)

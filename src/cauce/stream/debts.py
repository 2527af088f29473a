"""Whose commands are in the outbox. It is one queue, since order matters, so it must be kept short for everyone."""

from collections import defaultdict, deque
from collections.abc import Iterable

from cauce.fairness.brakes import Brakes
from cauce.fairness.queue import Share
from cauce.logstream.records import CommandEnqueued, Event
from cauce.stream.config import StreamConfig

_ENTRIES_KEPT_APART = 1_024


class Debts:
    """In memory only: what was in the outbox before recovery is nobody's."""

    def __init__(self, config: StreamConfig, slowed: Brakes) -> None:
        self._slowed = slowed
        self._config = config
        self._owed: dict[Share, int] = {}
        self._entries: dict[int, deque[tuple[int, Share, int]]] = defaultdict(deque)
        """For each receiver: a sequence number, and whose debt it pays off, by how much."""

    @property
    def backed_up(self) -> list[Share]:
        return [share for share, owed in self._owed.items() if owed > 2 * self._config.agenda_keys]

    def charge(self, share: Share, events: Iterable[Event]) -> None:
        config = self._config
        for event in events:
            if type(event) is CommandEnqueued:
                amount = 1 + len(event.command) * config.outbox_commands // config.outbox_bytes
                self._change(share, amount)
                entries = self._entries[event.receiver]
                if len(entries) > _ENTRIES_KEPT_APART and entries[-1][1] == share:
                    amount += entries.pop()[2]
                entries.append((event.sequence, share, amount))

    def settle(self, receiver: int, sequence: int) -> None:
        entries = self._entries[receiver]
        while entries and entries[0][0] <= sequence:
            _, share, amount = entries.popleft()
            self._change(share, -amount)

    def _change(self, share: Share, amount: int) -> None:
        if owed := self._owed.pop(share, 0) + amount:
            self._owed[share] = owed
        if owed >= self._config.outbox_commands:
            self._slowed.apply("outbox", share)
        else:
            self._slowed.release("outbox", share)

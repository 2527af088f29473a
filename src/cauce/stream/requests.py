"""A command on its way through a partition, and the callers who wait for more than its commit."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from cauce.fairness.queue import NOBODY, Share
from cauce.logstream.records import Command, Reply


class Refusal(Enum):
    OVERLOADED = "overloaded"
    NOT_OWNER = "not owner"
    """Nothing was done here. The command may be sent to whoever owns the partition."""
    MISROUTED = "misrouted"
    OUTCOME_UNKNOWN = "outcome unknown"


Responder = Callable[[Reply | Refusal | None, bool], None]
"""Gets an answer, and whether it is the last."""


@dataclass(slots=True, eq=False)
class Request:
    command: Command
    respond: Responder | None = None
    wait_ms: int = 0
    size_bytes: int = 0
    sender: int = 0
    """The partition whose outbox it came from, if any."""
    sequence: int = 0
    share: Share = NOBODY
    """In whose turn it is processed."""
    from_worker: bool = False

    def finish(self, answer: Reply | Refusal | None) -> None:
        if self.respond is not None:
            self.respond(answer, True)


class Waiters:
    """They live in memory only. A wait that is cut short ends with its first answer, and the caller asks again."""

    def __init__(self) -> None:
        self._by_topic: dict[str, dict[Responder, tuple[Reply | None, asyncio.TimerHandle]]] = {}

    def add(self, topic: str, respond: Responder, first: Reply | None, wait_ms: int) -> None:
        expiry = asyncio.get_running_loop().call_later(wait_ms / 1000, self._expire, topic, respond)
        self._by_topic.setdefault(topic, {})[respond] = first, expiry
        respond(first, False)

    def notify(self, topic: str, reply: Reply | None) -> None:
        if waiting := self._by_topic.pop(topic, None):
            for respond, (first, expiry) in waiting.items():
                expiry.cancel()
                respond(first if reply is None else reply, True)

    def cut_short(self) -> None:
        for topic in list(self._by_topic):
            self.notify(topic, None)

    def _expire(self, topic: str, respond: Responder) -> None:
        first, _ = self._by_topic[topic].pop(respond)
        if not self._by_topic[topic]:
            del self._by_topic[topic]
        respond(first, True)

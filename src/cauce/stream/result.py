"""How a processor declares the outcome of a command. Nothing in it happens unless it is committed."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol, Self

from cauce.logstream.records import Command, Event, Reply

PostCommitTask = Callable[[], object]
"""Quick and synchronous. It is lost in a crash, so whatever must happen belongs in an agenda."""


class ProcessingResult(NamedTuple):
    now_ms: int
    events: list[Event]
    response: Reply | None
    topic: str | None
    notifications: dict[str, Reply]
    tasks: list[PostCommitTask]


class Enqueuer(Protocol):
    def __call__(self, receiver: int, command: Command, /) -> Event: ...


class ProcessingResultBuilder:
    __slots__ = (
        "_appliers", "_enqueue", "_events", "_notifications", "_response", "_tasks", "_topic", "now_ms", "position",
    )  # fmt: skip

    def __init__(
        self, appliers: Mapping[type[Event], Callable[[Event], None]], enqueue: Enqueuer, position: int, now_ms: int
    ) -> None:
        self.now_ms = now_ms
        self._appliers = appliers
        self._enqueue = enqueue
        self.position = position + 1
        """Where the next event will stand: a number that this partition never gives out twice."""
        self._events: list[Event] = []
        self._response: Reply | None = None
        self._topic: str | None = None
        self._notifications: dict[str, Reply] = {}
        self._tasks: list[PostCommitTask] = []

    def append_record(self, event: Event) -> Self:
        """Log the event. It is applied at once, so the processor reads its own writes."""
        self._appliers[type(event)](event)
        self._events.append(event)
        self.position += 1
        return self

    def append_unapplied(self, event: Event) -> None:
        """For an event that grows before another follows it. The caller moves `position` on, and applies it."""
        self._events.append(event)

    def send(self, receiver: int, command: Command) -> Self:
        """Have a partition, perhaps this one, process the command exactly once and in order of sending."""
        return self.append_record(self._enqueue(receiver, command))

    def with_response(self, reply: Reply, then: str | None = None) -> Self:
        """Answer the caller. One who waits also gets the next notification on the topic `then`."""
        self._response = reply
        self._topic = then
        return self

    def notify(self, topic: str, reply: Reply) -> Self:
        """Give the callers who wait on this topic their last answer."""
        self._notifications.setdefault(topic, reply)
        return self

    def append_post_commit_task(self, task: PostCommitTask) -> Self:
        self._tasks.append(task)
        return self

    def build(self) -> ProcessingResult:
        return ProcessingResult(
            self.now_ms, self._events, self._response, self._topic, self._notifications, self._tasks
        )

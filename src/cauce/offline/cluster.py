"""The real engine on an in-memory journal, in this process: for `cauce run`, `cauce test` and the tests."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from typing import Self

from cauce.engine.environment import Environment
from cauce.engine.processor import EngineProcessor
from cauce.engine.workers.jobs import Executor, Perform
from cauce.engine_client.api import NoOwner, OutcomeUnknown, Overloaded
from cauce.journal_client.api import Journal, Member
from cauce.journal_client.memory import MemoryJournal
from cauce.logstream.records import NEWEST_LEVEL, Command, Reply
from cauce.records.codec import CODEC
from cauce.records.replies import Done
from cauce.stream.config import StreamConfig
from cauce.stream.host import Host
from cauce.stream.memory import MemorySender
from cauce.stream.partition import Application
from cauce.stream.requests import Refusal, Request
from cauce.stream.writer import CommitListener

_DAY_MS = 24 * 60 * 60 * 1000
_EXECUTOR_SLOTS = 1_000

ALONE = StreamConfig(
    format_level=NEWEST_LEVEL, lease_ms=_DAY_MS, heartbeat_ms=_DAY_MS // 3, checkpoint_interval_ms=_DAY_MS
)
"""With no peers leases can be long, so a week of virtual time passes in a few jumps."""


class LocalCluster:
    """An async context manager that implements `Engines`. Its clock follows the event loop's, real or virtual."""

    def __init__(
        self,
        perform: Perform,
        *,
        partitions: int = 1,
        environment: Environment | None = None,
        config: StreamConfig = ALONE,
        journal: Journal | None = None,
        consumers: Sequence[str] = (),
        listeners: Sequence[CommitListener] = (),
        start_ms: int | None = None,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._offset_ms = (time.time() * 1000 if start_ms is None else start_ms) - self._loop.time() * 1000
        self.partitions = partitions
        self.environment = environment or Environment()
        self.journal = journal or MemoryJournal(self.clock)
        self._consumers = consumers
        self._sender = MemorySender()
        executor = Executor(perform, _EXECUTOR_SLOTS)
        self._application = Application(
            codec=CODEC,
            processors=lambda: [EngineProcessor(self.environment, executor)],
            journal=self.journal,
            sender=self._sender,
            clock=self.clock,
            config=config,
            listeners=listeners,
        )

    def clock(self) -> int:
        return round(self._offset_ms + self._loop.time() * 1000)

    @property
    def ready(self) -> bool:
        return sum(partition.serving for partition in self.host.partitions) == self.partitions

    async def __aenter__(self) -> Self:
        await self.journal.create_cluster(self.partitions, self._consumers)
        await self._start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._kill()

    async def restart(self) -> None:
        """Lose everything in memory, as in a crash, and recover from the journal."""
        await self._kill()
        await self._start()

    async def call(self, partition: int, command: Command, wait_s: float = 0) -> Reply:
        answer: asyncio.Future[Reply | Refusal | None] = self._loop.create_future()

        def respond(value: Reply | Refusal | None, last: bool) -> None:
            if last and not answer.done():
                answer.set_result(value)

        self.host.offer(partition, Request(command, respond, round(wait_s * 1000)))
        match await answer:
            case Reply() as reply:
                return reply
            case None:
                return Done()
            case Refusal.OVERLOADED:
                raise Overloaded(f"partition {partition} is overloaded")
            case Refusal.NOT_OWNER | Refusal.MISROUTED:
                raise NoOwner(f"partition {partition} did not take the command")
            case _:
                raise OutcomeUnknown(f"partition {partition} stopped")

    async def _start(self) -> None:
        self.host = Host(self._application, Member("local", ""))
        self._sender.hosts = [self.host]
        self._task = asyncio.create_task(self.host.run())
        while not self.ready:
            if self._task.done():
                self._task.result()
            await asyncio.sleep(0.001)

    async def _kill(self) -> None:
        self._task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await self._task

"""One partition for one epoch: recover, then process, write and run the workers until it is stopped or fails.

There is no way back from a failure. Memory is ahead of the log by then, so the owner drops this object, takes a
new epoch and recovers from the journal.
"""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from cauce.fairness.queue import NOBODY, Share
from cauce.journal_client.api import Head, Journal
from cauce.logstream.codec import Codec
from cauce.logstream.log import LogStream
from cauce.logstream.records import Command, RaiseLevel, Reply
from cauce.stream import metrics
from cauce.stream.config import StreamConfig
from cauce.stream.floor import Floor
from cauce.stream.inbox import Inbox
from cauce.stream.levels import HUB
from cauce.stream.machine import Received, StateMachine
from cauce.stream.outbox import OUTBOX_PREFIX
from cauce.stream.overload import Overload
from cauce.stream.own_commands import OwnCommands
from cauce.stream.processor import Clock, InterPartitionCommandSender, RecordProcessor
from cauce.stream.requests import Refusal, Request
from cauce.stream.state import StateMiss
from cauce.stream.store import StateStore
from cauce.stream.writer import CommitListener, Writer

T = TypeVar("T")

_SHORT_INBOX = 256
_SHORT_SHARE = 32
_STALL_SLICES = 4


@dataclass(frozen=True, kw_only=True)
class Application:
    """Everything that a partition is made from."""

    codec: Codec
    processors: Callable[[], Sequence[RecordProcessor]]
    """Makes new ones for each partition and epoch."""
    journal: Journal
    sender: InterPartitionCommandSender
    clock: Clock
    config: StreamConfig
    listeners: Sequence[CommitListener] = ()


class Partition:
    def __init__(
        self, application: Application, head: Head, partitions: int, lease_until_ms: int, floor: Floor
    ) -> None:
        self.id = head.partition
        self.log = LogStream(application.journal, head, application.codec)
        self._wake = asyncio.Event()
        self._refill_asked = False
        self.machine = StateMachine(
            self.id,
            partitions,
            application.codec,
            application.processors(),
            application.sender,
            application.config,
            application.clock,
            self._ask_refill,
        )
        self.serving = False
        self._application = application
        self._config = application.config
        self._clock = application.clock
        self._store = StateStore(application.journal, self.id, self.machine.state, self._wake.set)
        self._writer = Writer(self.log, self.machine, application.listeners)
        self._inbox = Inbox(application.config)
        self._own = OwnCommands(self.machine, application.codec, self._inbox)
        self._floor = floor
        self._parked: list[Request] = []
        """Taken from the inbox, and waiting for keys to load."""
        self._progress = asyncio.Event()
        self._closed = False
        self._overload = Overload(self.machine)
        self._overload.note(head)
        self._stalled = False
        self._head = head
        self._lease_until_ms = lease_until_ms
        self._renewed = asyncio.Event()

    async def run(self) -> None:
        """Never returns: it is cancelled, or raises an ExceptionGroup."""
        try:
            async with asyncio.TaskGroup() as tasks:
                await self._recover()
                self.serving = True
                for job in (self._process(), self._writer.run(), self._maintain()):
                    tasks.create_task(job)
                for worker in self.machine.workers:
                    tasks.create_task(worker.run(self))
        finally:
            self.serving, self._closed = False, True
            self._writer.abandon()
            for request in self._parked:
                request.finish(Refusal.NOT_OWNER)
            while self._inbox.length:
                self._inbox.pop().finish(Refusal.NOT_OWNER)

    async def drain(self) -> None:
        """Finish what was begun and checkpoint it, so that no caller is left in doubt and the successor is quick."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._config.drain_ms / 1000):
                await asyncio.gather(*(worker.drain() for worker in self.machine.workers))
        self._closed = True
        await self._until(lambda: not (self._inbox.length or self._parked))
        self._writer.ask_checkpoint()
        await self._writer.committed()

    def renew(self, head: Head, lease_until_ms: int) -> None:
        self._head, self._lease_until_ms = head, lease_until_ms
        self._renewed.set()
        self._overload.note(head)
        self._overload.assess(self.serving)

    def offer(self, request: Request) -> None:
        """Take a command from outside. During recovery it waits in the inbox."""
        validator = self.machine.key_validator
        request.share = share = self.machine.share_of(request.command)
        if self._closed:
            request.finish(Refusal.NOT_OWNER)
        elif validator is not None and not validator(request.command):
            request.finish(Refusal.MISROUTED)
        elif request.command.sheddable and self._refuses(share):
            metrics.REFUSALS.inc()
            request.finish(Refusal.OVERLOADED)
        else:
            self._enqueue(request)

    async def deliver(self, sender: int, first_sequence: int, commands: Sequence[bytes]) -> int:
        """The receiving end of `InterPartitionCommandSender.send`. Overload never refuses these."""
        in_order: Share = "", "", f"partition {sender}"
        requests = [
            Request(self._application.codec.command(data), None, 0, len(data), sender, sequence, in_order)
            for sequence, data in enumerate(commands, first_sequence)
        ]
        for request in requests[:-1]:
            self._enqueue(request)
        answer = await self._ask(requests[-1])
        return answer.sequence if isinstance(answer, Received) else 0

    def submit(self, command: Command, share: Share | None = None) -> None:
        self._enqueue(Request(command, share=share or self.machine.share_of(command), from_worker=True))

    async def read(self, look: Callable[[], T]) -> T:
        return await self._store.read(look)

    async def execute(self, command: Command) -> Reply | None:
        answer = await self._ask(Request(command, share=self.machine.share_of(command), from_worker=True))
        return None if isinstance(answer, Refusal) else answer

    async def settled(self) -> None:
        await self._writer.committed()
        await self._leased()

    async def room(self, share: Share | None = None) -> None:
        if self._stalled:
            # The pause lets in the commands that reached the sockets meanwhile.
            await asyncio.sleep(_STALL_SLICES * self._config.slice_ms / 1000)
            await self._writer.committed()
        inbox = self._inbox
        turn = inbox.dequeued + inbox.length
        if share is None:
            await self._until(lambda: inbox.from_workers < _SHORT_INBOX or inbox.dequeued >= turn)
        else:
            await self._until(lambda: inbox.from_workers_of(share) < _SHORT_SHARE or inbox.dequeued >= turn)
            await self.machine.slowed.until_released(share)

    def _refuses(self, share: Share) -> bool:
        if full := self._inbox.is_full_for(share):
            self._overload.warn(share, "it arrives faster than it can be processed")
        return full or self._overload.refuses(share)

    async def _leased(self) -> None:
        """Safety never rests on this clock. It spares the world a thawed owner's stale effects and answers."""
        while self._clock() > self._lease_until_ms:
            self._renewed.clear()
            await self._renewed.wait()

    async def _until(self, reached: Callable[[], bool]) -> None:
        while not reached():
            self._progress.clear()
            await self._progress.wait()

    def _enqueue(self, request: Request) -> None:
        if self._closed:
            request.finish(Refusal.NOT_OWNER)
            return
        if not request.sender:
            self._floor.note(request.share)
        self._inbox.push(request)
        self._wake.set()

    async def _ask(self, request: Request) -> Reply | Refusal | None:
        answer: asyncio.Future[Reply | Refusal | None] = asyncio.get_running_loop().create_future()
        request.respond = lambda value, _: None if answer.done() else answer.set_result(value)
        self._enqueue(request)
        return await answer

    async def _recover(self) -> None:
        try:
            await self._store.preload(self._config.agenda_keys, OUTBOX_PREFIX)
            await self._store.retry_until_loaded(self.machine.load_level)
            async for entries in self.log.tail():
                await self._store.retry_until_loaded(partial(self.machine.replay, entries))
            await self._refill()
            self._store.forget_survey()
        except Exception:
            # If a successor has moved the checkpoint meanwhile, nothing is broken, and this task is soon cancelled.
            await self._leased()
            raise
        self.machine.position = self.log.next_position
        is_new = self.id == HUB and not self.log.last_index
        level = max(self._config.format_level, self._config.first_level if is_new else 1)
        if level > self.machine.level:
            await self._store.retry_until_loaded(partial(self._raise_level, Request(RaiseLevel(level))))

    def _raise_level(self, request: Request) -> None:
        self._writer.add(request, *self.machine.process(request))

    async def _process(self) -> None:
        while True:
            self._wake.clear()
            began_ms, dequeued = self._clock(), self._inbox.dequeued
            while self._refill_asked:
                await self._refill()
            if self._store.readers:
                await self._store.serve_readers()
            await self._writer.room()
            await self._leased()
            missing = self._process_slice()
            while self._parked:
                await self._store.load(missing)
                await self._writer.room()
                await self._leased()
                missing = self._retry_parked()
            # Only now, or a command that needs more than the cache holds would never run.
            self.machine.state.evict(self._config.cache_bytes // self._floor.partitions)
            self._overload.assess(self.serving)
            self._progress.set()
            if self._inbox.length or self._take_own():
                await self._floor.give_way()
            self._inbox.pace.note(self._inbox.dequeued - dequeued, self._clock() - began_ms)
            if not self._inbox.length:
                await self._wake.wait()

    def _ask_refill(self) -> None:
        self._refill_asked = True
        self._wake.set()

    async def _refill(self) -> None:
        self._refill_asked = False
        for agenda in self.machine.agendas:
            while agenda.needs_refill:
                await agenda.refill(self._store.scan)

    def _process_slice(self) -> list[str]:
        missing: list[str] = []
        blocked: set[int] = set()
        inbox, now_ms = self._inbox, self._clock()
        until_ms = now_ms + self._config.slice_ms
        if abs(now_ms - self._own.taken_ms) >= self._config.slice_ms:
            self._take_own()
        while (inbox.length or self._take_own()) and not self._writer.full and now_ms <= until_ms:
            self._try(request := inbox.pop(), missing, blocked)
            began_ms, now_ms = now_ms, self._clock()
            inbox.charge(request, now_ms - began_ms)
        self._stalled = now_ms > until_ms + _STALL_SLICES * self._config.slice_ms
        return missing

    def _take_own(self) -> bool:
        return not self._closed and self._own.take()

    def _retry_parked(self) -> list[str]:
        missing: list[str] = []
        blocked: set[int] = set()
        requests, self._parked = self._parked, []
        for request in requests:
            if self._writer.full:
                self._parked.append(request)
            else:
                self._try(request, missing, blocked)
        return missing

    def _try(self, request: Request, missing: list[str], blocked: set[int]) -> None:
        """Process the request or park it. Others may overtake a parked one, unless the same partition sent them."""
        if request.sender in blocked:
            missing += self.machine.keys_wanted_by(request)
            self._parked.append(request)
            return
        # Asked beforehand, since the command may end its run.
        owner = self.machine.share_of(request.command) if request.sender or request.share is NOBODY else request.share
        try:
            result, transaction = self.machine.process(request)
        except StateMiss as miss:
            missing += miss.keys
            self._parked.append(request)
            if request.sender:
                blocked.add(request.sender)
        else:
            if (outbox := self.machine.outbox).uncharged:
                outbox.uncharged = False
                outbox.debts.charge(owner, result.events)
            if request.sender == self.id:
                self._own.done(request)
            if (written := self._overload.lag.written) is not None and transaction and owner is not NOBODY:
                written[owner] += len(transaction)
            self._writer.add(request, result, transaction)

    async def _maintain(self) -> None:
        """Checkpoint now and then, and compact the log behind the checkpoint and the consumers."""
        first_index = goal_index = self._head.first_index
        due_at_bytes = self._config.compaction_bytes
        while True:
            await asyncio.sleep(self._config.checkpoint_interval_ms / 1000)
            self._writer.ask_checkpoint()
            self._wake.set()
            if self.log.written_bytes >= due_at_bytes and self.log.checkpoint_index > goal_index:
                goal_index = self.log.checkpoint_index
                due_at_bytes = self.log.written_bytes + self._config.compaction_bytes
            keep_from = min([goal_index, *(cursor + 1 for cursor in self._head.consumers.values())])
            if keep_from > first_index:
                compaction = await self._application.journal.delete_until(self.id, self.log.epoch, keep_from)
                first_index = compaction.first_index

"""Group commit: while one batch is being appended, the next fills up. Nothing leaves before its commit."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec import Raw

from cauce.logstream.log import LogStream
from cauce.stream import metrics
from cauce.stream.machine import StateMachine
from cauce.stream.requests import Refusal, Request, Waiters
from cauce.stream.result import ProcessingResult

log = logging.getLogger(__name__)

CommitListener = Callable[[ProcessingResult], None]
"""Sees each command's result once it is committed. Like a post-commit task, it is not called in replay."""


@dataclass(slots=True)
class _Batch:
    transactions: list[Raw] = field(default_factory=list)
    size_bytes: int = 0
    outcomes: list[tuple[Request, ProcessingResult]] = field(default_factory=list)
    barriers: list[asyncio.Future[None]] = field(default_factory=list)


class Writer:
    def __init__(self, log: LogStream, machine: StateMachine, listeners: Sequence[CommitListener]) -> None:
        self._log = log
        self._machine = machine
        self._config = machine.config
        self._listeners = listeners
        self._waiters = Waiters()
        self._open = _Batch()
        self._in_flight: _Batch | None = None
        self._checkpoint_asked = False
        self._work = asyncio.Event()
        self._sealed = asyncio.Event()

    def add(self, request: Request, result: ProcessingResult, transaction: Raw | None) -> None:
        if transaction is not None:
            self._open.transactions.append(transaction)
            self._open.size_bytes += len(transaction)
            self._work.set()
        # Even an answer that logs nothing may have read what is not yet committed.
        if (batch := self._latest()) is None:
            self._release(request, result)
        else:
            batch.outcomes.append((request, result))

    @property
    def full(self) -> bool:
        """Processing must pause, to keep the batch and the checkpoint within their bounds."""
        size_bytes = self._open.size_bytes
        return size_bytes >= self._config.batch_bytes or (size_bytes > 0 and self._checkpoint_full())

    async def room(self) -> None:
        while self.full:
            self._sealed.clear()
            await self._sealed.wait()

    async def committed(self) -> None:
        """Wait for everything that has been processed so far."""
        if (batch := self._latest()) is not None:
            batch.barriers.append(barrier := asyncio.get_running_loop().create_future())
            await barrier

    def ask_checkpoint(self) -> None:
        if self._log.tail_bytes or self._open.transactions:
            self._checkpoint_asked = True
            self._work.set()

    async def run(self) -> None:
        state = self._machine.state
        while True:
            await self._work.wait()
            self._work.clear()
            due = self._checkpoint_asked or self._checkpoint_full()
            checkpoint = self._machine.capture_checkpoint() if due else None
            self._checkpoint_asked = False
            batch = self._in_flight = self._open
            self._open = _Batch()
            self._sealed.set()
            began_ms = self._machine.clock()
            await self._append(batch, self._machine.position, checkpoint)
            self._in_flight = None
            metrics.COMMIT_SECONDS.observe((self._machine.clock() - began_ms) / 1000)
            metrics.BATCH_COMMANDS.observe(len(batch.transactions))
            if checkpoint is not None:
                state.confirm_checkpoint()
            self._publish(batch)

    def abandon(self) -> None:
        """Tell each caller what is known, once the partition has stopped."""
        for batch, refusal in ((self._in_flight, Refusal.OUTCOME_UNKNOWN), (self._open, Refusal.NOT_OWNER)):
            for request, result in batch.outcomes if batch else ():
                request.finish(refusal if result.events else Refusal.NOT_OWNER)
        self._in_flight, self._open = None, _Batch()
        self._waiters.cut_short()

    async def _append(self, batch: _Batch, position: int, checkpoint: dict[bytes, bytes | None] | None) -> None:
        if checkpoint is not None and batch.size_bytes > self._config.transaction_bytes // 4:
            # The checkpoint holds the same data again, and the two together could pass the journal's limit.
            await self._log.append(batch.transactions, position, None)
            await self._log.append((), position, checkpoint)
        else:
            await self._log.append(batch.transactions, position, checkpoint)

    def _latest(self) -> _Batch | None:
        return self._open if self._open.transactions or self._checkpoint_asked else self._in_flight

    def _checkpoint_full(self) -> bool:
        state = self._machine.state
        return (
            state.dirty_keys >= self._config.checkpoint_keys
            or state.dirty_bytes + self._log.tail_bytes + self._open.size_bytes >= self._config.checkpoint_bytes
        )

    def _publish(self, batch: _Batch) -> None:
        for request, result in batch.outcomes:
            self._release(request, result)
        for barrier in batch.barriers:
            if not barrier.done():
                barrier.set_result(None)

    def _release(self, request: Request, result: ProcessingResult) -> None:
        _, _, response, topic, notifications, tasks = result
        for notified, reply in notifications.items():
            self._waiters.notify(notified, reply)
        if request.respond is not None:
            if topic is None or not request.wait_ms:
                request.respond(response, True)
            elif topic in notifications:
                request.respond(notifications[topic], True)
            else:
                self._waiters.add(topic, request.respond, response, request.wait_ms)
        for task in tasks:
            _shielded(task)
        for listener in self._listeners:
            _shielded(listener, result)


def _shielded(callback: Callable[..., object], *arguments: object) -> None:
    try:
        callback(*arguments)
    except Exception:
        log.exception("a post-commit task failed")

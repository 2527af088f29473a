"""Commands between partitions: kept in the sender's state, resent until acknowledged, and taken once, in order."""

import asyncio
from collections.abc import Sequence

from cauce.logstream.codec import Codec
from cauce.logstream.records import (
    OUTBOX_RECORDS,
    AcknowledgeCommands,
    Command,
    CommandEnqueued,
    CommandReceived,
    CommandsAcknowledged,
    Event,
    Record,
)
from cauce.stream.agenda import Agenda
from cauce.stream.config import StreamConfig
from cauce.stream.debts import Debts
from cauce.stream.processor import InterPartitionCommandSender, PartitionHandle, RecordProcessorContext
from cauce.stream.result import ProcessingResult, ProcessingResultBuilder
from cauce.stream.state import Table

OUTBOX_PREFIX = "outbox"
"""Of its tables, one for each receiver."""


class Outbox:
    """The platform's own processor."""

    def __init__(self, codec: Codec, sender: InterPartitionCommandSender, debts: Debts) -> None:
        self.debts = debts
        self.uncharged = False
        """A command may have been enqueued since `debts` was last told."""
        self._encode = codec.encode_command
        self._sender = sender

    def init(self, context: RecordProcessorContext) -> None:
        self._enqueued: Table[int] = context.table("enqueued", int)
        self._acknowledged: Table[int] = context.table("acknowledged", int)
        self._received: Table[int] = context.table("received", int)
        self._pending: dict[int, Agenda[bytes]] = {
            receiver: context.agenda(f"{OUTBOX_PREFIX}{receiver}", bytes)
            for receiver in range(1, context.partitions + 1)
        }
        self.own = self._pending[context.partition]
        for receiver, pending in self._pending.items():
            if pending is not self.own:
                courier = _Courier(self._sender, context.partition, receiver, pending, self.debts, context.config)
                context.add_worker(courier)
        context.add_culprits("too many of its commands wait for other partitions", lambda: self.debts.backed_up)

    @property
    def backlog(self) -> int:
        return sum(pending.known for pending in self._pending.values())

    def enqueue(self, receiver: int, command: Command) -> Event:
        self.uncharged = True
        return CommandEnqueued(receiver, (self._enqueued.get(str(receiver)) or 0) + 1, self._encode(command))

    def received_from(self, sender: int) -> int:
        return self._received.get(str(sender)) or 0

    def accepts(self, record_type: type[Record]) -> bool:
        return record_type in OUTBOX_RECORDS

    def replay(self, event: Event) -> None:
        match event:
            case CommandEnqueued(receiver, sequence, command):
                self._enqueued.put(str(receiver), sequence)
                self._pending[receiver].create(_id(sequence), command)
            case CommandsAcknowledged(receiver, sequence):
                for done in range((self._acknowledged.get(str(receiver)) or 0) + 1, sequence + 1):
                    self._pending[receiver].delete(_id(done))
                self._acknowledged.put(str(receiver), sequence)
            case CommandReceived(sender, sequence):
                self._received.put(str(sender), sequence)

    def process(self, command: Command, result: ProcessingResultBuilder) -> ProcessingResult:
        assert isinstance(command, AcknowledgeCommands)
        self.acknowledge(command.receiver, command.sequence, result)
        return result.build()

    def acknowledge(self, receiver: int, sequence: int, result: ProcessingResultBuilder) -> None:
        if sequence > (self._acknowledged.get(str(receiver)) or 0):
            result.append_record(CommandsAcknowledged(receiver, sequence))

    def on_error(self, command: Command, errors: Sequence[Exception], result: ProcessingResultBuilder) -> None:
        """A later acknowledgement covers this one."""


def _id(sequence: int) -> str:
    return f"{sequence:016x}"


class _Courier:
    """Carries one receiver's commands, with one offer in flight."""

    def __init__(
        self,
        transport: InterPartitionCommandSender,
        sender: int,
        receiver: int,
        pending: Agenda[bytes],
        debts: Debts,
        config: StreamConfig,
    ) -> None:
        self._transport = transport
        self._sender = sender
        self._receiver = receiver
        self._pending = pending
        self._debts = debts
        self._config = config

    async def run(self, partition: PartitionHandle) -> None:
        while True:
            await self._pending.wait()
            first, commands = self._take()
            last = first + len(commands) - 1
            await partition.settled()
            while await self._transport.send(self._sender, self._receiver, first, commands) < last:
                await asyncio.sleep(self._config.resend_delay_ms / 1000)
            self._debts.settle(self._receiver, last)
            partition.submit(AcknowledgeCommands(self._receiver, last))

    async def drain(self) -> None:
        """The next owner sends whatever is unacknowledged."""

    def _take(self) -> tuple[int, list[bytes]]:
        id, command = self._pending.take()
        first, commands, size = int(id, 16), [command], len(command)
        # An owner that was fenced unawares reads its successor's outbox, and may find gaps between that and its own.
        while (
            self._pending.first == _id(first + len(commands))
            and len(commands) < self._config.delivery_commands
            and size < self._config.delivery_bytes
        ):
            commands.append(self._pending.take()[1])
            size += len(commands[-1])
        return first, commands

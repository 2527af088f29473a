"""The commands that a partition sends itself. They need no courier, and can share their sender's commit.

The log's order puts them after their sender, so neither can be committed without the other before it.
"""

from cauce.fairness.queue import Share
from cauce.logstream.codec import Codec
from cauce.stream.inbox import Inbox
from cauce.stream.machine import StateMachine
from cauce.stream.requests import Request


class OwnCommands:
    def __init__(self, machine: StateMachine, codec: Codec, inbox: Inbox) -> None:
        self.taken_ms = 0
        self._machine = machine
        self._pending = machine.outbox.own
        self._codec = codec
        self._inbox = inbox
        self._in_order: Share = "", "", f"partition {machine.partition}"
        self._commands = self._size_bytes = 0
        """Taken, and not yet done."""

    def take(self) -> bool:
        """Move as much as one delivery to the inbox, so that a backlog stays in the outbox. False if there is none."""
        machine, before = self._machine, self._commands
        while self._pending.first is not None:
            if self._commands >= machine.config.delivery_commands or self._size_bytes >= machine.config.delivery_bytes:
                break
            id, data = self._pending.take()
            command = self._codec.command(data)
            self._inbox.push(Request(command, None, 0, len(data), machine.partition, int(id, 16), self._in_order))
            self._commands, self._size_bytes = self._commands + 1, self._size_bytes + len(data)
            self.taken_ms = machine.clock()
        return self._commands > before

    def done(self, request: Request) -> None:
        self._machine.outbox.debts.settle(request.sender, request.sequence)
        self._commands, self._size_bytes = self._commands - 1, self._size_bytes - request.size_bytes

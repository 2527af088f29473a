"""Turns records into journal entries and back.

An entry's data is a MessagePack array of transactions, each `[time in ms, command, [event, ...]]`. A command takes
one position and an event its `positions`, and the entry's asqn is the position of its first.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Union

import msgspec
from msgspec import Raw

from cauce.journal_client.api import Entry
from cauce.logstream.records import PLATFORM_RECORDS, Command, Event, Record, Reply

Transaction = tuple[int, Raw, list[Event]]
"""The time, the encoded command, and its events. Readers seldom need the command."""

encode = msgspec.msgpack.Encoder().encode


def positions_taken(events: Iterable[Event]) -> int:
    """By a transaction with these events."""
    return 1 + sum([event.positions for event in events])


class UnreadableEntry(Exception):
    """An entry holds something that this version does not know."""


class Codec:
    """Knows one application's record types."""

    def __init__(self, record_types: Iterable[type[Record]]) -> None:
        types: list[type[Record]] = [*PLATFORM_RECORDS, *record_types]

        def any_of(base: type[Record]) -> Any:
            return Union[tuple(each for each in types if issubclass(each, base)) or (base,)]  # noqa: UP007

        events: Any = any_of(Event)
        self._transactions = msgspec.msgpack.Decoder(list[tuple[int, Raw, list[events]]])
        self._transaction = msgspec.msgpack.Decoder(tuple[int, Raw, list[events]])
        self._command = msgspec.msgpack.Decoder(any_of(Command))
        self._reply = msgspec.msgpack.Decoder(any_of(Reply))

    def encode_transaction(self, time_ms: int, command: Command, events: list[Event]) -> Raw:
        """Encoding checks no types, so this reads the result back: what cannot be replayed must not be logged."""
        self._transaction.decode(data := encode((time_ms, command.logged(), events)))
        return Raw(data)

    def encode_command(self, command: Command) -> bytes:
        """For an outbox, which one unreadable command would block for good."""
        self._command.decode(data := encode(command))
        return data

    def transactions(self, entry: Entry) -> Sequence[Transaction]:
        if entry.asqn is None:
            return ()
        try:
            return self._transactions.decode(entry.data)
        except msgspec.DecodeError as error:
            raise UnreadableEntry(
                f"entry {entry.index} holds a record type or version that this release does not know ({error}); "
                "run the release that wrote it, or a later one"
            ) from error

    def command(self, data: bytes | Raw) -> Command:
        command: Command = self._command.decode(data)
        return command

    def reply(self, data: bytes | Raw) -> Reply:
        reply: Reply = self._reply.decode(data)
        return reply

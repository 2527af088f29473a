"""A journal entry's records as JSON, without the secrets."""

from collections.abc import Iterator
from datetime import datetime
from itertools import count
from typing import Literal

import msgspec
from msgspec import Struct

from cauce.credentials import redact_request
from cauce.gateway.operations.operation import View, to_time
from cauce.journal_client.api import Entry
from cauce.logstream.records import Command, CommandEnqueued, Record, unfolded
from cauce.records.codec import CODEC
from cauce.records.renewals import Renewal
from cauce.records.values import EntryKind
from cauce.workflow.values import Json, loads

_SECRET_KINDS = (EntryKind.CREDENTIAL, EntryKind.TOKEN, EntryKind.PERSON, EntryKind.CONSENT)


class LogRecord(View, frozen=True):
    index: int
    position: str
    time: datetime
    kind: Literal["command", "event"]
    type: str
    fields: dict[str, Json]


def decode_entry(entry: Entry, run: str | None) -> Iterator[LogRecord]:
    """With a `run`, only the transactions that name it."""
    positions = count(entry.asqn or 0)
    for time_ms, encoded, events in CODEC.transactions(entry):
        records = [(next(positions), record) for record in (CODEC.command(encoded), *unfolded(events))]
        if run is None or any(getattr(record, "run", None) == run for _, record in records):
            for position, record in records:
                kind: Literal["command", "event"] = "command" if isinstance(record, Command) else "event"
                yield LogRecord(entry.index, str(position), to_time(time_ms), kind, _name(record), _fields(record))


def _name(record: Record) -> str:
    return type(record).__name__


def _fields(value: Struct) -> dict[str, Json]:
    fields = msgspec.structs.asdict(value)
    if fields.get("kind") in _SECRET_KINDS:
        fields.pop("body", None)
    if isinstance(value, Renewal):
        del fields["code"]
    if isinstance(value, CommandEnqueued):
        command = CODEC.command(value.command)
        fields["command"] = {"type": _name(command), "fields": command}
    shown = {name: _show(member) for name, member in fields.items()}
    if "request" in shown:
        shown["request"] = redact_request(shown["request"])
    return shown


def _show(value: object) -> Json:
    match value:
        case Struct():
            return _fields(value)
        case dict():
            return {key: _show(member) for key, member in value.items()}
        case tuple() | list():
            return [_show(member) for member in value]
        case bytes():
            return _show_bytes(value)
    return value


def _show_bytes(value: bytes) -> Json:
    try:
        return loads(value) if value else None
    except ValueError:
        return f"({len(value):,} bytes)"

"""The rows of history's tables, with their fields in the order in which the queries name them."""

from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgspec
import psycopg
from msgspec import Struct

from cauce.records.values import Failure, Origin, Payload
from cauce.workflow.usage import Usage

MIGRATIONS = Path(__file__).with_name("migrations")

Connection: TypeAlias = psycopg.AsyncConnection[tuple[Any, ...]]

_MAX_KEY_BYTES = 1_000

encode = msgspec.msgpack.Encoder().encode


def as_key(text: str) -> str:
    """Users' text as Postgres can index it. With a NUL, or if very long, that is its start and a hash."""
    if "\0" not in text and len(text.encode()) <= _MAX_KEY_BYTES:
        return text
    start = text[:200].replace("\0", "\ufffd")
    return f"{start}~{sha256(text.encode()).hexdigest()[:32]}"


class Head(Struct, array_like=True, gc=False):
    """What SQL need not see of a run, as MessagePack. It stays small, since a live run's row is rewritten often.

    A search reads `input` in SQL all the same, so that must stay first.
    """

    input: Payload
    origin: Payload
    """MessagePack, as are `memory`, `answer` and the blob `whole_failure`."""
    output: Payload | None = None
    steps: int = 0
    working_steps: int = 0
    """The open steps, loops aside, that do not merely wait."""
    waiting_steps: int = 0
    segmented: bool = False
    """Whether it ever had a segment."""
    traces: int = 0
    own_blobs: int = 0
    memory: Payload | None = None
    answer: Payload | None = None
    failure: Failure | None = None
    whole_failure: int | None = None
    endings: int = 0
    """How many attempts have been given an `order`."""
    draft: int | None = None
    """The blob, in MessagePack, of what a draft run follows."""
    trigger: str | None = None
    usage: Usage | None = None
    tags: dict[str, str] | None = None


decode_head = msgspec.msgpack.Decoder(Head).decode
decode_origin = msgspec.msgpack.Decoder(Origin).decode


class RunRow(NamedTuple):
    started_ms: int
    ended_ms: int | None
    resumable_until_ms: int | None
    version: int
    id: str
    workflow: str
    status: str
    error_type: str | None
    parent: str | None
    head: bytes
    attempts: bytes | None
    pool: bytes | None


class SegmentRow(NamedTuple):
    first_step: int
    last_step: int
    open: bool
    run: str
    contents: bytes
    attempts: bytes
    pool: bytes


class BlobRow(NamedTuple):
    number: int
    run: str
    data: bytes


class TraceRow(NamedTuple):
    number: int
    step: int
    created_ms: int
    run: str
    body: bytes

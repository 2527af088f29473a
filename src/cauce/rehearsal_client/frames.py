"""What the engine writes to its worker: MessagePack after four bytes of length. `Links` come first, then parts."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import BinaryIO

from msgspec import Struct

from cauce.records.values import Failure
from cauce.rehearsal_client.messages import Calling

_LENGTH_BYTES = 4


class Links(Struct, frozen=True):
    """What `approvalUrl` needs to give the links that it gave then."""

    public_url: str
    keys: str


class Errand(Struct, frozen=True):
    """A call to a model, which the worker asks its engine for on a line of its own."""

    workflow: str
    module: str
    request: bytes
    parts: list[bytes]
    calling: Calling
    timeout_ms: int


class ErrandDone(Struct, frozen=True):
    output: bytes = b"null"
    failure: Failure | None = None
    retryable: bool = False
    retry_after_ms: int = 0


RunErrand = Callable[[Errand], Awaitable[ErrandDone]]


def frame(data: bytes) -> bytes:
    return len(data).to_bytes(_LENGTH_BYTES) + data


def read_frames(source: BinaryIO) -> Iterator[bytes]:
    while length := source.read(_LENGTH_BYTES):
        yield source.read(int.from_bytes(length))


async def next_frame(source: asyncio.StreamReader) -> bytes:
    return await source.readexactly(int.from_bytes(await source.readexactly(_LENGTH_BYTES)))

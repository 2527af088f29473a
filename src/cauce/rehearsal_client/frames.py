"""What the engine writes to its worker: MessagePack after four bytes of length. `Links` come first, then parts."""

from collections.abc import Iterator
from typing import BinaryIO

from msgspec import Struct

_LENGTH_BYTES = 4


class Links(Struct, frozen=True):
    """What `approvalUrl` needs to give the links that it gave then."""

    public_url: str
    keys: str


def frame(data: bytes) -> bytes:
    return len(data).to_bytes(_LENGTH_BYTES) + data


def read_frames(source: BinaryIO) -> Iterator[bytes]:
    while length := source.read(_LENGTH_BYTES):
        yield source.read(int.from_bytes(length))

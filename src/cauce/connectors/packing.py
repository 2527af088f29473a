"""A connector as it is stored: in parts that are packed one by one, so that an operation is read without the others."""

import zlib

import msgspec
from msgspec import Struct

from cauce.connectors.model import Connector, Heading, Listing
from cauce.workflow.values import Json, dumps, loads

INDEX = 0
"""The part that lists the operations. Theirs follow, in its order."""


class Packed(Struct, frozen=True):
    heading: bytes
    parts: tuple[bytes, ...]


def pack(connector: Connector) -> Packed:
    parts = (connector.index(), *connector.operations.values())
    return Packed(dumps(connector.heading), tuple(zlib.compress(dumps(part)) for part in parts))


def read_heading(heading: bytes) -> Heading:
    return msgspec.json.decode(heading, type=Heading)


def read_index(part: bytes) -> list[Listing]:
    return msgspec.json.decode(zlib.decompress(part), type=list[Listing])


def read_operation(part: bytes) -> Json:
    return loads(zlib.decompress(part))

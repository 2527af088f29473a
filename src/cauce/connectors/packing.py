"""A connector as it is stored: in parts that are packed one by one, so that an operation is read without the others."""

import zlib
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from cauce.connectors.lookup import Lazy
from cauce.connectors.model import Connector, Heading, Listing
from cauce.workflow.values import Json, dumps, loads

INDEX = 0
"""The part that lists the operations. Theirs follow, in its order, and the document that they came from is last."""


class Packed(Struct, frozen=True):
    heading: bytes
    parts: tuple[bytes, ...]


def pack(connector: Connector, document: bytes) -> Packed:
    parts = map(dumps, (connector.index(), *connector.operations.values()))
    return Packed(dumps(connector.heading), tuple(map(zlib.compress, (*parts, document))))


def count_operations(parts: int) -> int:
    return parts - 2


def read_document(part: bytes) -> bytes:
    return zlib.decompress(part)


def operations_in(packed: Packed) -> Mapping[str, Json]:
    parts = {listing.id: part for listing, part in zip(read_index(packed.parts[INDEX]), packed.parts[1:], strict=False)}
    return Lazy(lambda: parts, lambda id: read_operation(parts[id]))


def read_heading(heading: bytes) -> Heading:
    return msgspec.json.decode(heading, type=Heading)


def read_index(part: bytes) -> list[Listing]:
    return msgspec.json.decode(zlib.decompress(part), type=list[Listing])


def read_operation(part: bytes) -> Json:
    return loads(zlib.decompress(part))

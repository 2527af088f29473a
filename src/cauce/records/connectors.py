"""The connectors that users add. Only the catalog partition has them, as parts that it does not look into."""

from typing import Self

from msgspec.structs import replace

from cauce.logstream.records import Event, Growable, Query, Reply
from cauce.records.homes import ToCatalog


class StoredConnector(Growable, frozen=True):
    name: str
    version: int
    created_ms: int
    digest: str
    heading: bytes
    parts: int
    """How many. With none it has been deleted, and is kept so that its versions go on from here."""


class PutConnector(Growable, ToCatalog, frozen=True):
    """Answers `EntryStored`; the same digest again is no new version. Without parts, it deletes."""

    name: str
    digest: str = ""
    heading: bytes = b""
    parts: tuple[bytes, ...] = ()

    @property
    def idempotent(self) -> bool:
        return bool(self.parts)

    def logged(self) -> Self:
        return replace(self, heading=b"", parts=())


class ConnectorPut(Growable, Event, frozen=True):
    connector: StoredConnector
    parts: tuple[bytes, ...]


class ListConnectors(Growable, ToCatalog, Query, frozen=True):
    """Answers `StoredConnectors`."""


class GetConnectorPart(Growable, ToCatalog, Query, frozen=True):
    """Answers `ConnectorPart`, or STALE unless the connector is at this version."""

    name: str
    version: int
    part: int


class StoredConnectors(Growable, Reply, frozen=True):
    connectors: tuple[StoredConnector, ...]


class ConnectorPart(Growable, Reply, frozen=True):
    data: bytes

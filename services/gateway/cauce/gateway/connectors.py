"""The connectors that a cluster offers: those that users have added, and the shipped ones that they do not hide."""

import asyncio
import hashlib
from collections.abc import Coroutine, Mapping
from typing import Any, TypeVar

import msgspec
from cachetools import LRUCache, TTLCache

from cauce.connectors.lookup import Lazy
from cauce.connectors.model import Heading, Listing
from cauce.connectors.openapi.process import MAX_PACKED_BYTES, Outcome, import_apart
from cauce.connectors.packing import (
    INDEX,
    Packed,
    operations_in,
    read_document,
    read_heading,
    read_index,
    read_operation,
)
from cauce.connectors.shipped import shipped, shipped_names
from cauce.engine_client.api import Engines
from cauce.gateway.catalog import if_understood
from cauce.gateway.problems import Problem, expect, is_rejected
from cauce.records.connectors import (
    ConnectorPart,
    GetConnectorPart,
    ListConnectors,
    PutConnector,
    StoredConnector,
    StoredConnectors,
)
from cauce.records.replies import EntryStored, Reason
from cauce.records.routing import CATALOG_PARTITION
from cauce.workflow.limits import Limits
from cauce.workflow.pins import Connectors
from cauce.workflow.values import Json
from cauce.workflow.wording import show

T = TypeVar("T")

_CACHED_LISTINGS = 50_000
_CACHED_IMPORT_BYTES = 2 * MAX_PACKED_BYTES
_CACHED_IMPORT_S = 600


class Importer:
    """One import at a time, since each takes a process. The last few are kept, as a plan names them again and again."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._outcomes: TTLCache[bytes, Outcome] = TTLCache(_CACHED_IMPORT_BYTES, _CACHED_IMPORT_S, getsizeof=_size)

    async def imported(self, document: bytes, limits: Limits) -> Outcome:
        async with self._lock:
            if (outcome := self._outcomes.get(key := hashlib.sha256(document).digest())) is None:
                outcome = await import_apart(document, limits)
                if outcome.packed:
                    self._outcomes[key] = outcome
            return outcome


def _size(outcome: Outcome) -> int:
    return sum(map(len, outcome.packed.parts)) if outcome.packed else 0


class ConnectorStore:
    def __init__(self, engines: Engines, importer: Importer) -> None:
        self._engines = engines
        self._indexes: LRUCache[str, list[Listing]] = LRUCache(_CACHED_LISTINGS, len)
        self.imported = importer.imported

    async def put(self, name: str, packed: Packed | None) -> EntryStored:
        """None deletes it."""
        command = PutConnector(name)
        if packed:
            digest = hashlib.sha256(msgspec.msgpack.encode(packed)).hexdigest()
            command = PutConnector(name, digest, packed.heading, packed.parts)
        return expect(await self._engines.call(CATALOG_PARTITION, command), EntryStored)

    async def added(self) -> dict[str, StoredConnector]:
        reply = await if_understood(self._engines.call(CATALOG_PARTITION, ListConnectors()))
        return {} if reply is None else {each.name: each for each in expect(reply, StoredConnectors).connectors}

    async def offered(self) -> dict[str, StoredConnector | None]:
        """In the order of their names. None stands for a shipped one."""
        await asyncio.to_thread(lambda: list(map(shipped, shipped_names())))
        found = dict.fromkeys(shipped_names()) | await self.added()
        return dict(sorted(found.items()))

    def heading(self, name: str, stored: StoredConnector | None) -> Heading:
        return read_heading(stored.heading) if stored else shipped(name).heading

    async def index(self, name: str, stored: StoredConnector | None) -> list[Listing]:
        if stored is None:
            return shipped(name).index()
        if (index := self._indexes.get(stored.digest)) is None:
            index = self._indexes[stored.digest] = read_index(await self._part(stored, INDEX))
        return index

    async def operation(self, name: str, stored: StoredConnector | None, id: str) -> Json:
        """None if it has no such operation."""
        if stored is None:
            return msgspec.to_builtins(shipped(name).operations.get(id))
        for part, listing in enumerate(await self.index(name, stored), INDEX + 1):
            if listing.id == id:
                return read_operation(await self._part(stored, part))
        return None

    async def document(self, stored: StoredConnector) -> bytes:
        return await asyncio.to_thread(read_document, await self._part(stored, stored.parts - 1))

    def for_a_thread(self, instead: Mapping[str, Packed | None] = {}) -> Connectors:
        """The added ones, for compiling a definition off the event loop. Only what it names is fetched.

        `instead` holds those that are about to be added, replaced or, with None, deleted.
        """
        loop = asyncio.get_running_loop()
        added: dict[str, StoredConnector] = {}

        def wait(work: Coroutine[Any, Any, T]) -> T:
            return asyncio.run_coroutine_threadsafe(work, loop).result()

        def names() -> Mapping[str, object]:
            added.update(wait(self.added()))
            return {name: each for name, each in {**added, **instead}.items() if each}

        def operations(name: str) -> Mapping[str, Json]:
            if packed := instead.get(name):
                return operations_in(packed)
            ids = dict.fromkeys(each.id for each in wait(self.index(name, added[name])))
            return Lazy(lambda: ids, lambda id: wait(self.operation(name, added[name], id)))

        return Lazy(names, operations)

    async def _part(self, stored: StoredConnector, part: int) -> bytes:
        reply = await self._engines.call(CATALOG_PARTITION, GetConnectorPart(stored.name, stored.version, part))
        if is_rejected(reply, Reason.STALE):
            raise Problem(503, f"the connector {show(stored.name)} was changed meanwhile; asking again is safe")
        return expect(reply, ConnectorPart).data

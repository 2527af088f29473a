"""The namespaces that this gateway has been asked for, each with a backend of its own."""

import asyncio
import re
import time
from contextlib import suppress
from typing import Generic, Protocol, Self, TypeVar

from cauce.engine_client.api import NoOwner, OutcomeUnknown, Overloaded
from cauce.gateway.allowance import Allowance
from cauce.gateway.catalog import Catalog
from cauce.gateway.coalescer import Coalescer
from cauce.gateway.problems import not_found
from cauce.history_client.errors import HistoryUnavailable
from cauce.history_client.remote import RemoteHistory
from cauce.records.commands import GetEntry
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.records.namespaces import read_settings
from cauce.records.values import EntryKind

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
"""Safe in a header, an address and the name of a Postgres schema."""

_TRUSTED_FOR_S = 1
_PATIENCE_S = 0.5


class _Backend(Protocol):
    namespace: str
    allowance: Allowance
    catalog: Catalog
    history: RemoteHistory

    def for_namespace(self, namespace: str) -> Self: ...
    async def has_reached(self, format_level: int) -> bool: ...


B = TypeVar("B", bound=_Backend)


class Namespaces(Generic[B]):
    def __init__(self, default: B) -> None:
        self.default = default
        self._known: dict[str, B] = {}
        self._trusted_until_s: dict[str, float] = {}
        self._fetches: Coalescer[B] = Coalescer()

    async def named(self, header: str) -> str:
        """The one that a `Cauce-Namespace` header chooses, or a 404."""
        return (await self.enter(header.strip() or DEFAULT_NAMESPACE)).namespace

    async def enter(self, name: str) -> B:
        """Its backend, or a 404."""
        if name == DEFAULT_NAMESPACE:
            return self.default
        if not NAME.fullmatch(name):
            raise not_found("namespace", name)
        if (known := self._known.get(name)) is None:
            return await self._fetches.fetch(name, lambda: self._fetch(name))
        if time.monotonic() >= self._trusted_until_s.get(name, 0):
            # One caller looks again, while the others go on. Runs can be read while no engine answers.
            self._trusted_until_s[name] = time.monotonic() + _TRUSTED_FOR_S
            with suppress(TimeoutError, NoOwner, OutcomeUnknown, Overloaded):
                async with asyncio.timeout(_PATIENCE_S):
                    await self._fetch(name)
        return known

    def entered(self, name: str) -> B:
        """The backend of one that has just been `named`."""
        if (backend := self.default if name == DEFAULT_NAMESPACE else self._known.get(name)) is None:
            raise not_found("namespace", name)
        return backend

    def doubt(self, name: str) -> None:
        """It has been changed through this gateway."""
        self._trusted_until_s.pop(name, None)

    async def _fetch(self, name: str) -> B:
        query = GetEntry(EntryKind.NAMESPACE, name)
        if not await self.default.has_reached(2) or (entry := await self.default.catalog.find(query)) is None:
            self._known.pop(name, None)
            self.doubt(name)
            raise not_found("namespace", name)
        if (backend := self._known.get(name)) is None:
            backend = self._known[name] = self.default.for_namespace(name)
        self._trusted_until_s[name] = time.monotonic() + _TRUSTED_FOR_S
        backend.allowance.settings = settings = read_settings(entry.body)
        if settings.stored_bytes:
            with suppress(TimeoutError, HistoryUnavailable):
                async with asyncio.timeout(_PATIENCE_S):
                    backend.allowance.stored_bytes = await backend.history.stored_bytes() or 0
        return backend

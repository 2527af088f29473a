"""Everything that an operation can reach. Each namespace has a backend, which reaches only its own things."""

import uuid
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Self

from cauce.credentials.keyring import Keyring, KeyringError
from cauce.engine_client.api import Engines
from cauce.engine_client.key_check import check_keys
from cauce.file_store.api import FILES_LEVEL
from cauce.file_store.files import Files
from cauce.file_store.remote import RemoteFileStore
from cauce.gateway.allowance import Allowance
from cauce.gateway.audit import Audit
from cauce.gateway.boundary import Boundary, BoundedEngines
from cauce.gateway.catalog import Catalog, partition_count
from cauce.gateway.connectors import ConnectorStore, Importer
from cauce.gateway.driver import Driver
from cauce.gateway.health import Health
from cauce.gateway.load import Admission, Waits
from cauce.gateway.namespaces import Namespaces
from cauce.gateway.offload import Offload
from cauce.gateway.people import People
from cauce.gateway.problems import Problem
from cauce.gateway.settings import Settings
from cauce.gateway.starter import Starter
from cauce.gateway.token_store import TokenStore
from cauce.gateway.tokens import Tokens
from cauce.gateway.triggers import Triggers
from cauce.history_client.remote import RemoteHistory
from cauce.history_client.views import RunFilter
from cauce.journal_client.api import Journal
from cauce.logstream.records import Command, Reply
from cauce.records.names import DEFAULT_NAMESPACE, qualified
from cauce.records.operations import Operation
from cauce.records.values import EntryKind
from cauce.service.errors import StartupError
from cauce.stream.levels import ClusterLevel
from cauce.workflow.limits import Limits


class Backend:
    def __init__(
        self, settings: Settings, limits: Limits, engines: Engines, history: RemoteHistory, journal: Journal
    ) -> None:
        if settings.max_bytes_in_flight < limits.max_payload_bytes:
            raise StartupError("CAUCE_MAX_BYTES_IN_FLIGHT must be at least CAUCE_MAX_PAYLOAD_BYTES")
        self.settings = settings
        self.limits = limits
        self._all_engines = engines
        self._all_history = history
        self.journal = journal
        self._all_keys = _read_keyring(settings)
        self.waits = Waits()
        self._importer = Importer()
        self._all_offload = Offload()
        self._confine(DEFAULT_NAMESPACE)
        self.namespaces = Namespaces(self)
        # A secret read from a file usually ends in a line break.
        admin_token = settings.admin_token.strip() if settings.admin_token else None
        tokens = TokenStore(EntryKind.TOKEN, Tokens.read, self.catalog, journal, self.has_reached)
        self.tokens = Tokens(tokens, admin_token)
        self.people = People(settings, self.catalog, journal, self.has_reached)
        self.audit = Audit(engines, self.has_reached)
        self.health = Health(settings, journal, history)
        self.admission = Admission(settings.max_requests_in_flight, settings.max_bytes_in_flight)
        self._level = ClusterLevel(journal)
        self.file_store = RemoteFileStore(settings, settings.journal, partial(self._level.has_reached, FILES_LEVEL))

    def for_namespace(self, namespace: str) -> Self:
        other = copy(self)
        other._confine(namespace)
        return other

    def _confine(self, namespace: str) -> None:
        """Whatever holds names, or reaches the engines or history, is made here. The rest is shared."""
        boundary = Boundary(namespace)
        self.namespace = namespace
        self.allowance = Allowance()
        self.engines: Engines = BoundedEngines(self._all_engines, boundary, self.allowance.admit_start)
        self.history = self._all_history.through(boundary)
        self._keyring = self._all_keys and self._all_keys.beneath(qualified(namespace, ""))
        self.offload = self._all_offload.for_namespace(namespace)
        self.catalog = Catalog(self.engines)
        self.connectors = ConnectorStore(self.engines, self._importer)
        self.triggers = Triggers(self.catalog, self._keyring)
        # A start names only what `triggers` has found, so in `default` it has nothing to translate.
        starts = self._all_engines if namespace == DEFAULT_NAMESPACE else self.engines
        self.starter = Starter(starts, self.history, self.triggers, self.waits, namespace)

    @property
    def keyring(self) -> Keyring:
        if self._keyring is None:
            raise Problem(409, "credentials and approval links need a key: set CAUCE_CREDENTIAL_KEYS")
        return self._keyring

    async def check_keys(self) -> None:
        if not self.settings.ignore_lost_keys:
            await check_keys(self.journal, self._keyring)

    async def may_send(self, command: Command) -> bool:
        return await self.has_reached(command.format_level)

    async def has_reached(self, format_level: int) -> bool:
        return await self._level.has_reached(format_level)

    def driver(self, filter_of: Callable[[Operation], RunFilter]) -> Driver:
        """Of the operations of all namespaces."""
        return Driver(uuid.uuid4().hex, self._all_engines, self._all_history.select_runs, filter_of, self.has_reached)

    def files(self) -> Files:
        return Files(self.file_store, self.namespace, self.limits.max_file_bytes)

    async def call_home(self, command: Command, wait_s: float = 0) -> Reply:
        return await self.engines.call(command.home_among(partition_count(self.engines)), command, wait_s)


def _read_keyring(settings: Settings) -> Keyring | None:
    try:
        return Keyring.parse(settings.credential_keys) if settings.credential_keys else None
    except KeyringError as error:
        raise StartupError(str(error)) from None

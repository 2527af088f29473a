"""Gives jobs their credentials from the partition's copy of the catalog, and has stale tokens renewed."""

import asyncio
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, TypeVar

from cauce.credentials.consent import Consent, awaits_consent, consent_for
from cauce.credentials.keyring import KeyringError
from cauce.credentials.terms import Terms
from cauce.effects.network import OWN_NETWORKS
from cauce.effects.runner import ConsentLacking, Secrets
from cauce.engine.credentials import lacks_consent, terms_of
from cauce.engine.environment import Environment
from cauce.engine.state.jobs import QueuedJob
from cauce.engine.state.parts import parts_before
from cauce.engine.state.tables import Tables
from cauce.records.internal import Relay
from cauce.records.names import SEPARATOR, qualified
from cauce.records.namespaces import NO_SETTINGS, NamespaceSettings
from cauce.records.permits import Permit, SpendPermit
from cauce.records.renewals import RefreshConsent
from cauce.records.values import EntryKind
from cauce.stream.processor import Clock, PartitionHandle
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Listener

T = TypeVar("T")

_SURELY_SENT_S = 0.2
"""After a job is about to send. A call that ends sooner reports itself."""
_SURELY_READY_S = 3
"""After a job has read its credential, for a module that does not say when it sends."""
_ASK_AGAIN_S = 2
"""A request for a refresh is dropped while another is under way, whose result may turn out to be for an old consent."""


class Obstacle(Enum):
    CATALOG = auto()
    """The job, and so all in its lane, must wait for a change to the catalog."""
    PERMIT = auto()
    """See `ReviewPermit`."""


class Stored(NamedTuple):
    terms: Terms
    consent: Consent | None
    version: int


class Vault:
    """One for each partition."""

    def __init__(self, tables: Tables, environment: Environment, clock: Clock) -> None:
        self.tables = tables
        self.environment = environment
        self.clock = clock
        self.watchers: list[Callable[[str], None]] = []
        self._changed = asyncio.Event()
        self._asked: set[RefreshConsent] = set()
        tables.on_entry_changed = self._note_change

    def obstacle(self, queued: QueuedJob) -> Obstacle | None:
        tables, name = self.tables, queued.credential
        if queued.job.begun:
            return None  # Nothing more is sent for it.
        if tables.is_paused(EntryKind.WORKFLOW, queued.workflow):
            return Obstacle.PERMIT if queued.permit is Permit.HELD else Obstacle.CATALOG
        if not name:
            return None
        terms = terms_of(tables, self.environment, name)
        if tables.is_paused(EntryKind.CREDENTIAL, name) or lacks_consent(tables, terms, name):
            return Obstacle.CATALOG
        return Obstacle.PERMIT if terms.limited and queued.permit is Permit.NOT_NEEDED else None

    async def read_afresh(self, partition: PartitionHandle, look: Callable[[], T]) -> T:
        """The catalog has not changed since, so the caller can begin to wait for it to."""
        while True:
            changed = self._changed
            found = await partition.read(look)
            if not changed.is_set():
                return found

    def consent(self, name: str) -> Stored:
        terms, entry = terms_of(self.tables, self.environment, name), self.tables.entry(EntryKind.CONSENT, name)
        return Stored(terms, consent_for(terms, entry.body if entry else None), entry.version if entry else 0)

    async def renewed(self, partition: PartitionHandle, name: str, stale: Stored) -> Stored:
        while True:
            changed = self._changed
            if (stored := await partition.read(partial(self.consent, name))) != stale:
                await partition.settled()
                return stored
            if (refresh := RefreshConsent(name, stale.version)) not in self._asked:
                self._asked.add(refresh)
                partition.submit(Relay(refresh))
                asyncio.get_running_loop().call_later(_ASK_AGAIN_S, self._ask_again, refresh)
            await changed.wait()

    async def confine(self, partition: PartitionHandle, stored_name: str) -> NamespaceSettings:
        """Keeps the current task's calls to the networks of the name's namespace, and gives that one's settings."""
        if SEPARATOR not in stored_name:
            return NO_SETTINGS
        settings = await partition.read(partial(self.tables.settings_of, stored_name))
        OWN_NETWORKS.set(settings.allowed_networks)
        return settings

    def _note_change(self, name: str) -> None:
        self._asked = {each for each in self._asked if each.credential != name}
        self._wake_waiters()
        for watcher in self.watchers:
            watcher(name)

    def _ask_again(self, refresh: RefreshConsent) -> None:
        if refresh in self._asked:
            self._asked.remove(refresh)
            self._wake_waiters()

    def _wake_waiters(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


class JobSecrets(Secrets):
    """For one attempt. `queued` is None for a job of level 1, and for a trial."""

    def __init__(
        self,
        vault: Vault,
        partition: PartitionHandle,
        namespace: str,
        queued: QueuedJob | None,
        listener: Listener | None = None,
    ) -> None:
        self._listener = listener
        self._namespace = namespace
        self._vault = vault
        self._partition = partition
        self._queued = queued
        self._spending: asyncio.TimerHandle | None = None

    async def parts(self) -> Sequence[bytes]:
        if self._queued is None:
            return ()
        if (
            parts := await self._partition.read(partial(parts_before, self._vault.tables, self._queued.job.step))
        ) is None:
            raise NodeError(ErrorType.UNKNOWN_ERROR, "the step is over", refused=True)
        return parts

    def listener(self) -> Listener | None:
        return self._listener

    async def sealed(self, name: str) -> tuple[str, bytes] | None:
        name = self._stored_name(name)
        body = await self._partition.read(partial(self._vault.tables.body, EntryKind.CREDENTIAL, name))
        if self._spending is None:
            self._spend_permit_in(_SURELY_READY_S)
        return None if body is None else (name, body)

    async def access_token(self, name: str, refused: str) -> str:
        vault, queued, stored_name = self._vault, self._queued, self._stored_name(name)
        stored = first = await self._partition.read(partial(vault.consent, stored_name))
        # A refresh token must not be spent, nor its successor used, on the word of what may never be committed.
        await self._partition.settled()
        while not awaits_consent(stored.terms, consent := stored.consent):
            if not stored.terms.consent_basis:
                raise _unusable(name, "it was changed during the call")
            if consent is not None:
                is_renewed = stored.version != first.version
                if consent.error and is_renewed:
                    raise _unusable(name, consent.error)
                access, refresh = self._open(name, consent)
                in_date = consent.usable_until_ms is None or vault.clock() < consent.usable_until_ms
                if access and (is_renewed or (in_date and access != refused)):
                    return access
                if in_date and not refresh and queued is not None and queued.awaited_consent:
                    # The user has consented anew for this very call, so its 401 is about something else.
                    return access
            stored = await vault.renewed(self._partition, stored_name, stored)
        if queued is None or queued.credential != stored_name:
            lost = f", since {stored.consent.error}" if stored.consent else ""
            raise _unusable(name, f"someone must connect it{lost}")
        raise ConsentLacking

    async def renew_consent(self, name: str) -> bool:
        look = partial(self._vault.consent, self._stored_name(name))
        before = await self._partition.read(look)
        access = await self.access_token(name, "")
        if await self._partition.read(look) != before:
            return True
        if before.consent is None or not self._open(name, before.consent)[1]:
            return False
        await self.access_token(name, access)
        return True

    def about_to_send(self) -> None:
        self._spend_permit_in(_SURELY_SENT_S)

    def _spend_permit_in(self, delay_s: float) -> None:
        if (queued := self._queued) is not None and queued.permit is Permit.HELD:
            self.close()
            spend = Relay(SpendPermit(queued.credential, queued.job.step))
            self._spending = asyncio.get_running_loop().call_later(delay_s, self._partition.submit, spend)

    def close(self) -> None:
        if self._spending is not None:
            self._spending.cancel()

    def _stored_name(self, name: str) -> str:
        if SEPARATOR in name:
            raise NodeError(ErrorType.UNKNOWN_ERROR, f"{name!r} is not the name of a credential", refused=True)
        return qualified(self._namespace, name)

    def _open(self, name: str, consent: Consent) -> tuple[str, str]:
        keyring = self._vault.environment.keyring
        assert keyring is not None
        try:
            return consent.tokens(keyring, self._stored_name(name))
        except KeyringError as error:
            raise _unusable(name, str(error)) from None


def _unusable(name: str, reason: str) -> NodeError:
    message = f"the credential {name!r} has no token: {reason}"
    return NodeError(ErrorType.HTTP_ERROR, message, retryable=True, refused=True)

"""Asks providers for users' tokens. Only the catalog partition's agenda ever has anything on it."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from msgspec.structs import replace

from cauce.credentials.consent import Consent, Tokens
from cauce.credentials.keyring import Keyring, KeyringError
from cauce.effects.issued import Issued, Revoked
from cauce.engine.workers.vault import Stored, Vault
from cauce.records.names import labelled
from cauce.records.renewals import FinishRenewal, Renewal
from cauce.records.values import EntryKind
from cauce.stream.processor import PartitionHandle
from cauce.workflow.errors import NodeError
from cauce.workflow.values import Json

log = logging.getLogger(__name__)

AskProvider = Callable[[Mapping[str, Json], Mapping[str, str]], Awaitable[Issued]]
"""Takes a credential's fields and the form of a grant. Raises NodeError or Revoked."""

_AT_A_TIME = 64


class RenewalWorker:
    def __init__(self, vault: Vault, ask_provider: AskProvider) -> None:
        self._vault = vault
        self._ask_provider = ask_provider
        self._running: set[asyncio.Task[None]] = set()
        self._draining = False

    async def run(self, partition: PartitionHandle) -> None:
        renewals = self._vault.tables.renewals
        async with asyncio.TaskGroup() as tasks:
            while True:
                await renewals.wait()
                if self._draining:
                    await asyncio.Future()
                self._running.add(task := tasks.create_task(self._renew(partition, *renewals.take())))
                task.add_done_callback(self._running.discard)
                if len(self._running) >= _AT_A_TIME:
                    await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)

    async def drain(self) -> None:
        self._draining = True
        if self._running:
            await asyncio.wait(self._running)

    async def _renew(self, partition: PartitionHandle, id: str, renewal: Renewal) -> None:
        vault, name = self._vault, renewal.credential
        body, (terms, stored, _) = await partition.read(partial(self._look, name))
        await vault.confine(partition, name)
        await partition.settled()
        keyring = vault.environment.keyring
        if body is None or keyring is None or not terms.consent_basis:
            await partition.execute(FinishRenewal(id, None, None, "the credential no longer acts for a user"))
            return
        replaces = None if renewal.code else stored.lineage if stored else ""
        new = Consent(terms.consent_basis, secrets.token_hex(8), given_ms=vault.clock())
        consent = stored if stored and not renewal.code else new
        try:
            consent = await self._renewed(keyring, renewal, keyring.open(name, body), consent)
        except Revoked as error:
            log.warning("the credential %s needs a user's consent: %s", labelled(name), error)
            consent = replace(consent, sealed=b"", lost=True, error=str(error))
        except (NodeError, KeyringError) as error:
            consent = replace(consent, error=str(error))
        # A code that does not work must not cost the consent that there is.
        keep = not (renewal.code and consent.error)
        await partition.execute(FinishRenewal(id, consent.body() if keep else None, replaces, consent.error))

    def _look(self, name: str) -> tuple[bytes | None, Stored]:
        return self._vault.tables.body(EntryKind.CREDENTIAL, name), self._vault.consent(name)

    async def _renewed(
        self, keyring: Keyring, renewal: Renewal, credential: Mapping[str, Json], consent: Consent
    ) -> Consent:
        name, refresh = renewal.credential, ""
        if renewal.code:
            form = {key: value for key, value in keyring.open(name, renewal.code).items() if key != "type"}
        else:
            refresh = consent.tokens(keyring, name).refresh if consent.sealed else credential.get("refreshToken", "")
            if not refresh:
                raise Revoked("its token has expired or was refused, and the provider gave no refresh token")
            form = {"grant_type": "refresh_token", "refresh_token": refresh}
        asked_ms = self._vault.clock()
        issued = await self._ask_provider(credential, form)
        until_ms = None if issued.usable_s is None else asked_ms + int(issued.usable_s * 1000)
        consent = Consent(consent.basis, consent.lineage, usable_until_ms=until_ms, given_ms=consent.given_ms)
        return consent.holding(Tokens(issued.access, issued.refresh or refresh), keyring, name)

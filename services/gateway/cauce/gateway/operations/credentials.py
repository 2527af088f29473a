"""Credentials, whose secrets go in and never come out."""

import asyncio
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec.structs import asdict

from cauce.credentials.consent import Consent, awaits_consent, consent_for
from cauce.credentials.keyring import KeyringError, describe
from cauce.credentials.registry import credential_types, parse_credential
from cauce.credentials.terms import Terms
from cauce.gateway.backend import Backend
from cauce.gateway.consent import authorization_url, redirect_uri
from cauce.gateway.operations.operation import Body, Natural, Paged, Request, Text, View, operation, to_time
from cauce.gateway.problems import Problem, checked, expect, invalid, not_found
from cauce.gateway.roles import TokenScope
from cauce.records.commands import GetEntry
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.trials import TRIAL_TIMEOUT_MS, Tried, TryCredential
from cauce.records.values import CatalogEntry, EntryKind
from cauce.workflow.definition.credential_uses import credential_uses
from cauce.workflow.levels import above_level
from cauce.workflow.scalars import parse_name
from cauce.workflow.values import Json, loads

ConsentStatus = Literal["connected", "needed", "lost"]


class CredentialName(Request, frozen=True, kw_only=True):
    name: Text


class NewCredential(CredentialName, frozen=True, kw_only=True):
    credential: dict[str, Json]
    expected_version: Natural | None = None


class Trial(CredentialName, frozen=True, kw_only=True):
    url: Text = ""


class Verdict(View, frozen=True):
    ok: bool
    message: str


class StoredCredential(View, frozen=True):
    name: str
    version: int


class ConsentState(View, frozen=True):
    status: ConsentStatus
    error: str | None
    """Why it was lost, or why the last refresh failed."""
    given_at: datetime | None = None


class Authorization(View, frozen=True):
    url: str
    redirect_uri: str
    """The provider must know this address."""


class Credential(View, frozen=True):
    name: str
    type: str
    key_id: str
    version: int
    updated_at: datetime
    consent: ConsentState | None
    """If it acts for a user."""


class CredentialDetail(Credential, frozen=True):
    fields: dict[str, Json]
    """Those that are not secret."""
    secrets: list[str]
    """The names of the secret fields that have a value."""


class CredentialUse(View, frozen=True):
    credential: str
    workflow: str
    node_id: str | None


class CredentialUses(View, frozen=True):
    uses: list[CredentialUse]


class CredentialPage(View, frozen=True):
    credentials: list[Credential]
    next_page_token: str


class Resealed(View, frozen=True):
    key_id: str
    resealed: int


@operation(TokenScope.ADMIN, "PUT /credentials/{name}", rpc="PutCredential", body=Body.CREDENTIAL)
async def put_credential(backend: Backend, request: NewCredential) -> StoredCredential:
    """Encrypt and store a credential."""
    name = checked("name", parse_name, request.name)
    # Checking a private key takes a while.
    sealed = backend.keyring.seal(name, await asyncio.to_thread(checked, "", parse_credential, request.credential))
    stored = await backend.catalog.put(EntryKind.CREDENTIAL, name, sealed, request.expected_version)
    return StoredCredential(name, stored.version)


@operation(TokenScope.ADMIN, "GET /credentials/{name}")
async def get_credential(backend: Backend, request: CredentialName) -> CredentialDetail:
    """Get the fields of a credential that are not secret."""
    if (entry := await backend.catalog.find(GetEntry(EntryKind.CREDENTIAL, request.name))) is None:
        raise not_found("credential", request.name)
    shown, fields = await _show(backend, entry), _open(backend, entry)
    secret = credential_types()[shown.type].secret_fields
    return CredentialDetail(
        **asdict(shown),
        fields={key: value for key, value in fields.items() if key != "type" and key not in secret},
        secrets=[key for key in secret if fields.get(key)],
    )


@operation(TokenScope.ADMIN, "POST /credentials/{name}/authorize", rpc="AuthorizeCredential")
async def authorize_credential(backend: Backend, request: CredentialName) -> Authorization:
    """Get the address at which a user consents. It works once, within 30 minutes."""
    return Authorization(await authorization_url(backend, request.name), redirect_uri(backend))


@operation(TokenScope.ADMIN, "POST /credentials/{name}/test", rpc="TestCredential")
async def test_credential(backend: Backend, request: Trial) -> Verdict:
    """Have an engine log in or get a token with a credential, or GET `url` with it, by default its `baseUrl`."""
    if (entry := await backend.catalog.find(GetEntry(EntryKind.CREDENTIAL, request.name))) is None:
        raise not_found("credential", request.name)
    type = credential_types()[describe(entry.body)["type"]]
    if not (type.test or type.authorize):
        raise Problem(409, f"the type {type.type} has no test")
    if request.url and not type.authorize:
        raise invalid("url", f"the type {type.type} is tested without one")
    command = TryCredential(secrets.token_hex(8), entry.name, request.url.strip())
    if not await backend.may_send(command):
        raise Problem(409, above_level("testing a credential", command.format_level))
    tried = expect(await backend.engines.call(CATALOG_PARTITION, command, TRIAL_TIMEOUT_MS / 1000 + 5), Tried)
    if not tried.done:
        raise Problem(503, "the engine gave no verdict; test it again")
    return Verdict(tried.ok, tried.message)


@operation(TokenScope.READ, "GET /credential-uses")
async def list_credential_uses(backend: Backend, request: Request) -> CredentialUses:
    """List where the workflows' current versions name credentials."""
    uses: list[CredentialUse] = []
    async for entry in backend.catalog.scan(EntryKind.WORKFLOW):
        uses += await asyncio.to_thread(_uses_in, entry)
    return CredentialUses(uses)


@operation(TokenScope.ADMIN, "DELETE /credentials/{name}", rpc="DeleteCredential")
async def delete_credential(backend: Backend, request: CredentialName) -> None:
    """Delete a credential."""
    await backend.catalog.put(EntryKind.CREDENTIAL, request.name, None)


@operation(TokenScope.READ, "GET /credentials", rpc="ListCredentials")
async def list_credentials(backend: Backend, request: Paged) -> CredentialPage:
    """List the credentials by name, without their secrets."""
    entries, after = await backend.catalog.page(EntryKind.CREDENTIAL, request.page_token, request.limit)
    return CredentialPage([await _show(backend, entry) for entry in entries], after)


@operation(TokenScope.ADMIN, "POST /credentials:reseal")
async def reseal_credentials(backend: Backend, request: Request) -> Resealed:
    """Encrypt every credential under the newest key, so that older keys can be dropped."""
    resealed = await _reseal(backend)
    if backend.namespace == DEFAULT_NAMESPACE and await backend.has_reached(2):
        async for namespace in backend.catalog.scan(EntryKind.NAMESPACE):
            resealed += await _reseal(await backend.namespaces.enter(namespace.name))
    return Resealed(backend.keyring.key_id, resealed)


async def _reseal(backend: Backend) -> int:
    keyring = backend.keyring
    resealed = 0
    async for entry in backend.catalog.scan(EntryKind.CREDENTIAL):
        if describe(entry.body)["keyId"] == keyring.key_id:
            continue
        sealed = keyring.seal(entry.name, _open(backend, entry))
        # Naming the version keeps this from undoing a change that was made meanwhile.
        await backend.catalog.put(EntryKind.CREDENTIAL, entry.name, sealed, entry.version)
        resealed += 1
    async for entry in backend.catalog.scan(EntryKind.CONSENT):
        await _reseal_consent(backend, entry)
    return resealed


def _open(backend: Backend, entry: CatalogEntry) -> Mapping[str, Json]:
    try:
        return backend.keyring.open(entry.name, entry.body)
    except KeyringError as error:
        raise Problem(409, str(error)) from None


def _uses_in(workflow: CatalogEntry) -> list[CredentialUse]:
    found = dict.fromkeys(credential_uses(loads(workflow.body)))
    return [CredentialUse(credential, workflow.name, node) for credential, node in found]


async def _reseal_consent(backend: Backend, entry: CatalogEntry) -> None:
    consent, keyring = Consent.read(entry.body), backend.keyring
    if not consent.sealed or describe(consent.sealed)["keyId"] == keyring.key_id:
        return
    try:
        body = consent.holding(consent.tokens(keyring, entry.name), keyring, entry.name).body()
    except KeyringError as error:
        raise Problem(409, str(error)) from None
    await backend.catalog.put(EntryKind.CONSENT, entry.name, body, entry.version)


async def _show(backend: Backend, entry: CatalogEntry) -> Credential:
    about = describe(entry.body)
    consent = await consent_state(backend, entry) if credential_types()[about["type"]].may_need_consent else None
    return Credential(entry.name, about["type"], about["keyId"], entry.version, to_time(entry.created_ms), consent)


async def consent_state(backend: Backend, entry: CatalogEntry) -> ConsentState | None:
    try:
        terms = Terms.of(_open(backend, entry))
    except Problem:  # A credential whose key is lost is still listed.
        return None
    if not terms.consent_basis:
        return None
    stored = await backend.catalog.find(GetEntry(EntryKind.CONSENT, entry.name), CATALOG_PARTITION)
    consent = consent_for(terms, stored.body if stored else None)
    if not awaits_consent(terms, consent):
        return _state("connected", consent)
    return _state("lost" if consent else "needed", consent)


def _state(status: ConsentStatus, consent: Consent | None) -> ConsentState:
    if consent is None:
        return ConsentState(status, None)
    return ConsentState(status, consent.error or None, to_time(consent.given_ms or None))

"""Credentials, which go in and never come out."""

from datetime import datetime

from cauce.credentials.keyring import KeyringError, describe
from cauce.credentials.models import parse_credential
from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Body, Paged, Request, Text, View, operation, to_time
from cauce.gateway.problems import Problem, checked
from cauce.gateway.tokens import TokenScope
from cauce.records.values import CatalogEntry, EntryKind
from cauce.workflow.scalars import parse_name
from cauce.workflow.values import Json


class CredentialName(Request, frozen=True, kw_only=True):
    name: Text


class NewCredential(CredentialName, frozen=True, kw_only=True):
    credential: dict[str, Json]


class StoredCredential(View, frozen=True):
    name: str
    version: int


class Credential(View, frozen=True):
    name: str
    type: str
    key_id: str
    version: int
    updated_at: datetime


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
    sealed = backend.keyring.seal(name, checked("", parse_credential, request.credential))
    return StoredCredential(name, (await backend.catalog.put(EntryKind.CREDENTIAL, name, sealed)).version)


@operation(TokenScope.ADMIN, "DELETE /credentials/{name}", rpc="DeleteCredential")
async def delete_credential(backend: Backend, request: CredentialName) -> None:
    """Delete a credential."""
    await backend.catalog.put(EntryKind.CREDENTIAL, request.name, None)


@operation(TokenScope.READ, "GET /credentials", rpc="ListCredentials")
async def list_credentials(backend: Backend, request: Paged) -> CredentialPage:
    """List the credentials by name, without their secrets."""
    entries, after = await backend.catalog.page(EntryKind.CREDENTIAL, request.page_token, request.limit)
    return CredentialPage([_show(entry) for entry in entries], after)


@operation(TokenScope.ADMIN, "POST /credentials:reseal")
async def reseal_credentials(backend: Backend, request: Request) -> Resealed:
    """Encrypt every credential under the newest key, so that older keys can be dropped."""
    keyring = backend.keyring
    resealed = 0
    async for entry in backend.catalog.scan(EntryKind.CREDENTIAL):
        if _show(entry).key_id == keyring.key_id:
            continue
        try:
            sealed = keyring.seal(entry.name, keyring.open(entry.name, entry.body))
        except KeyringError as error:
            raise Problem(409, str(error)) from None
        # Naming the version keeps this from undoing a change that was made meanwhile.
        await backend.catalog.put(EntryKind.CREDENTIAL, entry.name, sealed, entry.version)
        resealed += 1
    return Resealed(keyring.key_id, resealed)


def _show(entry: CatalogEntry) -> Credential:
    about = describe(entry.body)
    return Credential(entry.name, about["type"], about["keyId"], entry.version, to_time(entry.created_ms))

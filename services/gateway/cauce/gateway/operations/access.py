"""Managing API tokens."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Call, Paged, Request, Text, View, operation, to_time
from cauce.gateway.problems import checked
from cauce.gateway.tokens import DEVELOPER, TokenScope, new_token, read_token
from cauce.records.values import CatalogEntry, EntryKind
from cauce.workflow.scalars import parse_key
from cauce.workflow.values import dumps


class NewToken(Request, frozen=True, kw_only=True):
    name: str
    scopes: Annotated[list[TokenScope], Meta(min_length=1)]


class TokenId(Request, frozen=True, kw_only=True):
    id: Text


class CreatedToken(View, frozen=True):
    id: str
    name: str
    scopes: tuple[TokenScope, ...]
    token: str


class Token(View, frozen=True):
    id: str
    name: str
    scopes: tuple[TokenScope, ...]
    created_at: datetime


class TokenPage(View, frozen=True):
    tokens: list[Token]
    next_page_token: str


class Identity(View, frozen=True):
    name: str
    scopes: tuple[TokenScope, ...]
    token_required: bool
    public_url: str | None


@operation(TokenScope.ADMIN, "POST /tokens")
async def create_token(backend: Backend, request: NewToken) -> CreatedToken:
    """Create an API token. Only this answer shows it."""
    scopes = tuple(scope for scope in TokenScope if scope in request.scopes)
    token_id, token, stored = new_token(checked("name", parse_key, request.name), scopes)
    await backend.catalog.put(EntryKind.TOKEN, token_id, dumps(stored))
    return CreatedToken(token_id, stored.name, scopes, token)


@operation(TokenScope.ADMIN, "GET /tokens")
async def list_tokens(backend: Backend, request: Paged) -> TokenPage:
    """List the API tokens."""
    entries, after = await backend.catalog.page(EntryKind.TOKEN, request.page_token, request.limit)
    return TokenPage([_show(entry) for entry in entries], after)


@operation(TokenScope.ADMIN, "DELETE /tokens/{id}")
async def revoke_token(backend: Backend, request: TokenId) -> None:
    """Revoke an API token."""
    await backend.catalog.put(EntryKind.TOKEN, request.id, None)
    backend.tokens.forget(request.id)


@operation(None, "GET /whoami")
async def who_am_i(backend: Backend, request: Request, call: Call) -> Identity:
    """Tell the caller its name and scopes."""
    public_url = backend.settings.public_url.rstrip("/") or None
    return Identity(call.caller.name, call.caller.scopes, call.caller is not DEVELOPER, public_url)


def _show(entry: CatalogEntry) -> Token:
    stored = read_token(entry.body)
    return Token(entry.name, stored.name, stored.scopes, to_time(entry.created_ms))

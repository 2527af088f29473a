"""Managing API tokens."""

from datetime import datetime

from msgspec import field
from msgspec.structs import replace

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import (
    HOUR_MS,
    Call,
    Duration,
    Paged,
    Request,
    Text,
    View,
    duration_ms,
    operation,
    to_time,
)
from cauce.gateway.problems import Problem, checked, invalid, not_found
from cauce.gateway.roles import Role, TokenScope, Via
from cauce.gateway.tokens import DEVELOPER, StoredToken, new_token, read_token
from cauce.records.commands import GetEntry
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.records.values import CatalogEntry, EntryKind
from cauce.service.clock import now_ms
from cauce.workflow.levels import above_level
from cauce.workflow.scalars import parse_key
from cauce.workflow.values import dumps

_LONGEST_LIFE_MS = 10 * 365 * 24 * HOUR_MS


class NewToken(Request, frozen=True, kw_only=True):
    name: str
    scopes: list[TokenScope] = field(default_factory=list)
    role: Role | None = None
    expires_in: Duration | None = None


class TokenId(Request, frozen=True, kw_only=True):
    id: Text


class _Terms(View, frozen=True):
    id: str
    name: str
    scopes: tuple[TokenScope, ...]
    role: Role | None
    namespace: str | None
    """Null for an admin of the whole cluster."""
    expires_at: datetime | None


class CreatedToken(_Terms, frozen=True):
    token: str


class Token(_Terms, frozen=True):
    created_at: datetime
    last_used_at: datetime | None


class TokenPage(View, frozen=True):
    tokens: list[Token]
    next_page_token: str


class Identity(View, frozen=True):
    name: str
    scopes: tuple[TokenScope, ...]
    token_required: bool
    public_url: str | None
    via: Via
    role: Role | None
    """In the namespace that was asked for."""
    namespaces: dict[str, Role | None]
    """Those in which it may act. `*` stands for all."""
    groups: tuple[str, ...]


@operation(TokenScope.ADMIN, "POST /tokens")
async def create_token(backend: Backend, request: NewToken, call: Call) -> CreatedToken:
    """Create an API token, with either scopes or a role. Only this answer shows it."""
    scopes = tuple(scope for scope in TokenScope if scope in request.scopes)
    if bool(scopes) == bool(request.role):
        raise invalid("scopes", 'expected either one scope at least, or a "role"')
    if request.role is Role.ADMIN:
        raise invalid("role", 'for an admin of the whole cluster, give the scope "admin" in the namespace "default"')
    life_ms = None if request.expires_in is None else duration_ms("expiresIn", request.expires_in, _LONGEST_LIFE_MS)
    unbound = call.namespace == DEFAULT_NAMESPACE and call.caller.has(Role.ADMIN) and not request.role
    if (life_ms is not None or not unbound) and not await backend.has_reached(2):
        raise Problem(409, above_level("a token with a role or an expiry", 2))
    token_id, token, stored = new_token(checked("name", parse_key, request.name), scopes)
    expires_ms = None if life_ms is None else now_ms() + life_ms
    stored = replace(stored, namespace=None if unbound else call.namespace, role=request.role, expires_ms=expires_ms)
    await backend.catalog.put(EntryKind.TOKEN, token_id, dumps(stored))
    return CreatedToken(*_terms(token_id, stored), token)


@operation(TokenScope.ADMIN, "GET /tokens")
async def list_tokens(backend: Backend, request: Paged, call: Call) -> TokenPage:
    """List the namespace's API tokens."""
    tokens: list[Token] = []
    after = request.page_token
    while True:
        entries, after = await backend.catalog.page(EntryKind.TOKEN, after, request.limit - len(tokens))
        tokens += [_show(entry) for entry in entries if _is_in_reach(read_token(entry.body), call)]
        if not after or len(tokens) == request.limit:
            return TokenPage(tokens, after)


@operation(TokenScope.ADMIN, "DELETE /tokens/{id}")
async def revoke_token(backend: Backend, request: TokenId, call: Call) -> None:
    """Revoke an API token."""
    entry = await backend.catalog.find(GetEntry(EntryKind.TOKEN, request.id))
    if entry is None or not _is_in_reach(read_token(entry.body), call):
        raise not_found("token", request.id)
    await backend.catalog.put(EntryKind.TOKEN, request.id, None)
    backend.tokens.forget(request.id)


@operation(None, "GET /whoami")
async def who_am_i(backend: Backend, request: Request, call: Call) -> Identity:
    """Tell the caller its name, and what it may do."""
    caller, public_url = call.caller, backend.settings.public_url.rstrip("/") or None
    namespaces = {name: standing.role for name, standing in caller.standings.items()}
    required = (caller.name, caller.via) != (DEVELOPER.name, DEVELOPER.via)
    here = caller.here
    return Identity(caller.name, here.scopes, required, public_url, caller.via, here.role, namespaces, caller.groups)


def _is_in_reach(stored: StoredToken, call: Call) -> bool:
    at_home = (stored.namespace or DEFAULT_NAMESPACE) == call.namespace
    return at_home and (call.caller.has(Role.ADMIN) or not stored.is_for_cluster)


def _terms(
    id: str, stored: StoredToken
) -> tuple[str, str, tuple[TokenScope, ...], Role | None, str | None, datetime | None]:
    namespace = None if stored.is_for_cluster else stored.namespace or DEFAULT_NAMESPACE
    return id, stored.name, stored.scopes, stored.role, namespace, to_time(stored.expires_ms)


def _show(entry: CatalogEntry) -> Token:
    stored = read_token(entry.body)
    return Token(*_terms(entry.name, stored), to_time(stored.created_ms or entry.created_ms), to_time(stored.used_ms))

"""API tokens: who a caller is, and what it may do."""

import hashlib
import hmac
import re
import secrets
import time
from enum import StrEnum

import msgspec
from msgspec import Struct

from cauce.gateway.coalescer import Coalescer
from cauce.gateway.problems import Problem
from cauce.gateway.token_store import TokenStore

_TOKEN = re.compile(rb"cauce_([0-9a-f]{16})_[\w-]{43}")
_TRUSTED_FOR_S = 1
"""How long a token is taken on the strength of one look-up, and so how long a revocation may take."""

_CHALLENGE = [(b"www-authenticate", b"Bearer")]


class TokenScope(StrEnum):
    READ = "read"
    RUN = "run"
    WORKER = "worker"
    ADMIN = "admin"


class Caller(Struct, frozen=True):
    name: str
    scopes: tuple[TokenScope, ...]

    def may(self, scope: TokenScope) -> bool:
        return scope in self.scopes or TokenScope.ADMIN in self.scopes

    def require(self, scope: TokenScope | None) -> None:
        if scope and not self.may(scope):
            raise Problem(403, f'this needs a token with the scope "{scope}"')


class StoredToken(Caller, frozen=True):
    """The body of a token's catalog entry. With 256 random bits to a token, a fast hash is enough."""

    sha256: bytes


DEVELOPER = Caller("dev", (TokenScope.ADMIN,))
"""Whoever calls `cauce dev` from the same machine."""

_ADMIN = Caller("admin", (TokenScope.ADMIN,))


def new_token(name: str, scopes: tuple[TokenScope, ...]) -> tuple[str, str, StoredToken]:
    """Its id, the token itself, and what to store."""
    token_id = secrets.token_hex(8)
    token = f"cauce_{token_id}_{secrets.token_urlsafe(32)}"
    return token_id, token, StoredToken(name, scopes, _hash(token.encode()))


def read_token(body: bytes) -> StoredToken:
    return msgspec.json.decode(body, type=StoredToken)


class Tokens:
    def __init__(self, store: TokenStore, admin_token: str | None) -> None:
        self._store = store
        self._admin_hash = _hash(admin_token.encode()) if admin_token else b""
        self._known: dict[str, tuple[float, StoredToken]] = {}
        self._fetches: Coalescer[StoredToken | None] = Coalescer()

    async def identify(self, authorization: bytes) -> Caller:
        """Whose token the value of an `Authorization` header holds."""
        scheme, _, token = authorization.partition(b" ")
        if scheme.lower() != b"bearer" or not (token := token.strip()):
            raise Problem(401, "send an API token as 'Authorization: Bearer TOKEN'", headers=_CHALLENGE)
        shown = _hash(token)
        if hmac.compare_digest(shown, self._admin_hash):
            return _ADMIN
        if match := _TOKEN.fullmatch(token):
            stored = await self._look_up(match[1].decode())
            if stored and hmac.compare_digest(shown, stored.sha256):
                return stored
        raise Problem(401, "the API token is unknown or has been revoked", headers=_CHALLENGE)

    def forget(self, token_id: str) -> None:
        self._known.pop(token_id, None)

    async def _look_up(self, token_id: str) -> StoredToken | None:
        if (known := self._known.get(token_id)) and time.monotonic() < known[0]:
            return known[1]
        return await self._fetches.fetch(token_id, lambda: self._fetch(token_id))

    async def _fetch(self, token_id: str) -> StoredToken | None:
        trusted_until = time.monotonic() + _TRUSTED_FOR_S
        body = await self._store.find(token_id)
        if body is None:
            self.forget(token_id)
            return None
        stored = read_token(body)
        self._known[token_id] = trusted_until, stored
        return stored


def _hash(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()

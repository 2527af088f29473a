"""API tokens."""

import asyncio
import hashlib
import hmac
import logging
import re
import secrets

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cauce.gateway.problems import Problem, as_problem
from cauce.gateway.roles import CLUSTER_ADMIN, Caller, Role, Standing, TokenScope, Via
from cauce.gateway.token_store import TokenStore
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.service.clock import now_ms
from cauce.workflow.values import dumps

log = logging.getLogger(__name__)

CHALLENGE = [(b"www-authenticate", b"Bearer")]

_TOKEN = re.compile(rb"cauce_([0-9a-f]{16})_[\w-]{43}")
_NOTE_USE_EVERY_MS = 10 * 60_000


class StoredToken(Struct, frozen=True, omit_defaults=True):
    """The body of a token's catalog entry. With 256 random bits to a token, a fast hash is enough.

    A gateway of level 1 would overlook the fields that have defaults, so those wait for level 2.
    """

    name: str
    scopes: tuple[TokenScope, ...]
    sha256: bytes
    namespace: str | None = None
    """With none it is for `default`, or with the scope `admin` for the whole cluster."""
    role: Role | None = None
    expires_ms: int | None = None
    used_ms: int | None = None
    created_ms: int | None = None
    """Once it has been used, since the entry's own time is then that of the use."""

    @property
    def is_for_cluster(self) -> bool:
        return self.namespace is None and TokenScope.ADMIN in self.scopes

    def as_caller(self, id: str) -> Caller:
        role = Role.OWNER if TokenScope.ADMIN in self.scopes else self.role
        own = {
            self.namespace or DEFAULT_NAMESPACE: Standing(role, self.scopes)
            if self.scopes
            else Standing.of(role or Role.VIEWER)
        }
        admin = {name: replace(standing, scopes=self.scopes) for name, standing in CLUSTER_ADMIN.items()}
        return Caller(self.name, Via.TOKEN, admin if self.is_for_cluster else own, id)


DEVELOPER = Caller("dev", Via.SETTING, CLUSTER_ADMIN)
"""Whoever calls `cauce dev` from the same machine."""

_ADMIN = Caller("admin", Via.SETTING, CLUSTER_ADMIN)


def new_token(name: str, scopes: tuple[TokenScope, ...]) -> tuple[str, str, StoredToken]:
    """Its id, the token itself, and what to store."""
    token_id = secrets.token_hex(8)
    token = f"cauce_{token_id}_{secrets.token_urlsafe(32)}"
    return token_id, token, StoredToken(name, scopes, digest(token.encode()))


def read_token(body: bytes) -> StoredToken:
    return msgspec.json.decode(body, type=StoredToken)


def bearer_token(authorization: bytes) -> bytes:
    scheme, _, token = authorization.partition(b" ")
    if scheme.lower() != b"bearer" or not (token := token.strip()):
        raise Problem(401, "send an API token as 'Authorization: Bearer TOKEN'", headers=CHALLENGE)
    return token


def digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()


class Tokens:
    def __init__(self, store: TokenStore[tuple[StoredToken, Caller]], admin_token: str | None) -> None:
        self._store = store
        self._admin_hash = digest(admin_token.encode()) if admin_token else b""
        self._noting: dict[str, tuple[int, asyncio.Task[None]]] = {}

    @staticmethod
    def read(token_id: str, body: bytes) -> tuple[StoredToken, Caller]:
        return (stored := read_token(body)), stored.as_caller(token_id)

    async def identify(self, token: bytes) -> Caller:
        shown = digest(token)
        if hmac.compare_digest(shown, self._admin_hash):
            return _ADMIN
        found = (match := _TOKEN.fullmatch(token)) and await self._store.look_up(match[1].decode())
        if not found or not hmac.compare_digest(shown, found[0].sha256):
            raise Problem(401, "the API token is unknown or has been revoked", headers=CHALLENGE)
        (stored, caller), now = found, now_ms()
        if stored.expires_ms is not None and now >= stored.expires_ms:
            raise Problem(401, "the API token has expired", headers=CHALLENGE)
        if now - (stored.used_ms or 0) >= _NOTE_USE_EVERY_MS:
            self._note_use_soon(caller.id, now)
        return caller

    def forget(self, token_id: str) -> None:
        self._store.forget(token_id)
        self._noting.pop(token_id, None)

    def _note_use_soon(self, token_id: str, now: int) -> None:
        if (last := self._noting.get(token_id)) is None or now - last[0] >= _NOTE_USE_EVERY_MS:
            self._noting[token_id] = now, asyncio.create_task(self._note_use(token_id, now))

    async def _note_use(self, token_id: str, now: int) -> None:
        def used(body: bytes | None, stored_ms: int) -> bytes | None:
            if body is None:
                return None
            stored = read_token(body)
            return dumps(replace(stored, used_ms=now, created_ms=stored.created_ms or stored_ms))

        try:
            if await self._store.has_reached(2):
                await self._store.change(token_id, used)
        except Exception as error:
            log.debug("cannot note the use of a token: %s", as_problem(error).detail)

"""Those who have signed in, with their sessions. Each has one catalog entry, however often they sign in."""

import hmac
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cauce.gateway.catalog import Catalog
from cauce.gateway.grants import Grant, parse_grants, standings_of
from cauce.gateway.problems import Problem
from cauce.gateway.roles import Caller, Role, Via
from cauce.gateway.settings import Settings
from cauce.gateway.token_store import TokenStore
from cauce.gateway.tokens import CHALLENGE, digest
from cauce.journal_client.api import Journal
from cauce.records.values import EntryKind
from cauce.service.clock import now_ms
from cauce.workflow.values import dumps

SESSION_PREFIX = b"cauce_session_"

Members = dict[str, dict[str, Role]]
"""By namespace, and then by whom `Caller.is_among` takes."""

_SESSION = re.compile(SESSION_PREFIX + rb"([0-9a-f]{32})_[\w-]{43}")
_MOST_SESSIONS = 20
_ALL_MEMBERS = "all"


class Session(Struct, frozen=True):
    sha256: str
    expires_ms: int
    provider_session: str


class Person(Struct, frozen=True):
    name: str
    groups: tuple[str, ...]
    signed_in_ms: int
    sessions: tuple[Session, ...] = ()

    @property
    def live_sessions(self) -> list[Session]:
        return [each for each in self.sessions if now_ms() < each.expires_ms]

    def as_caller(self, id: str) -> Caller:
        return Caller(self.name, Via.SIGN_IN, {}, id, self.groups)


class People:
    def __init__(
        self, settings: Settings, catalog: Catalog, journal: Journal, has_reached: Callable[[int], Awaitable[bool]]
    ) -> None:
        self._issuer = settings.oidc_issuer
        self._catalog = catalog
        self._has_reached = has_reached
        self.configured_grants = parse_grants(settings.oidc_roles)
        self._people = TokenStore(EntryKind.PERSON, lambda _, body: _person(body), catalog, journal, has_reached)
        self._members = TokenStore(EntryKind.MEMBERS, lambda _, body: _members(body), catalog, journal, has_reached)

    def id_of(self, subject: str) -> str:
        return digest(dumps([self._issuer, subject])).hex()[:32]

    async def identify(self, token: bytes) -> Caller:
        """Roles are worked out anew each time, so a change to them reaches open sessions."""
        match = self._issuer and await self._has_reached(2) and _SESSION.fullmatch(token)
        if match and (person := await self._people.look_up(id := match[1].decode())):
            shown = digest(token).hex()
            if any(hmac.compare_digest(shown, each.sha256) for each in person.live_sessions):
                caller = person.as_caller(id)
                return replace(caller, standings=standings_of(caller, await self.grants()), session=shown)
        raise Problem(401, "the session has ended: sign in again", headers=CHALLENGE)

    async def grants(self) -> list[Grant]:
        stored = (await self.members()).items()
        return [*self.configured_grants, *(Grant(who, role, name) for name, own in stored for who, role in own.items())]

    async def members(self) -> Members:
        return (await self._has_reached(2) and await self._members.look_up(_ALL_MEMBERS)) or {}

    async def change_members(self, namespace: str, edit: Callable[[dict[str, Role]], dict[str, Role]]) -> None:
        def edited(body: bytes | None, _: int) -> bytes | None:
            members = _members(body) if body else {}
            members[namespace] = dict(sorted(edit(members.get(namespace, {})).items()))
            kept = {name: own for name, own in members.items() if own}
            return dumps(kept) if kept else None

        await self._members.change(_ALL_MEMBERS, edited)

    async def begin_session(self, id: str, person: Person, expires_ms: int, provider_session: str) -> str:
        """The person's other sessions take the name and groups of this one."""
        token, session = _new_session(id, expires_ms, provider_session)

        def joined(body: bytes | None, _: int) -> bytes:
            earlier = _person(body).live_sessions if body else []
            return dumps(replace(person, sessions=(*earlier, session)[-_MOST_SESSIONS:]))

        await self._people.change(id, joined)
        return token

    async def branch_session(self, id: str, parent_sha256: str) -> tuple[str, Session]:
        """Another session, which ends no later than the one that vouches for it."""
        made: list[tuple[str, Session]] = []

        def joined(body: bytes | None, _: int) -> bytes:
            live = _person(body).live_sessions if body else []
            if body is None or (parent := next((s for s in live if s.sha256 == parent_sha256), None)) is None:
                raise Problem(401, "the session has ended: sign in again")
            made.append(_new_session(id, parent.expires_ms, parent.provider_session))
            return dumps(replace(_person(body), sessions=(*live, made[-1][1])[-_MOST_SESSIONS:]))

        await self._people.change(id, joined)
        return made[-1]

    async def end_sessions(self, id: str, chosen: Callable[[Session], bool]) -> None:
        """With their last session, all that is stored of the person goes."""

        def without(body: bytes | None, _: int) -> bytes | None:
            kept = tuple(each for each in _person(body).live_sessions if not chosen(each)) if body else ()
            return dumps(replace(_person(body), sessions=kept)) if body and kept else None

        await self._people.change(id, without)

    async def find(self, id: str) -> Person | None:
        return await self._people.look_up(id) if await self._has_reached(2) else None

    async def everyone(self) -> AsyncIterator[tuple[str, Person]]:
        if await self._has_reached(2):
            async for entry in self._catalog.scan(EntryKind.PERSON):
                yield entry.name, _person(entry.body)


def _new_session(id: str, expires_ms: int, provider_session: str) -> tuple[str, Session]:
    token = f"{SESSION_PREFIX.decode()}{id}_{secrets.token_urlsafe(32)}"
    return token, Session(digest(token.encode()).hex(), expires_ms, provider_session)


def _person(body: bytes) -> Person:
    return msgspec.json.decode(body, type=Person)


def _members(body: bytes) -> Members:
    return msgspec.json.decode(body, type=Members)

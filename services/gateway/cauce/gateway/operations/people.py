"""Who has a role in a namespace, and who is signed in."""

from datetime import datetime

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Call, Request, Text, View, operation, to_time
from cauce.gateway.problems import Problem, invalid, not_found
from cauce.gateway.roles import EVERY_NAMESPACE, Role, TokenScope
from cauce.workflow.levels import above_level

_MOST_MEMBERS = 200
_NAME_CHARACTERS = 300


class MemberName(Request, frozen=True, kw_only=True):
    name: Text


class NewMember(MemberName, frozen=True, kw_only=True):
    role: Role


class PersonId(Request, frozen=True, kw_only=True):
    id: Text


class Member(View, frozen=True):
    name: str
    role: Role
    fixed: bool
    """It comes from `CAUCE_OIDC_ROLES`."""


class MemberList(View, frozen=True):
    members: list[Member]


class SignedIn(View, frozen=True):
    id: str
    name: str
    groups: tuple[str, ...]
    sessions: int
    signed_in_at: datetime
    expires_at: datetime


class SignedInList(View, frozen=True):
    people: list[SignedIn]


@operation(TokenScope.ADMIN, "GET /members")
async def list_members(backend: Backend, request: Request, call: Call) -> MemberList:
    """List the people and groups that have a role in the namespace."""
    fixed = (each for each in backend.people.configured_grants if each.namespace in (call.namespace, EVERY_NAMESPACE))
    stored = (await backend.people.members()).get(call.namespace, {})
    return MemberList(
        [*(Member(each.who, each.role, True) for each in fixed), *(Member(*each, False) for each in stored.items())]
    )


@operation(TokenScope.ADMIN, "PUT /members/{name}")
async def put_member(backend: Backend, request: NewMember, call: Call) -> Member:
    """Give a role to a person, or to `group:NAME`."""
    name = _spelt(request.name)
    if not 0 < len(name.removeprefix("group:")) <= _NAME_CHARACTERS or name.startswith("token:"):
        raise invalid("name", "expected a person's name as they sign in, or group:NAME")
    if request.role is Role.ADMIN:
        raise invalid("role", "only CAUCE_OIDC_ROLES can make someone an admin of the whole cluster")
    if not await backend.has_reached(2):
        raise Problem(409, above_level("giving a role", 2))

    def added(members: dict[str, Role]) -> dict[str, Role]:
        if name not in members and len(members) >= _MOST_MEMBERS:
            raise Problem(409, f"a namespace has {_MOST_MEMBERS} members at most: give roles to groups")
        return members | {name: request.role}

    await backend.people.change_members(call.namespace, added)
    return Member(name, request.role, False)


@operation(TokenScope.ADMIN, "DELETE /members/{name}")
async def delete_member(backend: Backend, request: MemberName, call: Call) -> None:
    """Take a role away, also from open sessions."""
    name = _spelt(request.name)

    def removed(members: dict[str, Role]) -> dict[str, Role]:
        if name not in members:
            raise not_found("member", name)
        return {other: role for other, role in members.items() if other != name}

    if not await backend.has_reached(2):
        raise not_found("member", name)
    await backend.people.change_members(call.namespace, removed)


@operation(TokenScope.ADMIN, "GET /people")
async def list_people(backend: Backend, request: Request) -> SignedInList:
    """List who is signed in."""
    people = [
        SignedIn(id, each.name, each.groups, len(live), to_time(each.signed_in_ms), to_time(live[-1].expires_ms))
        async for id, each in backend.people.everyone()
        if (live := sorted(each.live_sessions, key=lambda session: session.expires_ms))
    ]
    return SignedInList(sorted(people, key=lambda person: person.name))


class Revoked(View, frozen=True):
    name: str


@operation(TokenScope.ADMIN, "DELETE /people/{id}")
async def revoke_sessions(backend: Backend, request: PersonId) -> Revoked:
    """End all of a person's sessions."""
    if (person := await backend.people.find(request.id)) is None:
        raise not_found("person", request.id)
    await backend.people.end_sessions(request.id, lambda _: True)
    return Revoked(person.name)


def _spelt(name: str) -> str:
    """People's names are compared without case, and groups' exactly."""
    kind, colon, group = name.strip().partition(":")
    return f"group:{group.strip()}" if colon and kind.lower() == "group" else name.strip().lower()

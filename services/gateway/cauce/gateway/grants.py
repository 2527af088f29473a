"""Which people have which role where."""

from collections.abc import Iterable
from typing import NamedTuple

from cauce.gateway.roles import EVERY_NAMESPACE, Caller, Role, Standing
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.workflow.wording import show


class Grant(NamedTuple):
    who: str
    """As `Caller.is_among` takes it."""
    role: Role
    namespace: str


def parse_grants(text: str) -> list[Grant]:
    """Such as `group:platform=admin, group:finance=approver@billing, ada@example.com=viewer@*`."""
    return [_grant(part.strip()) for part in text.replace("\n", ",").split(",") if part.strip()]


def _grant(text: str) -> Grant:
    who, _, rest = (part.strip() for part in text.rpartition("="))
    name, at, namespace = (part.strip() for part in rest.partition("@"))
    if not who or (at and not namespace):
        raise ValueError(f"expected WHO=ROLE or WHO=ROLE@NAMESPACE, such as group:ops=editor, but found {show(text)}")
    if name.lower() not in list(Role):
        raise ValueError(f"{show(name)} is no role: expected one of {', '.join(Role)}")
    if (role := Role(name.lower())) is Role.ADMIN and namespace not in ("", EVERY_NAMESPACE):
        raise ValueError(f'an admin is one of the whole cluster; for {show(namespace)} alone, give the role "owner"')
    return Grant(who, role, EVERY_NAMESPACE if role is Role.ADMIN else namespace or DEFAULT_NAMESPACE)


def standings_of(person: Caller, grants: Iterable[Grant]) -> dict[str, Standing]:
    """The highest role in each namespace."""
    roles: dict[str, Role] = {}
    for grant in grants:
        if grant.role.includes(roles.get(grant.namespace, Role.VIEWER)) and person.is_among([grant.who]):
            roles[grant.namespace] = grant.role
    return {namespace: Standing.of(role) for namespace, role in roles.items()}

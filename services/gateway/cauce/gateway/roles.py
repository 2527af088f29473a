"""Who a caller is, and what it may do in each namespace."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from cauce.gateway.problems import Problem
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.workflow.wording import show

EVERY_NAMESPACE = "*"


class TokenScope(StrEnum):
    READ = "read"
    RUN = "run"
    WORKER = "worker"
    ADMIN = "admin"


class Role(StrEnum):
    """Each may do all that those before it may."""

    VIEWER = "viewer"
    APPROVER = "approver"
    OPERATOR = "operator"
    EDITOR = "editor"
    OWNER = "owner"
    ADMIN = "admin"
    """Of the whole cluster, and never of one namespace."""

    def includes(self, other: "Role") -> bool:
        return _RANKS[self] >= _RANKS[other]


class Via(StrEnum):
    """How a caller showed who it is."""

    SIGN_IN = "sign-in"
    TOKEN = "token"
    SETTING = "setting"
    """The admin token, or `cauce dev`."""
    LINK = "link"


_RANKS = {role: rank for rank, role in enumerate(Role)}
_SCOPES_OF_ROLES = {
    Role.OPERATOR: (TokenScope.READ, TokenScope.RUN),
    **dict.fromkeys((Role.EDITOR, Role.OWNER, Role.ADMIN), (TokenScope.ADMIN,)),
}


class Standing(Struct, frozen=True):
    """In one namespace: a role, or for a token that has none, its scopes."""

    role: Role | None = None
    scopes: tuple[TokenScope, ...] = ()

    @classmethod
    def of(cls, role: Role) -> Self:
        return cls(role, _SCOPES_OF_ROLES.get(role, ()))


CLUSTER_ADMIN = {EVERY_NAMESPACE: Standing.of(Role.ADMIN)}
_NONE = Standing()


class Caller(Struct, frozen=True):
    """It may do nothing until `within` has placed it in a namespace."""

    name: str
    via: Via
    standings: Mapping[str, Standing]
    id: str = ""
    """Of the token or the person."""
    groups: tuple[str, ...] = ()
    session: str = ""
    here: Standing = _NONE

    def standing_in(self, namespace: str) -> Standing | None:
        own, general = self.standings.get(namespace), self.standings.get(EVERY_NAMESPACE)
        return general if own is None or (general and general.role and own.role in _below(general.role)) else own

    def within(self, namespace: str) -> Self:
        """Another's namespace is refused in the very words of one that does not exist."""
        if (standing := self.standing_in(namespace)) is None:
            how = "choose one with the header Cauce-Namespace, or with --namespace on the command line"
            hint = f" for this caller: {how}" if namespace == DEFAULT_NAMESPACE else ""
            raise Problem(404, f"there is no namespace {show(namespace)}{hint}")
        return replace(self, here=standing)

    def may(self, scope: TokenScope) -> bool:
        return scope in self.here.scopes or TokenScope.ADMIN in self.here.scopes

    def has(self, role: Role) -> bool:
        return self.here.role is not None and self.here.role.includes(role)

    def require(self, scope: TokenScope | None, role: Role) -> None:
        """A token without a role needs the scope, and any other caller the role."""
        if self.here.role is not None and not self.has(role):
            wanted = "an admin of the whole cluster" if role is Role.ADMIN else f'the role "{role}"'
            raise Problem(403, f'this needs {wanted}, and {show(self.name)} has the role "{self.here.role}"')
        if self.here.role is None and scope and not self.may(scope):
            raise Problem(403, f'this needs a token with the scope "{scope}"')

    def is_among(self, names: Iterable[str]) -> bool:
        """People are named as they sign in or by `group:NAME`, and tokens by `token:NAME`."""
        if self.via is not Via.SIGN_IN:
            return f"token:{self.name}" in names
        groups = {f"group:{group}" for group in self.groups}
        return any(
            name in groups if name.startswith(("group:", "token:")) else name.lower() == self.name.lower()
            for name in names
        )


LINK_HOLDER = Caller("(by link)", Via.LINK, {})


def _below(role: Role) -> list[Role]:
    return list(Role)[: _RANKS[role]]

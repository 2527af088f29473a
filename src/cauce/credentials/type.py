"""What a type of credential is. The types are in `cauce.credential_types`, one to a file."""

import builtins
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cauce.credentials.fields import CredentialFields
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json

Stored = Mapping[str, Json]
"""A credential's fields as they are sealed: checked, by their written names, and without those that are not set."""


class Use(NamedTuple):
    """One effect's use of a credential."""

    name: str
    fields: Stored
    context: EffectContext


class Unsigned(NamedTuple):
    """An HTTP request that is about to be sent."""

    method: str
    url: str
    headers: Mapping[str, str]
    content: bytes | None
    refused: str = ""
    """The `token` with which it has just got a 401."""
    stream: Callable[[], AsyncIterator[bytes]] | None = None
    """In place of `content`, reads a body that holds stored files."""


class Proof(NamedTuple):
    """What a credential adds to a request."""

    headers: Mapping[str, str] = {}
    """By names in lower case."""
    query: Mapping[str, str] = {}
    url: str = ""
    """The same address, in the spelling that was signed."""
    token: str = ""
    """One that may be revoked early. After a 401, the request is authorized and sent once more."""

    @classmethod
    def renewable(cls, token: str) -> "Proof":
        return cls({"authorization": f"Bearer {token}"}, token=token)


async def nothing_added(use: Use, request: Unsigned) -> Proof:
    return Proof()


@dataclass(frozen=True, kw_only=True)
class CredentialType:
    """The docstring and fields of `fields` become its validation, schema and form. Its first secret is the main one."""

    type: str
    fields: builtins.type[CredentialFields]
    derived_secrets: Callable[[Stored], Iterable[str]] = lambda _: ()
    """What to mask besides the fields that are marked `SECRET`."""
    authorize: Callable[[Use, Unsigned], Awaitable[Proof]] | None = None
    """None for one that `http` cannot use. Any other can be tested by calling an address."""
    test: Callable[[Use], Awaitable[str | None]] | None = None
    """Proves it with no effect, and says how, or raises NodeError. It gives None if only a call could tell."""
    format_level: int = 1

    @cached_property
    def secret_fields(self) -> tuple[str, ...]:
        return tuple(
            field.alias or name
            for name, field in self.fields.model_fields.items()
            if isinstance(field.json_schema_extra, dict) and field.json_schema_extra.get("writeOnly")
        )

    @property
    def may_need_consent(self) -> bool:
        return "grant" in self.fields.model_fields

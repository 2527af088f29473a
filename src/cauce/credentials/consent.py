"""The tokens that a user's consent has given a credential. They are stored beside it, under its name."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import msgspec
from msgspec.structs import replace

from cauce.credentials.keyring import Keyring
from cauce.credentials.terms import Terms


class Tokens(NamedTuple):
    access: str
    refresh: str


class Consent(msgspec.Struct, frozen=True, rename="camel"):
    basis: str
    """See `Terms.consent_basis`."""
    lineage: str
    """The same through every refresh, and new when a user consents again."""
    sealed: bytes = b""
    usable_until_ms: int | None = None
    """None is until a server refuses the token."""
    lost: bool = False
    error: str = ""
    """Why it was lost, or why the last refresh failed."""
    given_ms: int = 0

    @classmethod
    def read(cls, body: bytes) -> Self:
        return msgspec.json.decode(body, type=cls)

    def body(self) -> bytes:
        return msgspec.json.encode(self)

    def tokens(self, keyring: Keyring, name: str) -> Tokens:
        fields: Mapping[str, str] = keyring.open(name, self.sealed) if self.sealed else {}
        return Tokens(fields.get("access", ""), fields.get("refresh", ""))

    def holding(self, tokens: Tokens, keyring: Keyring, name: str) -> Self:
        return replace(self, sealed=keyring.seal(name, {"type": "consent", **tokens._asdict()}))


def consent_for(terms: Terms, body: bytes | None) -> Consent | None:
    """The stored one, unless it was given for other terms."""
    consent = None if body is None else Consent.read(body)
    return consent if consent and consent.basis == terms.consent_basis else None


def awaits_consent(terms: Terms, consent: Consent | None) -> bool:
    return bool(terms.consent_basis) and (consent.lost if consent else not terms.brings_consent)

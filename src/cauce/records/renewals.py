"""The catalog partition alone asks a provider for a user's tokens, so that a refresh token is used once."""

from typing import Self

from msgspec.structs import replace

from cauce.logstream.records import Event, Growable, Reply
from cauce.records.homes import ToCatalog


class Renewal(Growable, frozen=True):
    credential: str
    code: bytes = b""
    """Sealed: an authorization code with its verifier. Without one, the refresh token is used."""


class RefreshConsent(Growable, ToCatalog, frozen=True):
    """Does nothing unless the stored consent still has this version, where 0 is none."""

    credential: str
    version: int


class RedeemCode(Growable, ToCatalog, frozen=True):
    """Answers `Renewed` once the provider has, or CONFLICT if the `state` has been used."""

    renewal: Renewal
    state: str
    state_expires_ms: int


class FinishRenewal(Growable, ToCatalog, frozen=True):
    id: str
    consent: bytes | None
    replaces: str | None
    """The lineage that was refreshed, empty for none. None for a new consent, which replaces any."""
    error: str

    def logged(self) -> Self:
        return replace(self, consent=None)


class RenewalAsked(Growable, Event, frozen=True):
    id: str
    renewal: Renewal


class RenewalEnded(Growable, Event, frozen=True):
    id: str


class Renewed(Growable, Reply, frozen=True):
    done: bool
    error: str = ""

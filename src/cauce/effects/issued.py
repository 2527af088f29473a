"""What an OAuth provider answers. It is apart from the client, which is imported only when it is used."""

from typing import NamedTuple, Self

_LONGEST_LIFETIME_S = 1e9
_USABLE_SHARE = 0.9


class Issued(NamedTuple):
    access: str
    refresh: str
    usable_s: float | None
    """Somewhat less than its lifetime, so that it does not expire on its way. None if the provider does not say."""

    @classmethod
    def lasting(cls, access: str, lifetime_s: float | None, refresh: str = "") -> Self:
        known = lifetime_s is not None and lifetime_s >= 0
        return cls(access, refresh, min(lifetime_s or 0, _LONGEST_LIFETIME_S) * _USABLE_SHARE if known else None)


class Revoked(Exception):
    """The provider no longer honours the user's consent. The message holds no secret."""

"""What an OAuth provider answers. It is apart from the client, which is imported only when it is used."""

from typing import NamedTuple


class Issued(NamedTuple):
    access: str
    refresh: str
    usable_s: float | None
    """Somewhat less than its lifetime, so that it does not expire on its way. None if the provider does not say."""


class Revoked(Exception):
    """The provider no longer honours the user's consent. The message holds no secret."""

"""URLs as browsers parse them (https://url.spec.whatwg.org)."""

from contextlib import suppress

from ada_url import URL

_PARTS = (
    "href",
    "origin",
    "protocol",
    "username",
    "password",
    "host",
    "hostname",
    "port",
    "pathname",
    "search",
    "hash",
)


def url(text: str, base: str | None, part: str | None = None, value: str = "") -> dict[str, str] | None:
    """Its parts, after one of them has been set. None if it is not a URL."""
    try:
        parsed = URL(text, base)
    except ValueError:
        return None
    if part in _PARTS:
        with suppress(ValueError):  # The standard ignores a value that does not fit.
            setattr(parsed, part, value)
    return {name: getattr(parsed, name) for name in _PARTS}

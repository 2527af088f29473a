"""Masks known secrets, as they are and as servers commonly echo them."""

import base64
import html
import json
import re
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

from cauce.credentials.redaction import MASK
from cauce.workflow.values import Json, dumps

DISTINCTIVE_CHARS = 8
"""Shorter text turns up inside other words by chance, so it is masked only where it stands alone."""

_URL_PASSWORD = re.compile(r"://[^/:]*:([^/]*)@|[?&](?:ssl)?password=([^&]*)")


class Scrubber:
    """Collects the secrets that one effect has used."""

    def __init__(self) -> None:
        self._forms: set[str] = set()

    def add(self, secret: str) -> None:
        if secret:
            self._forms |= _forms_of(secret)

    def finds_any(self, encoded: bytes) -> bool:
        """Whether this JSON text may hold a secret. Far quicker than `scrub`."""
        return any(dumps(form)[1:-1] in encoded for form in self._forms)

    def scrub(self, value: Json) -> Json:
        if not self._forms:
            return value
        longest_first = sorted(self._forms, key=len, reverse=True)
        return _scrub(value, re.compile("|".join(map(_pattern, longest_first))))

    async def scrub_stream(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        """Short secrets are left, since any large file holds those by chance."""
        forms = [form.encode() for form in sorted(self._forms, key=len, reverse=True) if len(form) >= DISTINCTIVE_CHARS]
        held, longest = b"", max(map(len, forms), default=0)
        async for chunk in chunks:
            content = held + chunk
            for form in forms:
                content = content.replace(form, MASK.encode())
            cut = max(len(content) - longest, 0)  # A secret may go on in the next chunk.
            held = content[cut:]
            yield content[:cut]
        yield held


def _pattern(form: str) -> str:
    escaped = re.escape(form)
    return escaped if len(form) >= DISTINCTIVE_CHARS else rf"(?<![A-Za-z0-9]){escaped}(?![A-Za-z0-9])"


def _scrub(value: Json, secrets: re.Pattern[str]) -> Json:
    if isinstance(value, str):
        return secrets.sub(MASK, value)
    if isinstance(value, list | tuple):
        return [_scrub(item, secrets) for item in value]
    if isinstance(value, dict):
        return {
            _scrub(key, secrets): _scrub_file(item, secrets) if key == "base64" else _scrub(item, secrets)
            for key, item in value.items()
        }
    if type(value) is int and abs(value) >= 10 ** (DISTINCTIVE_CHARS - 1) and secrets.fullmatch(str(value)):
        return MASK
    return value


def _scrub_file(content: Json, secrets: re.Pattern[str]) -> Json:
    """Mask inside a file's bytes, so that its base64 stays valid."""
    with suppress(TypeError, ValueError):
        text = base64.b64decode(content, validate=True).decode(errors="surrogateescape")
        return base64.b64encode(secrets.sub(MASK, text).encode(errors="surrogateescape")).decode()
    return _scrub(content, secrets)


def passwords_in(url: str) -> Iterator[str]:
    return (unquote(match[1] or match[2] or "") for match in _URL_PASSWORD.finditer(url))


def looks_like_token(text: str) -> bool:
    """As opposed to a word such as `services`, which answers may well hold for other reasons."""
    return len(text) >= (DISTINCTIVE_CHARS * 2 if text.isalpha() else DISTINCTIVE_CHARS)


@lru_cache(maxsize=1024)
def _forms_of(secret: str) -> frozenset[str]:
    raw = secret.encode()
    in_json = json.dumps(secret)[1:-1]
    encoded = {
        secret,
        quote(secret),
        quote(secret, safe=""),
        quote_plus(secret),
        html.escape(secret),
        in_json,
        in_json.replace("/", "\\/"),
    }
    in_binary = {raw.hex(), raw.hex().upper(), base64.b64encode(raw).decode(), *_inside_base64(raw)}
    return frozenset(encoded | {form for form in in_binary if len(form) >= DISTINCTIVE_CHARS})


def _inside_base64(raw: bytes) -> Iterator[str]:
    """The characters that depend on `raw` alone, at each of the three offsets it can have in longer base64."""
    for offset in range(3):
        first, last = -(-offset * 4 // 3), (offset + len(raw)) * 4 // 3
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(offset) + raw).decode()[first:last]

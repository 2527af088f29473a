"""One request as it is sent, and its answer."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing
from enum import Enum, auto
from typing import NamedTuple, Self

import httpx

from cauce.effects.tls import USUAL_TLS, Tls
from cauce.file_store.files import Files
from cauce.workflow.values import Json


class Streamed(NamedTuple):
    """A body with stored files in it, which are read as it is sent."""

    files: Files
    parts: list[bytes | str]
    """Texts are the files' ids."""
    size: int

    async def chunks(self) -> AsyncIterator[bytes]:
        for part in self.parts:
            if isinstance(part, bytes):
                yield part
                continue
            async with aclosing(self.files.read(part)) as chunks:
                async for chunk in chunks:
                    yield chunk


class Storing(Enum):
    """When the body of a success goes to the store of files."""

    NEVER = auto()
    IF_LARGE = auto()
    ALWAYS = auto()


class Outgoing(NamedTuple):
    method: str
    url: httpx.URL
    headers: dict[str, str]
    content: bytes | Streamed | None
    tls: Tls = USUAL_TLS
    storing: Storing = Storing.NEVER

    def __str__(self) -> str:
        """For messages: without the user and the query, where secrets are often put."""
        url = self.url
        return f"{self.method} {url.scheme}://{url.netloc.decode()}{url.raw_path.partition(b'?')[0].decode()}"


class Answer(NamedTuple):
    request: Outgoing
    status: int
    headers: dict[str, str]
    """Names are in lower case, and the values of a repeated one are joined by commas."""
    cookies: list[str]
    """Each Set-Cookie. These are not in `headers`, since their dates hold commas."""
    body: bytes
    stored: Json = None
    """The file that the body has become, in which case `body` is empty."""

    @classmethod
    def of(cls, request: Outgoing, status: int, raw_headers: Iterable[tuple[bytes, bytes]], body: bytes) -> Self:
        headers: dict[str, str] = {}
        cookies = []
        for raw_name, raw_value in raw_headers:
            name, value = raw_name.decode("latin-1").lower(), _header_text(raw_value)
            if name == "set-cookie":
                cookies.append(value)
            else:
                headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return cls(request, status, headers, cookies, body)

    @property
    def codings(self) -> str:
        return f"{self.headers.get('content-encoding', '')},{self.headers.get('transfer-encoding', '')}"

    def headers_with_cookies(self) -> dict[str, Json]:
        if not self.cookies:
            return self.headers
        return self.headers | {"set-cookie": self.cookies if len(self.cookies) > 1 else self.cookies[0]}


def _header_text(value: bytes) -> str:
    """HTTP began with Latin-1, and servers now send UTF-8."""
    try:
        return value.decode()
    except UnicodeError:
        return value.decode("latin-1")

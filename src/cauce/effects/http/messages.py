"""One request as it is sent, and its answer."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import httpx

from cauce.effects.tls import USUAL_TLS, Tls
from cauce.workflow.values import Json


class Outgoing(NamedTuple):
    method: str
    url: httpx.URL
    headers: dict[str, str]
    content: bytes | None
    tls: Tls = USUAL_TLS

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

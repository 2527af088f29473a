"""The cookies that one node is given on its way through redirects. None outlives the attempt."""

import httpx

from cauce.effects.http.messages import Answer


class Cookies:
    """A browser's rules hold, except that a cookie set on a port of its own stays there."""

    def __init__(self) -> None:
        self._by_port: dict[int | None, httpx.Cookies] = {}

    def keep(self, answer: Answer) -> None:
        if answer.cookies:
            url = answer.request.url
            headers = [(b"set-cookie", cookie.encode()) for cookie in answer.cookies]
            response = httpx.Response(answer.status, headers=headers, request=_request_to(url))
            self._by_port.setdefault(url.port, httpx.Cookies()).extract_cookies(response)

    def added_to(self, headers: dict[str, str], url: httpx.URL) -> dict[str, str]:
        """A cookie that was set replaces the node's own of that name."""
        if not (jar := self._by_port.get(url.port)):
            return headers
        jar.set_cookie_header(request := _request_to(url))
        if not (given := _pairs(request.headers.get("cookie", ""))):
            return headers
        names = {pair.partition("=")[0] for pair in given}
        own = [pair for pair in _pairs(headers.get("cookie", "")) if pair.partition("=")[0] not in names]
        return headers | {"cookie": "; ".join(own + given)}


def _request_to(url: httpx.URL) -> httpx.Request:
    request = httpx.Request("GET", url.copy_with(userinfo=b""))
    request.headers.encoding = "utf-8"
    return request


def _pairs(header: str) -> list[str]:
    return [pair.strip() for pair in header.split(";") if pair.strip()]

"""The gateway's REST API, as commands call it."""

import json
import os
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode

import httpx

from cauce.cli.mistakes import ApiError
from cauce.service.addresses import is_loopback

_MAX_PAGE_SIZE = 1_000
_CONNECT_TIMEOUT_S = 5
_PATIENCE_S = 15
_PAUSE_S = 0.5
_CHUNK_BYTES = 256 * 1024


class Api:
    """Routes are relative to /api/v1, and each `{}` in one takes the next of `names`, escaped."""

    def __init__(self, url: str, token: str, timeout_s: float = 60, namespace: str = "") -> None:
        if not ((namespace := namespace.strip()).isascii() and namespace.isprintable()):
            raise ValueError("--namespace or CAUCE_NAMESPACE holds characters that no namespace has")
        address = _address(url)
        self._has_token = bool(token := token.strip())
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token holds characters that no token has")
        self._shown_url = str(address.copy_with(userinfo=b""))
        self._has_answered = False
        self._http = httpx.Client(
            base_url=f"{str(address).rstrip('/').removesuffix('/api/v1')}/api/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_TIMEOUT_S)),
            # Loading the authorities takes longer than most commands do.
            verify=address.scheme == "https" and ssl.create_default_context(),
            trust_env=not is_loopback(address.host),
        )
        if namespace:
            self._http.headers["Cauce-Namespace"] = namespace

    def close(self) -> None:
        self._http.close()

    def get(self, route: str, *names: str, **query: object) -> Any:
        """Parameters that are None are left out."""
        given = {key: value for key, value in query.items() if value is not None}
        return self._ask(
            "GET", f"{_path(route, names)}?{urlencode(given, doseq=True, errors='replace')}", None, {}, True
        )

    def items(self, key: str, route: str, *names: str, limit: int | None = None, **query: object) -> Iterator[Any]:
        """The members of a list, whose pages hold them under `key`."""
        page_token, count = None, 0
        while count != limit and page_token != "":
            page_size = _MAX_PAGE_SIZE if limit is None else min(limit - count, _MAX_PAGE_SIZE)
            page = self.get(route, *names, pageSize=page_size, pageToken=page_token, **query)
            yield from page[key]
            page_token, count = page["nextPageToken"], count + len(page[key])

    def send(
        self,
        method: str,
        route: str,
        *names: str,
        body: Any = None,
        yaml: bool = False,
        repeatable: bool = False,
        replaces: int | None = None,
    ) -> Any:
        """`body` is a JSON value, or bytes to send as they are. A `repeatable` request does no harm if done twice.

        It is refused unless the version that it `replaces` is the current one, where 0 is none.
        """
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/yaml" if yaml else "application/json"}
        if replaces is not None:
            headers |= {"If-Match": f'"{replaces}"'} if replaces else {"If-None-Match": "*"}
        return self._ask(method, _path(route, names), content, headers, repeatable)

    def upload(self, file: BinaryIO, filename: str, content_type: str) -> Any:
        path = f"/files?{urlencode({'filename': filename}, errors='replace')}"
        headers = {b"Content-Type": content_type.encode(errors="replace")}
        if file.seekable():
            headers[b"Content-Length"] = b"%d" % (os.fstat(file.fileno()).st_size - file.tell())
        try:
            return self._read(
                self._http.post(path, content=iter(partial(file.read, _CHUNK_BYTES), b""), headers=headers)
            )
        except httpx.HTTPError as error:
            raise self._unreachable(error, harmless=True) from None

    @contextmanager
    def download(self, file_id: str) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Its Content-Disposition, and its bytes."""
        try:
            with self._http.stream("GET", _path("/files/{}", (file_id,))) as answer:
                if not answer.is_success or "content-disposition" not in answer.headers:
                    answer.read()
                    self._read(answer)
                yield answer.headers.get("content-disposition", ""), answer.iter_bytes()
        except httpx.HTTPError as error:
            raise self._unreachable(error, harmless=True) from None

    def outside(self, method: str, path: str, body: Any = None) -> Any:
        """A path from the gateway's root."""
        url = str(self._http.base_url).removesuffix("/api/v1/") + path
        return self._ask(method, url, None if body is None else json.dumps(body).encode(), {}, method == "GET")

    def _ask(self, method: str, path: str, content: bytes | None, headers: dict[str, str], repeatable: bool) -> Any:
        """Rides out an overload or a restart, but reports at once a gateway that has never answered."""
        give_up_at = None
        while True:
            try:
                return self._read(self._http.request(method, path, content=content, headers=headers))
            except httpx.InvalidURL:
                raise ApiError(400, "a name or a filter is too long") from None
            except httpx.HTTPError as error:
                never_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                failure = self._unreachable(error, harmless=repeatable or never_sent)
                again = self._has_answered and (repeatable or never_sent)
            except ApiError as error:
                failure = error
                again = error.status == 429 or (repeatable and error.status in (502, 503, 504))
            give_up_at = give_up_at or time.monotonic() + _PATIENCE_S
            if not again or time.monotonic() > give_up_at:
                raise failure
            time.sleep(_PAUSE_S)

    def _read(self, answer: httpx.Response) -> Any:
        self._has_answered = True
        if answer.status_code == httpx.codes.NO_CONTENT:
            return None
        with suppress(ValueError, LookupError, TypeError):
            body = answer.json()
            if answer.is_success:
                return body
            raise ApiError(answer.status_code, self._explain(answer.status_code, body))
        said = f"{answer.status_code} {answer.reason_phrase} {answer.headers.get('location', '')}".strip()
        status = answer.status_code if answer.is_server_error else 0
        raise ApiError(status, f"the answer from {self._shown_url} ({said}) is not a Cauce gateway's; check --url")

    def _explain(self, status: int, problem: Any) -> str:
        detail: str = problem["detail"]
        if status == httpx.codes.UNAUTHORIZED and detail.endswith("sign in again"):
            return f"{detail} with `cauce login`"
        if status == httpx.codes.UNAUTHORIZED:
            return f"{detail}; check the token" if self._has_token else "a token is needed: set CAUCE_TOKEN or --token"
        errors = [": ".join(filter(None, (error["path"], error["message"]))) for error in problem.get("errors", ())]
        return detail if errors in ([], [detail]) else f"{detail}: {'; '.join(errors)}"

    def _unreachable(self, error: httpx.HTTPError, *, harmless: bool) -> ApiError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            advice = "for a private authority, set SSL_CERT_FILE"
        elif harmless:
            advice = "start `cauce dev`, or set CAUCE_URL or --url to the gateway's HTTP address"
        else:
            advice = "the request may have been carried out"
        return ApiError(0, f"no answer from {self._shown_url} ({str(error) or type(error).__name__}); {advice}")


def _address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        address = httpx.URL(url.strip())
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    raise ValueError("--url or CAUCE_URL must be an address such as http://127.0.0.1:8080")


def _path(route: str, names: tuple[str, ...]) -> str:
    for name in names:
        if name in ("", ".", ".."):  # These would name another route.
            raise ApiError(400, f'"{name}" is not a valid name or id')
    return route.format(*(quote(name, safe="", errors="replace") for name in names))

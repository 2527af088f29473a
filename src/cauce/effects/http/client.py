"""Sends one request and reads its answer, within the address guard and the size limit.

It calls httpx's transport directly. httpx's client would add a cookie jar and proxy settings, which runs must not
share, and redirects, which `exchange` has to check one by one.
"""

import asyncio
import errno
import socket
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from cauce.effects.network import NetworkPolicy, network_policy
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext

_KEEPALIVE_S = 4
"""Below the 5 s after which many servers close an idle connection, perhaps just as it is being reused."""
_MAX_HEADER_BYTES = 64 * 1024
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_MAX_GZIP_MEMBERS = 100
_COMPRESSED = ("gzip", "x-gzip", "deflate")


class Answer(NamedTuple):
    request: httpx.Request
    status: int
    headers: dict[str, str]
    """Names are in lower case, and the values of a repeated one are joined by commas."""
    body: bytes


async def send(request: httpx.Request, context: EffectContext) -> Answer:
    transport = await context.shared(_GuardedTransport(await context.shared(network_policy)))
    try:
        response = await transport.handle_async_request(request)
        stream = cast(httpx.AsyncByteStream, response.stream)
        try:
            body = await _read(stream, context)
        finally:
            await stream.aclose()
        headers = _by_name(response.headers)
        if headers.get("content-encoding", "").lower() in _COMPRESSED:
            body = _inflate(body, context.limits)
    except (httpx.TransportError, aiohttp.ClientError, zlib.error, ValueError) as error:
        raise _failure(request, error) from None
    return Answer(request, response.status_code, headers, body)


def describe(request: httpx.Request) -> str:
    """For messages: without the user and the query, where secrets are often put."""
    url = request.url
    return f"{request.method} {url.scheme}://{url.netloc.decode()}{url.raw_path.partition(b'?')[0].decode()}"


class _Response(aiohttp.ClientResponse):
    async def start(self, connection: aiohttp.connector.Connection) -> aiohttp.ClientResponse:
        await super().start(connection)
        self.reason = None  # The transport fails on a reason phrase in Latin-1, and nothing reads it.
        return self


@dataclass(frozen=True)
class _GuardedTransport:
    policy: NetworkPolicy

    @asynccontextmanager
    async def __call__(self) -> AsyncIterator[httpx.AsyncBaseTransport]:
        tls = await asyncio.to_thread(httpx.create_ssl_context)
        # No limit here: the engine bounds the effects in flight, and a slow host must not queue the others.
        connector = aiohttp.TCPConnector(
            limit=0, ssl=tls, keepalive_timeout=_KEEPALIVE_S, socket_factory=partial(_open_socket, self.policy)
        )
        async with aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=_MAX_HEADER_BYTES,
            response_class=_Response,
        ) as session:
            # aiohttp would repeat a PUT or DELETE whose connection drops, unknown to `retries` and `atMostOnce`.
            session._retry_connection = False
            yield AiohttpTransport(client=session, verify=tls)


def _open_socket(policy: NetworkPolicy, resolved: aiohttp.AddrInfoType) -> socket.socket:
    """The guard sees the very address that is about to be dialled, so a name cannot resolve differently later."""
    family, kind, protocol, _, address = resolved
    if not policy.permits(str(address[0])):
        raise PermissionError(errno.EACCES, "not a public address")
    return socket.socket(family, kind, protocol)


def _by_name(headers: httpx.Headers) -> dict[str, str]:
    """The same as `dict(headers)`, without looking up the encoding for every name and value."""
    encoding = headers.encoding
    found: dict[str, str] = {}
    for raw_name, raw_value in headers.raw:
        name, value = raw_name.decode(encoding).lower(), raw_value.decode(encoding)
        found[name] = f"{found[name]}, {value}" if name in found else value
    return found


async def _read(stream: httpx.AsyncByteStream, context: EffectContext) -> bytes:
    body, limits = bytearray(), context.limits
    async for chunk in stream:
        body += chunk
        if len(body) > limits.max_payload_bytes:
            raise _too_large(limits)
        await context.reserve(len(chunk))
    return bytes(body)


def _inflate(packed: bytes, limits: Limits) -> bytes:
    """httpx's decoders take no size limit, and a small body can unpack to gigabytes."""
    body = bytearray()
    for _ in range(_MAX_GZIP_MEMBERS):
        if not packed:
            return bytes(body)
        inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
        body += inflater.decompress(packed, limits.max_payload_bytes + 1 - len(body))
        if len(body) > limits.max_payload_bytes:
            raise _too_large(limits)
        if not inflater.eof:
            raise zlib.error("the compressed answer is cut short")
        packed = inflater.unused_data
    raise zlib.error("the compressed answer has too many parts")


def _too_large(limits: Limits) -> NodeError:
    return NodeError(ErrorType.LIMIT_EXCEEDED, f"the answer has more bytes than {limits.describe('max_payload_bytes')}")


def _failure(request: httpx.Request, error: Exception) -> NodeError:
    cause = error.__cause__ if isinstance(error, httpx.TransportError) else error
    if isinstance(cause, aiohttp.ClientConnectorError) and cause.errno == errno.EACCES:
        message = "the address is not public. To allow it, add its network to CAUCE_ALLOWED_NETWORKS"
        return NodeError(ErrorType.HTTP_ERROR, f"{describe(request)} was not sent: {message}")
    # A ValueError is a request that cannot be written, or a certificate that is not trusted.
    reason = cause.message if isinstance(cause, aiohttp.ClientResponseError) else str(error) or type(cause).__name__
    message = f"{describe(request)} failed: {reason}"
    return NodeError(ErrorType.HTTP_ERROR, message, retryable=not isinstance(cause, ValueError))

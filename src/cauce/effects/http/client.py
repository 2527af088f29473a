"""Sends one request and reads its answer, within the address guard and the size limit.

The session is shared by all runs, so it keeps no cookies. It follows no redirects, which must be checked one by one.
"""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

import aiohttp
import httpx
import yarl

from cauce.effects.codings import TooLarge, unpack
from cauce.effects.http.downloads import may_be_stored, not_unpacked, receive
from cauce.effects.http.messages import Answer, Outgoing, Streamed
from cauce.effects.http.tunnel import TunnelConnector
from cauce.effects.network import NetworkPolicy, Proxy, network_policy
from cauce.effects.tls import USUAL_TLS, tls_context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext

_KEEPALIVE_S = 4
"""Below the 5 s after which many servers close an idle connection, perhaps just as it is being reused."""
_MAX_HEADER_BYTES = 64 * 1024
_FIRST_ROOM_BYTES = 32 * 1024
_GROWTH = 6


async def send(request: Outgoing, context: EffectContext) -> Answer:
    try:
        async with await _begin(request, context) as response:
            return await _whole(request, response, context)
    except _FAILURES as error:
        raise _failure(request, error) from None


class EventStream:
    """Sends as `send` does, but leaves the body of an answer that is a stream of events to be read as it comes."""

    def __init__(self) -> None:
        self._response: aiohttp.ClientResponse | None = None

    async def send(self, request: Outgoing, context: EffectContext) -> Answer:
        try:
            response = await _begin(request, context)
            packed = "content-encoding" in response.headers
            if response.status == 200 and response.content_type == "text/event-stream" and not packed:
                self._response = response
                return Answer.of(request, response.status, response.raw_headers, b"")
            async with response:
                return await _whole(request, response, context)
        except _FAILURES as error:
            raise _failure(request, error) from None

    async def chunks(self, answer: Answer, context: EffectContext) -> AsyncIterator[bytes]:
        """The body of what `send` gave, whether it was left or not."""
        if self._response is None:
            yield answer.body
            return
        size_bytes = 0
        try:
            async for chunk in self._response.content.iter_any():
                if (size_bytes := size_bytes + len(chunk)) > context.limits.max_payload_bytes:
                    raise _too_large(context.limits)
                await context.reserve(len(chunk))
                yield chunk
        except _FAILURES as error:
            raise _failure(answer.request, error) from None

    def close(self) -> None:
        if self._response is not None:
            self._response.release()


async def _begin(request: Outgoing, context: EffectContext) -> aiohttp.ClientResponse:
    policy = await context.shared(network_policy)
    proxy = policy.proxy if policy.proxy and policy.proxy.serves(request.url.raw_host.decode()) else None
    session = await context.shared(_GuardedSession(policy, proxy))
    # True stands for the connector's own context.
    tls = request.tls == USUAL_TLS or await tls_context(request.tls, httpx.create_ssl_context, context)
    headers, data = request.headers, request.content or None
    if isinstance(data, Streamed):
        headers = headers | {"content-length": str(data.size)}
    context.about_to_send()
    return await session.request(
        request.method,
        yarl.URL(str(request.url), encoded=True),
        headers=headers,
        data=data.chunks() if isinstance(data, Streamed) else data,
        allow_redirects=False,
        ssl=tls,
    )


async def _whole(request: Outgoing, response: aiohttp.ClientResponse, context: EffectContext) -> Answer:
    answer = Answer.of(request, response.status, response.raw_headers, b"")
    if may_be_stored(answer):
        return await receive(answer, response.content.iter_any(), context)
    return await _unpacked(answer._replace(body=await _read(response.content.iter_any(), context)), context)


@dataclass(frozen=True)
class _GuardedSession:
    policy: NetworkPolicy
    proxy: Proxy | None

    @asynccontextmanager
    async def __call__(self) -> AsyncIterator[aiohttp.ClientSession]:
        tls = await asyncio.to_thread(httpx.create_ssl_context)
        # No limit here: the engine bounds the effects in flight, and a slow host must not queue the others.
        connector = (
            TunnelConnector(self.proxy, self.policy, tls, _KEEPALIVE_S)
            if self.proxy
            else aiohttp.TCPConnector(
                limit=0, ssl=tls, keepalive_timeout=_KEEPALIVE_S, socket_factory=partial(_open_socket, self.policy)
            )
        )
        async with aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),  # The node's own is the only one.
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
            auto_decompress=False,
            max_field_size=_MAX_HEADER_BYTES,
            middlewares=(_only_once,),
        ) as session:
            yield session


class _Dropped(Exception):
    """Carries an error past aiohttp's own retry."""


_FAILURES = (aiohttp.ClientError, ValueError, _Dropped)


async def _only_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """aiohttp would repeat a PUT or DELETE whose connection drops, unknown to `retries` and `atMostOnce`."""
    try:
        return await send(request)
    except aiohttp.ClientConnectionError as error:
        raise _Dropped(error) from None


def _open_socket(policy: NetworkPolicy, resolved: aiohttp.AddrInfoType) -> socket.socket:
    """The guard sees the very address that is about to be dialled, so a name cannot resolve differently later."""
    family, kind, protocol, _, address = resolved
    if not policy.permits(str(address[0])):
        raise PermissionError(errno.EACCES, "not a public address")
    return socket.socket(family, kind, protocol)


async def _read(stream: AsyncIterator[bytes], context: EffectContext) -> bytes:
    body, limits = bytearray(), context.limits
    async for chunk in stream:
        body += chunk
        if len(body) > limits.max_payload_bytes:
            raise _too_large(limits)
        await context.reserve(len(chunk))
    return bytes(body)


async def _unpacked(answer: Answer, context: EffectContext) -> Answer:
    if "content-encoding" not in answer.headers and "transfer-encoding" not in answer.headers:
        return answer
    try:
        return answer._replace(body=await _unpack(answer.body, answer.codings, context))
    except ValueError as error:
        if answer.status >= 400:  # The status says more than that its page is broken.
            return answer._replace(body=b"")
        raise not_unpacked(answer, error) from None


async def _unpack(body: bytes, codings: str, context: EffectContext) -> bytes:
    """The unpacked size is not known beforehand, so it tries with more and more room, and reserves that first."""
    limit_bytes = context.limits.max_payload_bytes
    room_bytes = min(_FIRST_ROOM_BYTES, limit_bytes)
    while True:
        with suppress(TooLarge):
            return unpack(body, codings, room_bytes)
        if room_bytes == limit_bytes:
            raise _too_large(context.limits)
        more_bytes = min(_GROWTH * max(room_bytes, len(body)), limit_bytes - room_bytes)
        await context.reserve(more_bytes)
        room_bytes += more_bytes


def _too_large(limits: Limits) -> NodeError:
    return NodeError(ErrorType.LIMIT_EXCEEDED, f"the answer has more bytes than {limits.describe('max_payload_bytes')}")


def _failure(request: Outgoing, error: Exception) -> NodeError:
    error = error.args[0] if isinstance(error, _Dropped) else error
    if isinstance(error, aiohttp.ClientConnectorError) and error.errno == errno.EACCES:
        message = "the address is not public. To allow it, add its network to CAUCE_ALLOWED_NETWORKS"
        return NodeError(ErrorType.HTTP_ERROR, f"{request} was not sent: {message}", refused=True)
    # A ValueError is a request that cannot be written, or a certificate that is not trusted.
    reason = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error) or type(error).__name__
    return NodeError(
        ErrorType.HTTP_ERROR,
        f"{request} failed: {reason}",
        retryable=not isinstance(error, ValueError),
        refused=isinstance(error, aiohttp.ClientConnectorError | ValueError),
    )

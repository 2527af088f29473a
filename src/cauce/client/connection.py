"""A channel to the gateway, and the rules for sending a call again."""

import asyncio
import math
import os
import random
import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import grpc
from grpc import StatusCode
from opentelemetry.propagate import inject

from cauce.client.errors import AccessDenied, CauceError, Conflict, InvalidRequest, NotFound, Unavailable
from cauce.service.addresses import is_loopback
from cauce.v1.task_pb2_grpc import TaskServiceStub
from cauce.v1.workflow_pb2_grpc import WorkflowServiceStub

if TYPE_CHECKING:
    from grpc import UnaryStreamMultiCallable, UnaryUnaryMultiCallable

Request = TypeVar("Request")
Answer = TypeVar("Answer")

_DEV_ADDRESS = "127.0.0.1:50051"
_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 2

# gRPC's defaults take minutes to notice a frozen peer or one that is back, and refuse answers over 4 MiB.
_CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": -1,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 5_000,
    "grpc.http2.ping_timeout_ms": 5_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 2_000,
    "grpc.dns_min_time_between_resolutions_ms": 2_000,
}
_REFUSALS = {
    StatusCode.INVALID_ARGUMENT: InvalidRequest,
    StatusCode.RESOURCE_EXHAUSTED: InvalidRequest,
    StatusCode.UNAUTHENTICATED: AccessDenied,
    StatusCode.PERMISSION_DENIED: AccessDenied,
    StatusCode.NOT_FOUND: NotFound,
    StatusCode.FAILED_PRECONDITION: Conflict,
    StatusCode.ABORTED: Conflict,
}
# A server that stops cancels the calls in hand.
_INTERRUPTIONS = (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED, StatusCode.CANCELLED)
_LOST_STATUS = "Internal error from Core"
"""What gRPC's asyncio client may put in place of the true status, when a call ends while it is writing."""


@dataclass(frozen=True, kw_only=True)
class Tls:
    """Paths of PEM files. Without `ca`, the public authorities are trusted. `cert` and `key` are for mutual TLS."""

    ca: str | Path | None = None
    cert: str | Path | None = None
    key: str | Path | None = None
    server_name: str | None = None
    """The name in the server's certificate, if it is not the address's host."""


class Connection:
    """Connects on first use, so that it can be made before there is an event loop, or before a fork."""

    _grpc: Any = grpc.aio

    def __init__(
        self, address: str | None, token: str | None, tls: Tls | None, timeout_s: float, namespace: str | None = None
    ) -> None:
        self._address = address or os.environ.get("CAUCE_GRPC_ADDRESS") or _DEV_ADDRESS
        if self._address.startswith(("http://", "https://")):
            raise ValueError(f"expected the gateway's gRPC host:port, such as {_DEV_ADDRESS}, but found a URL")
        token = (os.environ.get("CAUCE_TOKEN", "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token holds characters that no token has")
        self._headers = {"authorization": f"Bearer {token}"} if token else {}
        if namespace := (os.environ.get("CAUCE_NAMESPACE", "") if namespace is None else namespace).strip():
            if not (namespace.isascii() and namespace.isprintable()):
                raise ValueError("the namespace holds characters that no namespace has")
            self._headers["cauce-namespace"] = namespace
        self._credentials = tls and _read_credentials(tls)
        self._server_name = tls and tls.server_name
        self._timeout_s = timeout_s
        self._channel: Any = None

    @cached_property
    def workflows(self) -> WorkflowServiceStub:
        channel: grpc.Channel = self._open()
        return WorkflowServiceStub(channel)

    @cached_property
    def tasks(self) -> TaskServiceStub:
        channel: grpc.Channel = self._open()
        return TaskServiceStub(channel)

    async def close(self) -> None:
        """A later call connects anew."""
        channel, self._channel = self._channel, None
        for stub in ("workflows", "tasks"):
            vars(self).pop(stub, None)
        if channel is not None:
            await self._close(channel)

    async def call(
        self,
        method: "UnaryUnaryMultiCallable[Request, Answer]",
        request: Request,
        *,
        repeatable: bool = True,
        wait_s: float = 0,
    ) -> Answer:
        """`wait_s` is how long the request asks the gateway to hold it.

        A request that is not `repeatable` waits for a connection, since a failure to connect cannot be told from a
        lost answer.
        """
        patience = _Patience(self._timeout_s)
        while True:
            try:
                timeout_s = patience.left_s + wait_s
                answer: Answer = await self._send(
                    method, request, timeout=timeout_s, metadata=self._metadata(), wait_for_ready=not repeatable
                )
                return answer
            except grpc.RpcError as error:
                await self.pause(self._judge(error, patience, repeatable))

    async def stream(
        self, method: "UnaryStreamMultiCallable[Request, Answer]", request: Request, timeout_s: float
    ) -> AsyncGenerator[Answer, None]:
        """Opens a broken stream again, with the request as it is by then.

        Raises TimeoutError after `timeout_s`, which may be infinite.
        """
        deadline, patience = time.monotonic() + timeout_s, _Patience(self._timeout_s)
        while True:
            left_s = deadline - time.monotonic()
            call = method(request, timeout=left_s if math.isfinite(left_s) else None, metadata=self._metadata())
            try:
                async for answer in self._answers(call):
                    patience = _Patience(self._timeout_s)
                    yield answer
                return
            except grpc.RpcError as error:
                if error.code() is StatusCode.DEADLINE_EXCEEDED:
                    raise TimeoutError from None
                await self.pause(self._judge(error, patience, True))
            finally:
                call.cancel()

    async def upload(self, method: Any, requests: Callable[[], Iterator[Any]]) -> Any:
        """Sends a stream, and again from its start if it breaks. It may take as long as it needs."""
        patience = _Patience(self._timeout_s)
        while True:
            try:
                return await self._send(method, requests(), metadata=self._metadata())
            except grpc.RpcError as error:
                await self.pause(self._judge(error, patience, True))

    def _judge(self, error: grpc.RpcError, patience: "_Patience", repeatable: bool) -> float:
        """The seconds to pause before sending the call again. Raises if it is not to be sent again."""
        code, details = error.code(), error.details() or error.code().name
        trailers: Any = error.trailing_metadata() or ()
        nothing_was_done = any(key == "retry-after" for key, _ in trailers)
        if not nothing_was_done and code not in _INTERRUPTIONS and details != _LOST_STATUS:
            raise _REFUSALS.get(code, CauceError)(details) from None
        if self._channel is None:
            raise Unavailable("the client was closed") from None
        if (nothing_was_done or repeatable) and (pause_s := patience.next_pause_s()):
            return pause_s
        raise Unavailable(f"the gateway at {self._address} is unavailable: {details}") from None

    def _open(self) -> Any:
        if self._channel is None:
            options: dict[str, int | str] = {**_CHANNEL_OPTIONS}
            if is_loopback(self._address.rpartition(":")[0].strip("[]")):
                options["grpc.enable_http_proxy"] = 0
            if self._server_name:
                options["grpc.ssl_target_name_override"] = self._server_name
            if self._credentials:
                self._channel = self._grpc.secure_channel(self._address, self._credentials, list(options.items()))
            else:
                self._channel = self._grpc.insecure_channel(self._address, list(options.items()))
        return self._channel

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        headers = dict(self._headers)
        inject(headers)
        return tuple(headers.items())

    # All the ways to wait, which the blocking client and the worker replace.

    async def _send(self, method: Any, request: Any, **options: Any) -> Any:
        return await method(request, **options)

    async def _close(self, channel: Any) -> None:
        await channel.close()

    def _answers(self, call: Any) -> AsyncIterable[Any]:
        answers: AsyncIterable[Any] = call
        return answers

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class _Patience:
    """Jittered, doubling pauses that end `timeout_s` after the first failure."""

    def __init__(self, timeout_s: float) -> None:
        self.left_s = timeout_s
        self._deadline: float | None = None
        self._pause_s = _FIRST_PAUSE_S

    def next_pause_s(self) -> float | None:
        self._deadline = self._deadline or time.monotonic() + self.left_s
        pause_s = self._pause_s * random.uniform(0.5, 1)
        self._pause_s = min(self._pause_s * 2, _LONGEST_PAUSE_S)
        self.left_s = self._deadline - time.monotonic() - pause_s
        return pause_s if self.left_s > _FIRST_PAUSE_S else None


def _read_credentials(tls: Tls) -> grpc.ChannelCredentials:
    if (tls.cert is None) != (tls.key is None):
        raise ValueError("Tls takes cert and key together")
    return grpc.ssl_channel_credentials(
        *(Path(path).read_bytes() if path else None for path in (tls.ca, tls.key, tls.cert))
    )

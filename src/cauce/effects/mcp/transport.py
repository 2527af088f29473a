"""Gives the SDK's requests the address guard, the credential and the limit on size that every effect has."""

from collections.abc import AsyncIterator
from dataclasses import replace

import httpx2

from cauce.effects.http.answer import raise_for_status
from cauce.effects.http.authorization import send_authorized
from cauce.effects.http.call import Call
from cauce.effects.http.client import EventStream
from cauce.effects.http.messages import Answer
from cauce.effects.runner import ConsentLacking
from cauce.workflow.errors import NodeError
from cauce.workflow.module import EffectContext

_THE_SDKS_TO_JUDGE = (400, 404, 405, 406, 415)
"""It finds out with these which version of the protocol a server speaks."""
_NOT_PASSED_ON = ("host", "content-length", "connection", "accept-encoding", "user-agent", "idempotency-key")
_UNDONE = ("content-encoding", "content-length", "transfer-encoding")


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Every request goes to the credential's own address, whatever the SDK or a redirect names."""

    def __init__(self, call: Call, context: EffectContext) -> None:
        self._call = call
        self._context = context
        self.failure: NodeError | ConsentLacking | None = None
        """The first. The SDK would pass on none of what it says."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # Cauce asks for nothing that a server sends of its own accord. A GET that resumes an answer has an id.
        if request.method == "GET" and "last-event-id" not in request.headers:
            return httpx2.Response(405)
        # One effect makes several requests, so they share no idempotency key.
        headers = {name: value for name, value in self._call.headers.items() if name != "idempotency-key"}
        headers |= {name: value for name, value in request.headers.items() if name not in _NOT_PASSED_ON}
        call, stream = (
            replace(self._call, method=request.method, headers=headers, content=await request.aread()),
            EventStream(),
        )
        try:
            answer = await send_authorized(call, self._context, stream.send)
            if answer.status not in _THE_SDKS_TO_JUDGE:
                raise_for_status(answer, self._context.limits)
        except (NodeError, ConsentLacking) as error:
            raise self._noted(error) from None
        plain = [(name, value.encode()) for name, value in answer.headers.items() if name not in _UNDONE]
        return httpx2.Response(
            answer.status, headers=[(name.encode(), value) for name, value in plain], stream=_Body(self, stream, answer)
        )

    def _noted(self, error: NodeError | ConsentLacking) -> httpx2.TransportError:
        self.failure = self.failure or error
        return httpx2.TransportError("see GuardedTransport.failure")


class _Body(httpx2.AsyncByteStream):
    def __init__(self, transport: GuardedTransport, stream: EventStream, answer: Answer) -> None:
        self._transport = transport
        self._stream = stream
        self._answer = answer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream.chunks(self._answer, self._transport._context):
                yield chunk
        except NodeError as error:
            raise self._transport._noted(error) from None

    async def aclose(self) -> None:
        self._stream.close()

"""Open `AppendMany` streams to the current replica. A message on one costs far less than a call of its own."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import grpc

from cauce.journal_client.sharing import NotShared
from cauce.service.rpc.replicas import REPLICA_FAILURES, Replicas
from cauce.v1 import journal_pb2 as pb

if TYPE_CHECKING:
    from cauce.v1.journal_pb2_grpc import JournalServiceAsyncStub

    Stream = grpc.aio.StreamStreamCall[pb.AppendManyRequest, pb.AppendManyResponse]

_MOST_IDLE = 2


class AppendStreams:
    def __init__(self, replicas: "Replicas[JournalServiceAsyncStub]", timeout_s: float) -> None:
        self._replicas = replicas
        self._timeout_s = timeout_s
        self._stub = replicas.current
        self._idle: list[Stream] = []

    async def send(self, appends: Sequence[pb.AppendRequest]) -> Sequence[bool]:
        """Whether each is known to be committed. Why not, and another replica, are left to a call of its own."""
        if (stub := self._replicas.current) is not self._stub:
            self.close()
            self._stub = stub
        stream = self._idle.pop() if self._idle else stub.AppendMany()
        reusable = False
        try:
            async with asyncio.timeout(self._timeout_s):
                with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
                    await stream.write(pb.AppendManyRequest(appends=appends))
                    if isinstance(response := await stream.read(), pb.AppendManyResponse):
                        reusable = stub is self._stub and len(self._idle) < _MOST_IDLE
                        return response.committed
                code = await stream.code()
        except TimeoutError:
            code = grpc.StatusCode.DEADLINE_EXCEEDED
        finally:
            self._idle.append(stream) if reusable else stream.cancel()
        if code is grpc.StatusCode.UNIMPLEMENTED:
            raise NotShared
        if code in REPLICA_FAILURES:
            self._replicas.failed(stub)
        return [False] * len(appends)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().cancel()

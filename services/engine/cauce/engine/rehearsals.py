"""Hands each rehearsal to a process of its own, so that no partition waits for it."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

import grpc
import msgspec

from cauce.engine.settings import Settings
from cauce.rehearsal_client.frames import Links, frame
from cauce.v1.rehearsal_pb2 import PlayRequest, PlayResponse
from cauce.v1.rehearsal_pb2_grpc import RehearsalServiceServicer

_PROCESSES = 2


class RehearsalService(RehearsalServiceServicer):
    def __init__(self, settings: Settings) -> None:
        keys = settings.credential_keys.get_secret_value() if settings.credential_keys else ""
        self._links = msgspec.msgpack.encode(Links(settings.public_url, keys))
        self._slots = asyncio.Semaphore(_PROCESSES)

    async def Play(
        self,
        request_iterator: AsyncIterator[PlayRequest],
        context: "grpc.aio.ServicerContext[PlayRequest, PlayResponse]",
    ) -> PlayResponse:
        answer = b""
        async with self._slots, _worker() as (reader, writer):
            with suppress(ConnectionError):
                writer.write(frame(self._links))
                async for request in request_iterator:
                    writer.write(frame(request.parts))
                    await writer.drain()
                writer.write_eof()
                answer = await reader.read()
        if not answer:
            await context.abort(grpc.StatusCode.INTERNAL, "its process ended early; the engine's log has the cause")
        return PlayResponse(answer=answer)


@asynccontextmanager
async def _worker() -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    ours, theirs = socket.socketpair()
    with theirs:
        # Popen uses vfork and exec. uvloop's subprocesses use fork, which is not safe once gRPC has started.
        command = [sys.executable, "-P", "-m", "cauce.rehearsal.worker"]
        process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=theirs.fileno())
    try:
        reader, writer = await asyncio.open_connection(sock=ours)
        with closing(writer):
            yield reader, writer
    finally:
        process.kill()
        await asyncio.to_thread(process.wait)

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
from cauce.rehearsal_client.frames import Errand, Links, RunErrand, frame, next_frame
from cauce.v1.rehearsal_pb2 import PlayRequest, PlayResponse
from cauce.v1.rehearsal_pb2_grpc import RehearsalServiceServicer

_PROCESSES = 2


class RehearsalService(RehearsalServiceServicer):
    def __init__(self, settings: Settings, run_errand: RunErrand) -> None:
        self._run_errand = run_errand
        keys = settings.credential_keys or ""
        self._links = msgspec.msgpack.encode(Links(settings.public_url, keys))
        self._slots = asyncio.Semaphore(_PROCESSES)

    async def Play(
        self,
        request_iterator: AsyncIterator[PlayRequest],
        context: "grpc.aio.ServicerContext[PlayRequest, PlayResponse]",
    ) -> PlayResponse:
        answer = b""
        async with self._slots, _worker(self._run_errand) as (reader, writer):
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
async def _worker(run_errand: RunErrand) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    (ours, theirs), (errands, their_errands) = socket.socketpair(), socket.socketpair()
    with theirs, their_errands:
        # Popen uses vfork and exec. uvloop's subprocesses use fork, which is not safe once gRPC has started.
        command = [sys.executable, "-P", "-m", "cauce.rehearsal.worker", str(line := their_errands.fileno())]
        process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=theirs.fileno(), pass_fds=[line])
    serving = asyncio.create_task(_serve_errands(errands, run_errand))
    try:
        reader, writer = await asyncio.open_connection(sock=ours)
        with closing(writer):
            yield reader, writer
    finally:
        serving.cancel()
        process.kill()
        await asyncio.to_thread(process.wait)


async def _serve_errands(line: socket.socket, run_errand: RunErrand) -> None:
    reader, writer = await asyncio.open_connection(sock=line)
    with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            done = await run_errand(msgspec.msgpack.decode(await next_frame(reader), type=Errand))
            writer.write(frame(msgspec.msgpack.encode(done)))

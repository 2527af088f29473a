"""Runs conversions in worker processes, and reads and writes the store for them."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any, Self

import msgspec
import psutil

from cauce.effects.conversions.worker import LENGTH_BYTES, OUT_OF_MEMORY, frame
from cauce.effects.process_pool import ProcessPool
from cauce.file_store.files import Files
from cauce.file_store.writer import PIECE_BYTES, Writer
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import MIB, Limits
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, dumps

_MAX_WORKERS = 2
_KEPT_BYTES = 128 * MIB
"""A worker that has grown past this is not used again."""


async def convert_in_worker(type: str, request: Json, context: EffectContext) -> Json:
    pool = await context.shared(_pool)
    async with pool.worker(context) as worker:
        outcome = await worker.ask(frame(type, dumps(request)), context)
    match outcome:
        case ["done", output]:
            await context.reserve(len(output))
            return msgspec.Raw(output)
        case [_, error_type, message]:
            raise NodeError(error_type, message, refused=True)


class _Errands:
    """What one conversion asks of the store. The worker's `Link` tells what each method does."""

    def __init__(self, files: Files, cleanup: AsyncExitStack) -> None:
        self._files, self._cleanup = files, cleanup
        self._writer: Writer
        self._reading: AsyncGenerator[bytes, None] | None = None
        self._next_wanted: tuple[object, ...] = ()
        """The request that would go on where the last one ended. Its answer is being fetched already."""
        cleanup.push_async_callback(self._stop_reading)

    async def describe(self, id: str) -> object:
        return await self._files.describe(id)

    async def read(self, id: str, first_byte: int) -> bytes:
        content = await self._take((id, first_byte), lambda: self._files.read(id, first_byte))
        self._next_wanted = id, first_byte + len(content)
        return content

    async def lines(self, id: str, start: int, end: int) -> bytes:
        content = await self._take((id, start, end), lambda: self._files.lines(id, start, end))
        self._next_wanted = id, start + content.count(b"\n"), end
        return content

    async def begin(self, is_dataset: bool) -> None:
        writer = self._files.new_dataset() if is_dataset else self._files.new_file()
        self._writer = await self._cleanup.enter_async_context(writer)

    async def write(self, content: bytes) -> None:
        await self._writer.write(content)

    async def seal(self, filename: str, content_type: str) -> object:
        description = await self._writer.seal(filename, content_type)
        self._files.on_progress()
        return self._writer.id, description

    async def _take(self, wanted: tuple[object, ...], start: Callable[[], AsyncGenerator[bytes, None]]) -> bytes:
        if self._reading is None or wanted != self._next_wanted:
            await self._stop_reading()
            self._reading = start()
        return await anext(self._reading)

    async def _stop_reading(self) -> None:
        if self._reading is not None:
            await self._reading.aclose()


class _Worker:
    def __init__(
        self, process: subprocess.Popen[bytes], reader: asyncio.StreamReader, writer: asyncio.StreamWriter, folder: str
    ) -> None:
        self._process, self._reader, self._writer, self._folder = process, reader, writer, folder

    @classmethod
    async def start(cls, limits: Limits) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_connection(sock=ours, limit=PIECE_BYTES)
            folder = tempfile.mkdtemp(prefix="cauce-conversions-")
            # Popen uses vfork and exec. uvloop's subprocesses use fork, which is not safe once gRPC has started.
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-X",
                    "utf8",
                    "-m",
                    "cauce.effects.conversions.worker",
                    dumps(limits).decode(),
                ],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "TZ": "UTC", "TMPDIR": folder},
                start_new_session=True,
            )
        return cls(process, reader, writer, folder)

    @property
    def is_fit(self) -> bool:
        with suppress(psutil.Error):
            return self._process.poll() is None and psutil.Process(self._process.pid).memory_info().rss <= _KEPT_BYTES
        return False

    async def ask(self, request: bytes, context: EffectContext) -> list[Any]:
        self._writer.write(request)
        async with AsyncExitStack() as cleanup:
            errands = _Errands(context.files, cleanup)
            while (message := await self._receive(context.limits))[0] not in ("done", "failed"):
                if (answer := await getattr(errands, message[0])(*message[1:])) is not None:
                    self._writer.write(frame(answer))
        return message

    def stop(self) -> None:
        self._writer.transport.abort()
        self._process.kill()
        asyncio.get_running_loop().run_in_executor(None, self._bury)

    def _bury(self) -> None:
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    async def _receive(self, limits: Limits) -> list[Any]:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            length = int.from_bytes(await self._reader.readexactly(LENGTH_BYTES))
            message: list[Any] = msgspec.msgpack.decode(await self._reader.readexactly(length))
            return message
        # Libraries in Rust and C++ abort when they get no memory.
        if (status := await asyncio.to_thread(self._process.wait)) in (OUT_OF_MEMORY, -signal.SIGABRT):
            limit = limits.describe("max_conversion_memory_bytes")
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the conversion needs more bytes of memory than {limit}")
        raise NodeError(ErrorType.FILE_ERROR, f"the conversion's process ended with status {status}", retryable=True)


def _pool() -> ProcessPool[_Worker]:
    return ProcessPool(_Worker.start, _MAX_WORKERS)

"""Writes one file or dataset as a stream, in bounded memory."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from cauce.file_store.api import Description, FileError, FileStore, FileTooLarge, Piece
from cauce.file_store.packing import pack

PIECE_BYTES = 1024 * 1024
TRANSFER_BYTES = 4 * PIECE_BYTES
"""About the memory that writing or reading one file takes."""
DATASET_TYPE = "application/jsonl"

_PIECES_IN_FLIGHT = 2
_DROP_TIMEOUT_S = 2
_MAX_LABEL_CHARS = 1_000


class Writer:
    """An async context manager. What has not been sealed on leaving is dropped."""

    def __init__(
        self, store: FileStore, owner: str, max_bytes: int, on_progress: Callable[[], None], *, is_dataset: bool
    ) -> None:
        self.id = ""
        self.size = 0
        self.rows = 0
        """Of a dataset; all of them once it is sealed."""
        self._store, self._owner, self._max_bytes, self._on_progress = store, owner, max_bytes, on_progress
        self._is_dataset = is_dataset
        self._buffer = bytearray()
        self._in_flight: deque[asyncio.Task[None]] = deque()
        self._sealed = False

    async def __aenter__(self) -> Self:
        self.id = await self._store.begin(self._owner)
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._sealed:
            return
        for task in self._in_flight:
            task.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)
        # Only to free the space sooner: an orphan is collected anyway.
        with suppress(FileError, TimeoutError):
            async with asyncio.timeout(_DROP_TIMEOUT_S):
                await self._store.drop([self.id])

    async def write(self, content: bytes) -> None:
        """A dataset takes whole lines of JSON, each with its line feed."""
        if self.size + len(content) > self._max_bytes:
            raise FileTooLarge
        self.size += len(content)
        self._buffer += content
        while len(self._buffer) >= PIECE_BYTES:
            await self._send(self._buffer.index(b"\n", PIECE_BYTES - 1) + 1 if self._is_dataset else PIECE_BYTES)

    async def seal(self, filename: str = "rows.jsonl", content_type: str = DATASET_TYPE) -> Description:
        """Returns once the file is durable."""
        if self._buffer:
            await self._send(len(self._buffer))
        while self._in_flight:
            await self._finish_oldest()
        rows = self.rows if self._is_dataset else None
        description = Description(_label(filename), _label(content_type), self.size, rows)
        await self._store.seal(self.id, description)
        self._sealed = True
        return description

    async def _send(self, length: int) -> None:
        if len(self._in_flight) == _PIECES_IN_FLIGHT:
            await self._finish_oldest()
        first_byte, content = self.size - len(self._buffer), bytes(memoryview(self._buffer)[:length])
        del self._buffer[:length]
        rows = content.count(b"\n") if self._is_dataset else 0
        self._in_flight.append(asyncio.create_task(self._put(first_byte, self.rows, rows, content)))
        self.rows += rows

    async def _put(self, first_byte: int, first_row: int, rows: int, content: bytes) -> None:
        await self._store.put(self.id, Piece(first_byte, len(content), first_row, rows, await pack(content)))

    async def _finish_oldest(self) -> None:
        await self._in_flight.popleft()
        self._on_progress()


def _label(text: str) -> str:
    """A name or a type, which will be put in headers."""
    return "".join(" " if letter < " " or letter == "\x7f" else letter for letter in text[:_MAX_LABEL_CHARS])

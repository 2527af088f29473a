"""One owner's files and datasets, as streams."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import NamedTuple

from cauce.file_store.api import Description, FileMissing, FileStore
from cauce.file_store.ids import is_id
from cauce.file_store.packing import unpack
from cauce.file_store.writer import PIECE_BYTES, Writer

_RECENT_PIECES = 8


class _Opened(NamedTuple):
    first: int
    """Its first byte or row, whichever was asked for."""
    end: int
    content: bytes


class RecentPieces:
    """A loop's batches are read one by one, and several may lie in one piece."""

    def __init__(self) -> None:
        self._pieces: deque[tuple[str, str, _Opened]] = deque(maxlen=_RECENT_PIECES)

    def find(self, id: str, owner: str, row: int) -> _Opened | None:
        kept = (piece for *key, piece in self._pieces if key == [id, owner])
        return next((piece for piece in kept if piece.first <= row < piece.end), None)

    def add(self, id: str, owner: str, piece: _Opened) -> None:
        if len(piece.content) <= 2 * PIECE_BYTES:
            self._pieces.append((id, owner, piece))


@dataclass(frozen=True)
class Files:
    """Every method may raise a `FileError`. Another owner's file is missing."""

    store: FileStore
    owner: str
    max_bytes: int
    on_progress: Callable[[], None] = lambda: None
    """Called for each piece that has been read or written."""
    recent: RecentPieces = field(default_factory=RecentPieces)

    def new_file(self) -> Writer:
        return Writer(self.store, self.owner, self.max_bytes, self.on_progress, is_dataset=False)

    def new_dataset(self) -> Writer:
        return Writer(self.store, self.owner, self.max_bytes, self.on_progress, is_dataset=True)

    async def describe(self, id: str) -> Description:
        if not is_id(id):
            raise FileMissing(repr(id[:100]))
        return await self.store.describe(id, self.owner)

    async def read(self, id: str, start: int = 0, end: int | None = None) -> AsyncGenerator[bytes, None]:
        """The bytes from `start` up to `end`, which lies inside the file."""
        end = (await self.describe(id)).size if end is None else end
        async with aclosing(self._pieces(id, start, end, by_row=False)) as pieces:
            async for piece in pieces:
                yield piece.content[max(start - piece.first, 0) : end - piece.first]

    async def lines(self, id: str, start: int, end: int) -> AsyncGenerator[bytes, None]:
        """A dataset's rows from `start` up to `end`, many whole lines at a time."""
        async with aclosing(self._pieces(id, start, end, by_row=True)) as pieces:
            async for first, after, content in pieces:
                if start > first:
                    content = content.split(b"\n", start - first)[-1]
                if end < after:
                    content = content.rsplit(b"\n", after - end + 1)[0] + b"\n"
                yield content

    async def _pieces(self, id: str, start: int, end: int, *, by_row: bool) -> AsyncGenerator[_Opened, None]:
        """The next is fetched while the caller works on one."""
        coming = asyncio.create_task(self._open(id, start, by_row)) if start < end else None
        try:
            while coming is not None:
                piece = await coming
                coming = asyncio.create_task(self._open(id, piece.end, by_row)) if piece.end < end else None
                self.on_progress()
                yield piece
        finally:
            if coming is not None and not coming.cancel() and not coming.cancelled():
                coming.exception()  # Nobody needs it now, and asyncio would log it as a bug.

    async def _open(self, id: str, position: int, by_row: bool) -> _Opened:
        if by_row and (found := self.recent.find(id, self.owner, position)):
            return found
        piece = await self.store.get(id, self.owner, position, by_row)
        content = await unpack(piece.packed, piece.size)
        if not by_row:
            return _Opened(piece.first_byte, piece.first_byte + piece.size, content)
        self.recent.add(id, self.owner, opened := _Opened(piece.first_row, piece.first_row + piece.rows, content))
        return opened

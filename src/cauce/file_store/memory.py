"""A store for one process: for `cauce run`, `cauce test` and the tests."""

from bisect import bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter

from cauce.file_store.api import Description, FileMissing, Piece
from cauce.file_store.ids import new_id


@dataclass
class _File:
    owner: str
    pieces: list[Piece] = field(default_factory=list)
    description: Description | None = None


class MemoryFileStore:
    """Its ids count up from 1, so that a test goes the same way each time."""

    def __init__(self) -> None:
        self.files: dict[str, _File] = {}
        self._numbers = count(1)

    async def begin(self, owner: str) -> str:
        self.files[id := new_id(next(self._numbers))] = _File(owner)
        return id

    async def put(self, id: str, piece: Piece) -> None:
        insort(self.files[id].pieces, piece)

    async def seal(self, id: str, description: Description) -> None:
        self.files[id].description = description

    async def describe(self, id: str, owner: str) -> Description:
        file = self.files.get(id)
        if file is None or file.owner != owner or file.description is None:
            raise FileMissing(id)
        return file.description

    async def get(self, id: str, owner: str, position: int, by_row: bool) -> Piece:
        description = await self.describe(id, owner)
        if not 0 <= position < ((description.rows or 0) if by_row else description.size):
            raise FileMissing(id)
        pieces = self.files[id].pieces
        return pieces[bisect_right(pieces, position, key=attrgetter("first_row" if by_row else "first_byte")) - 1]

    async def drop(self, ids: Sequence[str]) -> None:
        for id in ids:
            self.files.pop(id, None)

"""What a store of files does. `protos/cauce/v1/file.proto` describes each call."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

FILES_LEVEL = 2
"""The format level from which files are stored."""


class FileError(Exception):
    pass


class FileMissing(FileError):
    def __init__(self, id: str) -> None:
        super().__init__(f"there is no file {id}: it was never stored, or nothing named it and it was collected")


class FileTooLarge(FileError):
    pass


class FilesUnavailable(FileError):
    """Trying again later may help."""


class FilesNotEnabled(FileError):
    """The cluster's format level is too low: its older services would lose track of a stored file."""


class Description(NamedTuple):
    filename: str
    content_type: str
    size: int
    rows: int | None
    """None unless it is a dataset."""


class Piece(NamedTuple):
    first_byte: int
    size: int
    first_row: int
    rows: int
    packed: bytes


class FileStore(Protocol):
    """Every method may raise `FilesUnavailable`, and those for one file `FileMissing`."""

    async def begin(self, owner: str) -> str: ...

    async def put(self, id: str, piece: Piece) -> None: ...

    async def seal(self, id: str, description: Description) -> None: ...

    async def describe(self, id: str, owner: str) -> Description: ...

    async def get(self, id: str, owner: str, position: int, by_row: bool) -> Piece: ...

    async def drop(self, ids: Sequence[str]) -> None: ...

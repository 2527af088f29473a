"""Where a conversion gets its input and puts its output, without knowing whether either is in the store."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple, Protocol, cast

import msgspec

from cauce.effects.files import File, StoredFile, is_file, is_stored, labels_of, parse_content_type
from cauce.effects.text import open_text
from cauce.file_store.api import Description
from cauce.file_store.ids import names_a_file
from cauce.file_store.writer import DATASET_TYPE, PIECE_BYTES
from cauce.workflow.datasets import Dataset
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import MIB, Limits
from cauce.workflow.values import Json, check_size
from cauce.workflow.wording import show

INLINE_BYTES = MIB
"""The files that a node makes travel whole up to this, in all."""

_WRITE_BYTES = 256 * 1024
_ENCODER = msgspec.json.Encoder()
_decode_lines = msgspec.json.Decoder().decode_lines


class NeedsStore(Exception):
    """The conversion cannot be done on the spot."""


class Link(Protocol):
    """The store, as a worker reaches it. One file is written at a time."""

    def describe(self, id: str) -> Description: ...

    def read(self, id: str, first_byte: int) -> bytes: ...

    def lines(self, id: str, start: int, end: int) -> bytes:
        """Some of these rows, from the first on."""

    def begin(self, is_dataset: bool) -> None: ...

    def write(self, content: bytes) -> None: ...

    def seal(self, filename: str, content_type: str) -> tuple[str, Description]: ...


class Source(NamedTuple):
    filename: str
    charset: str | None
    """The one that its type declares."""
    stream: io.BufferedReader
    is_text: bool = False
    """It was given as text, and these are its bytes in UTF-8, whatever the text says of itself."""

    def text(self, encoding: str | None = None) -> io.TextIOWrapper:
        return open_text(self.stream, "utf-8" if self.is_text else encoding or self.charset)


class Output(io.RawIOBase):
    """A file that is being written. It moves to the store once it outgrows `room_bytes`."""

    value: Json = None
    """Once it is finished."""

    def __init__(self, link: Callable[[], Link], room_bytes: int, check: Callable[[int], None]) -> None:
        self._link, self._room_bytes, self._check = link, room_bytes, check
        self._buffer = bytearray()
        self._size = 0
        self._stored: Link | None = None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, content: Any) -> int:
        self._buffer += content
        self._size += len(content)
        if self._size <= self._room_bytes:
            self._check(self._size)
        elif len(self._buffer) >= _WRITE_BYTES:
            self._send()
        return len(content)

    def finish(self, filename: str, content_type: str) -> None:
        if self._size <= self._room_bytes:
            self.value = File(filename, content_type, bytes(self._buffer)).to_json()
        else:
            self.value = StoredFile.of(*self._send().seal(filename, content_type)).to_json()

    @property
    def stream(self) -> BinaryIO:
        return cast(BinaryIO, self)

    def _send(self) -> Link:
        if self._stored is None:
            self._stored = self._link()
            self._stored.begin(False)
        self._stored.write(bytes(self._buffer))
        self._buffer.clear()
        return self._stored


class Workspace:
    def __init__(self, limits: Limits, link: Link | None = None, *, streams: bool = False) -> None:
        self.limits = limits
        self.streams = streams
        self.inline_bytes = min(INLINE_BYTES, limits.max_payload_bytes // 2)
        self._link = link
        self._has_read_store = False

    def check(self, size_bytes: int) -> None:
        """Gets the size so far of an output that is held in memory."""
        check_size(size_bytes, self.limits)

    def source(self, value: Json) -> Source:
        """Text, or a file of either form."""
        if isinstance(value, str) or value == {}:  # The latter is what an empty download or webhook gives.
            return Source("the text", "utf-8", _buffered(io.BytesIO((value or "").encode())), is_text=True)
        if not is_file(value):
            raise ValueError(f"expected text or a file, found {show(value)}; point `input` at it, as in {{{{body}}}}")
        filename, content_type = labels_of(value, "input")
        if is_stored(value):
            self._has_read_store = True
            stream = _buffered(_StoredBytes(self._store(), value["id"]))
        else:
            stream = _buffered(io.BytesIO(File.from_json(value, "input").content))
        return Source(filename, parse_content_type(content_type)[1], stream)

    def rows(self, value: Json) -> Iterable[Json]:
        """A list or a dataset, which can be gone through more than once. A lone object is one row."""
        if dataset := Dataset.of(value):
            self._has_read_store = True
            return _StoredRows(self._store(), dataset)
        if not isinstance(value, list | dict):
            raise ValueError(f"expected a list or a dataset, found {show(value)}")
        return [value] if isinstance(value, dict) else value

    def expect(self, value: Json) -> None:
        """For input that is read only after its output has been begun."""
        self._has_read_store |= names_a_file(_ENCODER.encode(value))

    def list_of(self, rows: Iterable[Json]) -> Json:
        """A dataset if the node streams."""
        if self.streams:
            return self._dataset_of(rows)
        found, size_bytes = [], 0
        try:
            for row in rows:
                found.append(row)
                self.check(size_bytes := size_bytes + len(_ENCODER.encode(row)) + 1)
        except NodeError as error:
            error.message += ": set `stream` to keep the rows as a dataset" if size_bytes else ""
            raise
        return found

    @contextmanager
    def file(self, filename: str, content_type: str) -> Iterator[Output]:
        """What is made of something stored is stored too, so that its shape does not depend on its size."""
        room_bytes = -1 if self.streams or self._has_read_store else self.inline_bytes
        yield (output := Output(self._store, room_bytes, self.check))
        output.finish(filename, content_type)
        if "base64" in output.value:
            self.inline_bytes -= output.tell()

    def _dataset_of(self, rows: Iterable[Json]) -> Json:
        link, lines, most_bytes, encode = self._store(), bytearray(), self.limits.max_payload_bytes, _ENCODER.encode
        link.begin(True)
        for row in rows:
            lines += (line := encode(row))
            lines += b"\n"
            if len(line) > most_bytes:
                raise NodeError(ErrorType.LIMIT_EXCEEDED, f"a row exceeds {self.limits.describe('max_payload_bytes')}")
            if len(lines) >= _WRITE_BYTES:
                link.write(bytes(lines))
                lines.clear()
        link.write(bytes(lines))
        id, description = link.seal("rows.jsonl", DATASET_TYPE)
        return Dataset(id, description.rows or 0).to_json()

    def _store(self) -> Link:
        if self._link is None:
            raise NeedsStore
        return self._link


def converted(convert: Callable[[Json, Workspace], Json], request: Json, workspace: Workspace) -> Json:
    try:
        return convert(request, workspace)
    except ValueError as error:
        message = f"cannot {request.get('action', 'read')} the input: {error}"
        raise NodeError(ErrorType.FILE_ERROR, message, refused=True) from None


def _buffered(raw: Any) -> io.BufferedReader:
    return io.BufferedReader(raw, 64 * 1024)


class _StoredBytes(io.RawIOBase):
    def __init__(self, link: Link, id: str) -> None:
        self._link, self._id, self._size = link, id, link.describe(id).size
        self._position = self._first_byte = 0
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError("it is shorter than its format needs")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._first_byte < len(self._piece):
            # A file's pieces begin at multiples of their size, so a step back mostly stays in the one at hand.
            follows = self._position == self._first_byte + len(self._piece)
            self._first_byte = self._position if follows else self._position - self._position % PIECE_BYTES
            self._piece = memoryview(self._link.read(self._id, self._first_byte))
            while self._position - self._first_byte >= len(self._piece):
                self._first_byte += len(self._piece)
                self._piece = memoryview(self._link.read(self._id, self._first_byte))
        part = self._piece[self._position - self._first_byte :][: len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)


class _StoredRows:
    def __init__(self, link: Link, dataset: Dataset) -> None:
        self._link, self._dataset = link, dataset

    def __iter__(self) -> Iterator[Json]:
        dataset, start = self._dataset, self._dataset.start
        while start < dataset.end:
            rows = _decode_lines(self._link.lines(dataset.id, start, dataset.end))
            start += len(rows)
            yield from rows

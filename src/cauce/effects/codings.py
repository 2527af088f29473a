"""Undoes HTTP's content codings, a little at a time and within a limit: a small body can unpack to gigabytes."""

import asyncio
import sys
import zlib
from collections.abc import AsyncIterable, AsyncIterator, Callable, Generator, Iterable, Iterator
from typing import Any

from cauce.effects.text import is_charset
from cauce.workflow.wording import show

_MAX_CODINGS = 5
_MAX_PARTS = 100
_BYTES_PER_FURTHER_PART = 16 * 1024
_STEP_BYTES = 256 * 1024
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
# Servers also put these in the header, and charsets too, and none means that the bytes are packed.
_PLAIN = ("", "identity", "none", "binary", "8bit", "chunked", "aws-chunked")


class UnknownCoding(ValueError):
    pass


class TooLarge(Exception):
    pass


def unpack(body: bytes, codings: str, max_bytes: int) -> bytes:
    """`codings` is a Content-Encoding. Raises TooLarge, and ValueError for what cannot be unpacked."""
    if not body:
        return body
    layers = _layers(codings, max_bytes)
    whole = b"".join(_through(layers, body))
    _check_ended(layers)
    return whole


async def unpacked(chunks: AsyncIterable[bytes], codings: str, max_bytes: int) -> AsyncIterator[bytes]:
    """As `unpack`, for a body that is not held whole."""
    layers = None
    async for chunk in chunks:
        if chunk:
            layers = _layers(codings, max_bytes) if layers is None else layers
            for content in _through(layers, chunk):
                yield content
                if layers:
                    await asyncio.sleep(0)
    _check_ended(layers or [])


class _Layer:
    """One coding. Streams may be joined end to end, and a decompressor stops after the first."""

    def __init__(self, name: str, max_bytes: int) -> None:
        self.name = name
        self.ended = True
        self._max_bytes = max_bytes
        self._size_bytes = self._parts = 0
        self._start = b""
        self._steps: _Steps | None = None

    def feed(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for packed in chunks:
            while packed := self._next_part(packed) if self._steps is None else packed:
                assert self._steps is not None
                packed = yield from self._counted(self._steps, packed)

    def _next_part(self, packed: bytes) -> bytes:
        packed = self._start + (packed.lstrip(b"\0\r\n") if self._parts and not self._start else packed)
        self.ended = not packed
        if len(packed) < 2 and self.name == "deflate":  # Its first two bytes tell its format.
            self._start = packed
            return b""
        if packed:
            self._start, self._parts, self._steps = b"", self._parts + 1, _UNPACKERS[self.name](packed)
        if self._parts > _MAX_PARTS + self._size_bytes // _BYTES_PER_FURTHER_PART:
            raise ValueError(f"it is not valid {self.name}: it has more than {_MAX_PARTS} parts")
        return packed

    def _counted(self, steps: "_Steps", packed: bytes) -> Generator[bytes, None, bytes]:
        """Returns what follows the end of the part."""
        try:
            for content in steps.feed(packed):
                self._size_bytes += len(content)
                if self._size_bytes > self._max_bytes:
                    raise TooLarge
                yield content
        except steps.failure as error:
            raise ValueError(f"it is not valid {self.name}: {error}") from None
        if (rest := steps.rest) is None:
            return b""
        self._steps, self.ended = None, True
        return rest


class _Steps:
    failure: type[Exception]
    rest: bytes | None = None
    """What followed its end, once that has come."""

    def feed(self, packed: bytes) -> Iterator[bytes]:
        raise NotImplementedError


class _Zlib(_Steps):
    failure = zlib.error

    def __init__(self, window: int) -> None:
        self._decompressor = zlib.decompressobj(window)

    def feed(self, packed: bytes) -> Iterator[bytes]:
        decompressor = self._decompressor
        while not decompressor.eof and (content := decompressor.decompress(packed, _STEP_BYTES)):
            yield content
            packed = decompressor.unconsumed_tail
        self.rest = decompressor.unused_data if decompressor.eof else None


class _Zstd(_Steps):
    def __init__(self) -> None:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        self._decompressor, self.failure = zstd.ZstdDecompressor(), zstd.ZstdError

    def feed(self, packed: bytes) -> Iterator[bytes]:
        decompressor = self._decompressor
        yield decompressor.decompress(packed, _STEP_BYTES)
        while not decompressor.eof and not decompressor.needs_input:
            yield decompressor.decompress(b"", _STEP_BYTES)
        self.rest = decompressor.unused_data if decompressor.eof else None


class _Brotli(_Steps):
    def __init__(self) -> None:
        import brotli

        self._decompressor: Any = brotli.Decompressor()
        self.failure = brotli.error

    def feed(self, packed: bytes) -> Iterator[bytes]:
        decompressor = self._decompressor
        while content := decompressor.process(packed, output_buffer_limit=_STEP_BYTES):
            yield content
            packed = b""
            if decompressor.is_finished():
                break
        self.rest = b"" if decompressor.is_finished() else None


def _deflate(start: bytes) -> _Steps:
    """The name stands for zlib's format, but IIS and others send the bare stream."""
    has_header = start.startswith(b"\x1f\x8b") or (start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0)
    return _Zlib(_GZIP_OR_ZLIB if has_header else -zlib.MAX_WBITS)


_UNPACKERS: dict[str, Callable[[bytes], _Steps]] = {
    "gzip": lambda _: _Zlib(_GZIP_OR_ZLIB),
    "x-gzip": lambda _: _Zlib(_GZIP_OR_ZLIB),
    "deflate": _deflate,
    "br": lambda _: _Brotli(),
    "zstd": lambda _: _Zstd(),
}


def _layers(codings: str, max_bytes: int) -> list[_Layer]:
    """The outermost first."""
    names = [name for name in map(str.strip, codings.lower().split(",")) if name not in _PLAIN and not is_charset(name)]
    if len(names) > _MAX_CODINGS:
        raise UnknownCoding(f"it has more than {_MAX_CODINGS} content codings")
    for name in names:
        if name not in _UNPACKERS:
            raise UnknownCoding(f"its content coding {show(name)} is not one of {', '.join(_UNPACKERS)}")
    return [_Layer(name, max_bytes) for name in reversed(names)]


def _through(layers: list[_Layer], chunk: bytes) -> Iterable[bytes]:
    chunks: Iterable[bytes] = (chunk,)
    for layer in layers:
        chunks = layer.feed(chunks)
    return chunks


def _check_ended(layers: list[_Layer]) -> None:
    for layer in layers:
        if not layer.ended:
            raise ValueError(f"it is not valid {layer.name}: it is cut short")

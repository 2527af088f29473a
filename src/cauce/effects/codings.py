"""Undoes HTTP's content codings, within a limit: a small body can unpack to gigabytes."""

import sys
import zlib
from collections.abc import Callable
from typing import Any

from cauce.effects.text import is_charset
from cauce.workflow.wording import show

_MAX_CODINGS = 5
_MAX_PARTS = 100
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
    names = [name for name in map(str.strip, codings.lower().split(",")) if name not in _PLAIN and not is_charset(name)]
    if len(names) > _MAX_CODINGS:
        raise UnknownCoding(f"it has more than {_MAX_CODINGS} content codings")
    for name in reversed(names):
        if name not in _UNPACKERS:
            raise UnknownCoding(f"its content coding {show(name)} is not one of {', '.join(_UNPACKERS)}")
        try:
            body = _UNPACKERS[name](body, max_bytes)
        except ValueError as error:
            raise ValueError(f"it is not valid {name}: {error}") from None
    return body


def _gzip(packed: bytes, max_bytes: int) -> bytes:
    return _in_parts(packed, max_bytes, lambda: zlib.decompressobj(_GZIP_OR_ZLIB), zlib.error)


def _deflate(packed: bytes, max_bytes: int) -> bytes:
    """The name stands for zlib's format, but IIS and others send the bare stream."""
    try:
        return _gzip(packed, max_bytes)
    except ValueError:
        return _in_parts(packed, max_bytes, lambda: zlib.decompressobj(-zlib.MAX_WBITS), zlib.error)


def _zstd(packed: bytes, max_bytes: int) -> bytes:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _in_parts(packed, max_bytes, zstd.ZstdDecompressor, zstd.ZstdError)


def _brotli(packed: bytes, max_bytes: int) -> bytes:
    import brotli

    decompressor = brotli.Decompressor()
    try:
        body: bytes = decompressor.process(packed, output_buffer_limit=max_bytes + 1)
    except brotli.error as error:
        raise ValueError(error) from None
    _check_whole(len(body), max_bytes, decompressor.is_finished())
    return body


def _in_parts(packed: bytes, max_bytes: int, begin: Callable[[], Any], failure: type[Exception]) -> bytes:
    """Streams may be joined end to end, and a decompressor stops after the first."""
    body = bytearray()
    for _ in range(_MAX_PARTS):
        decompressor = begin()
        try:
            body += decompressor.decompress(packed, max_bytes + 1 - len(body))
        except failure as error:
            raise ValueError(error) from None
        _check_whole(len(body), max_bytes, decompressor.eof)
        if not (packed := decompressor.unused_data.lstrip(b"\0\r\n")):
            return bytes(body)
    raise ValueError(f"it has more than {_MAX_PARTS} parts")


def _check_whole(size_bytes: int, max_bytes: int, ended: bool) -> None:
    if size_bytes > max_bytes:
        raise TooLarge
    if not ended:
        raise ValueError("it is cut short")


_UNPACKERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}

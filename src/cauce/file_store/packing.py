"""Pieces are packed by whoever writes them, so that the journal and its database move as little as they can."""

import asyncio
import sys
from typing import Any

from cauce.file_store.api import FileError

_LEVEL = 1
_SMALL_BYTES = 64 * 1024


async def pack(content: bytes) -> bytes:
    zstd = _library()
    options = {zstd.CompressionParameter.compression_level: _LEVEL, zstd.CompressionParameter.checksum_flag: 1}
    small = len(content) <= _SMALL_BYTES
    packed: bytes = (
        zstd.compress(content, None, options)
        if small
        else await asyncio.to_thread(zstd.compress, content, None, options)
    )
    return packed


async def unpack(packed: bytes, size: int) -> bytes:
    zstd = _library()
    try:
        small = size <= _SMALL_BYTES
        content: bytes = zstd.decompress(packed) if small else await asyncio.to_thread(zstd.decompress, packed)
    except zstd.ZstdError as error:
        raise FileError(f"a stored file is damaged: {error}") from None
    return content


def _library() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd

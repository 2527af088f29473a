"""Takes files from callers into the store."""

from collections.abc import AsyncIterable

from cauce.effects.files import BINARY, StoredFile
from cauce.file_store.api import FileTooLarge
from cauce.file_store.files import Files
from cauce.gateway.problems import Problem


async def store_upload(files: Files, chunks: AsyncIterable[bytes], filename: str, content_type: str) -> StoredFile:
    """Returns once it is durable. `to_json` gives the value for a run's data; if no run gets that, it is collected."""
    try:
        async with files.new_file() as writer:
            async for chunk in chunks:
                await writer.write(chunk)
            return StoredFile.of(writer.id, await writer.seal(filename or "file", content_type or BINARY))
    except FileTooLarge:
        raise file_too_large(files) from None


def file_too_large(files: Files) -> Problem:
    return Problem(413, f"the file has more bytes than the limit of {files.max_bytes:,} (CAUCE_MAX_FILE_BYTES)")

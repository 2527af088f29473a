"""What effects share in using stored files."""

import re
from collections.abc import AsyncIterable
from contextlib import aclosing

import msgspec

from cauce.effects.files import File, StoredFile, is_stored, labels_of
from cauce.file_store.api import FILES_LEVEL, FileError, FilesNotEnabled, FilesUnavailable, FileTooLarge
from cauce.file_store.ids import ID_PATTERN, names_a_file
from cauce.file_store.writer import TRANSFER_BYTES
from cauce.workflow.datasets import Dataset
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.levels import above_level
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, dumps, loads

_FIELD = rf'"(?:dataset":"{ID_PATTERN}"|(?:count|offset)":(?:0|[1-9][0-9]{{0,15}}))'
_DATASET = re.compile(rf"(\{{{_FIELD}(?:,{_FIELD}){{1,2}}\}})".encode())
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


async def store_file(chunks: AsyncIterable[bytes], filename: str, content_type: str, context: EffectContext) -> Json:
    """What came from outside, with the node's secrets masked in it."""
    await context.reserve(TRANSFER_BYTES)
    async with context.files.new_file() as writer:
        async for chunk in context.masked_stream(chunks):
            await writer.write(chunk)
        return StoredFile.of(writer.id, await writer.seal(filename, content_type)).to_json()


async def store_rows(rows: list[Json], context: EffectContext) -> dict[str, Json]:
    async with context.files.new_dataset() as writer:
        await writer.write(masked_lines(rows, context))
        await writer.seal()
    dataset: dict[str, Json] = Dataset(writer.id, writer.rows).to_json()
    return dataset


class Loader:
    """Brings stored files into memory for what cannot stream them. Together they must be within a limit."""

    def __init__(self, context: EffectContext) -> None:
        self._context = context
        self._size_bytes = 0

    async def load(self, value: Json, place: str) -> File:
        """A file of either form. `place` is the config key that gave it."""
        if not is_stored(value):
            return File.from_json(value, place)
        context = self._context
        size = (await context.files.describe(value["id"])).size
        self._size_bytes += size
        if self._size_bytes > context.limits.max_loaded_file_bytes:
            limit = context.limits.describe("max_loaded_file_bytes")
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{place}: {self._size_bytes:,} bytes of files exceed {limit}")
        await context.reserve(size)
        async with aclosing(context.files.read(value["id"], 0, size)) as chunks:
            return File(*labels_of(value, place), b"".join([chunk async for chunk in chunks]))


async def rows_as_json(dataset: Dataset, context: EffectContext, taken_bytes: int = 0) -> bytes:
    """The list that it stands for, which with `taken_bytes` must fit in a payload."""
    limits, parts = context.limits, []
    async with aclosing(context.files.lines(dataset.id, dataset.start, dataset.end)) as lines:
        async for part in lines:
            taken_bytes += len(part)
            if taken_bytes > limits.max_payload_bytes:
                message = f"{dataset.length:,} rows have more bytes than {limits.describe('max_payload_bytes')}"
                raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{message}: loop over them with a smaller `batchSize`")
            await context.reserve(len(part))
            parts.append(part)
    return b"[%b]" % b"".join(parts)[:-1].replace(b"\n", b",")


async def with_rows_in_json(text: bytes, context: EffectContext, *, only_batches: bool = False) -> bytes:
    """With a list in the place of each dataset. Inside a string its quotes are escaped, so it is not taken for one."""
    if not names_a_file(text):
        return text
    pieces, size_bytes = _DATASET.split(text), len(text)
    for at in range(1, len(pieces), 2):
        if (dataset := Dataset.of(loads(pieces[at]))) and not (only_batches and dataset.offset is None):
            pieces[at] = await rows_as_json(dataset, context, size_bytes)
            size_bytes += len(pieces[at])
    return b"".join(pieces)


async def with_rows(value: Json, context: EffectContext) -> Json:
    """Likewise in a value, which may itself be JSON text."""
    if not names_a_file(text := dumps(value)):
        return value
    if isinstance(value, str):
        return (await with_rows_in_json(value.encode(), context)).decode()
    return loads(await with_rows_in_json(text, context))


def masked_lines(rows: list[Json], context: EffectContext) -> bytes:
    """For a dataset."""
    try:
        return b"\n".join([*_split(context.masked(rows)), b""])
    except NodeError:  # Only each row has to fit in a payload.
        return b"".join(context.masked(row) + b"\n" for row in rows)


def as_node_error(error: FileError, limits: Limits) -> NodeError:
    match error:
        case FileTooLarge():
            limit = limits.describe("max_file_bytes")
            return NodeError(ErrorType.LIMIT_EXCEEDED, f"a file or a dataset has more bytes than {limit}")
        case FilesNotEnabled():
            message = f"the data has more bytes than {limits.describe('max_payload_bytes')}, and storing it as a file"
            return NodeError(ErrorType.LIMIT_EXCEEDED, above_level(message, FILES_LEVEL))
    return NodeError(ErrorType.FILE_ERROR, str(error), retryable=isinstance(error, FilesUnavailable))

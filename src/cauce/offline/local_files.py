"""Takes files from disk into the store of `cauce run`, and back."""

from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from pathlib import Path

from cauce.effects.files import StoredFile, type_by_name
from cauce.file_store.files import Files
from cauce.file_store.ids import ids_in
from cauce.file_store.writer import PIECE_BYTES
from cauce.workflow.values import Json


async def stored(files: Files, path: Path) -> Json:
    with path.open("rb") as file:
        async with files.new_file() as writer:
            for chunk in iter(partial(file.read, PIECE_BYTES), b""):
                await writer.write(chunk)
            return StoredFile.of(writer.id, await writer.seal(path.name, type_by_name(path.name))).to_json()


async def save_named(files: Files, output: bytes, path_for: Callable[[str], Path]) -> None:
    """Each stored file and dataset that the output names."""
    for id in sorted(ids_in(output)):
        with path_for((await files.describe(id)).filename).open("xb") as file:
            async with aclosing(files.read(id)) as chunks:
                async for chunk in chunks:
                    file.write(chunk)

"""The `zip` node."""

import io
import shutil
import zlib
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from pydantic import Field

from cauce.effects.conversions.node import FormatConfig, Stream, format_module
from cauce.effects.conversions.workspace import Source, Workspace
from cauce.effects.files import is_file, type_by_name
from cauce.workflow.config import Choice, Templated, TemplatedText
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_MOST_FILES = 10_000
_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800
_LITTER = frozenset({"__MACOSX", ".DS_Store", "Thumbs.db"})
_READABLE_FILE = 0o100644 << 16


class ZipConfig(FormatConfig):
    """Unpacks a zip file into the list of its files, or packs files into one.

    A file's name is its path in the archive, which never leads out of it. Folders, and what macOS and Windows leave in
    them, are skipped. An archive holds at most 10,000 files, which together are no larger than one stored file may be.
    """

    action: Choice[Literal["unpack", "pack"]] = Field(default="unpack", description="Which way to convert.")
    input: Templated | None = Field(
        default=None, description="A file to unpack, or a file or a list of them to pack. The node's input by default."
    )
    match: Templated | None = Field(
        default=None, description="Unpack only the files whose path fits this, such as `*.csv`, in any letter case."
    )
    filename: TemplatedText = Field(default="files.zip", validate_default=True, description="The packed file's name.")
    stream: Stream = False


def convert(request: Json, workspace: Workspace) -> Json:
    if request["action"] == "pack":
        return _pack(request["input"], request["filename"], workspace)
    source = workspace.source(request["input"])
    try:
        return _unpack(source, str(request["match"] or "*").lower(), workspace)
    except (BadZipFile, EOFError, NotImplementedError, OSError, zlib.error) as error:
        raise ValueError(f"{source.filename} is not a readable zip file ({error})") from None


def _unpack(source: Source, pattern: str, workspace: Workspace) -> list[Json]:
    archive = ZipFile(source.stream)
    named = (
        (_path(_name_of(entry)), entry) for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))
    )
    wanted = [
        (name, entry)
        for name, entry in named
        if _LITTER.isdisjoint(name.split("/")) and fnmatchcase(name.lower(), pattern)
    ]
    # The library stops at the size that an entry declares.
    _check(len(wanted), sum(entry.file_size for _, entry in wanted), workspace)
    files = []
    for name, entry in wanted:
        if entry.flag_bits & _ENCRYPTED:
            raise ValueError(f"{name} in {source.filename} is protected by a password")
        with archive.open(entry) as content, workspace.file(name, type_by_name(name)) as file:
            shutil.copyfileobj(content, file.stream)
        files.append(file.value)
    return files


def _name_of(entry: ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so."""
    if not entry.flag_bits & _NAMED_IN_UTF8:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _path(name: str) -> str:
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", "..") and not part.endswith(":")) or "file"


def _pack(given: Json, filename: str, workspace: Workspace) -> Json:
    files = given if isinstance(given, list) else [given]
    if not all(map(is_file, files)):
        raise ValueError(f"expected a file or a list of files, found {show(given)}")
    _check(len(files), 0, workspace)
    workspace.expect(files)
    taken: set[str] = set()
    with workspace.file(filename, "application/zip") as packed, ZipFile(packed.stream, "w") as archive:
        for source in map(workspace.source, files):
            entry = ZipInfo(_unused(_path(source.filename), taken))
            entry.compress_type, entry.external_attr = ZIP_DEFLATED, _READABLE_FILE
            entry.file_size = source.stream.seek(0, io.SEEK_END)  # It tells whether the entry needs 64 bits.
            source.stream.seek(0)
            with archive.open(entry, "w") as content:
                shutil.copyfileobj(source.stream, content)
    return packed.value


def _unused(name: str, taken: set[str]) -> str:
    """Whoever unpacks two files of one name gets only the last."""
    path, number = PurePosixPath(name), 1
    while name.lower() in taken:
        number += 1
        name = str(path.with_name(f"{path.stem} ({number}){path.suffix}"))
    taken.add(name.lower())
    return name


def _check(count: int, size_bytes: int, workspace: Workspace) -> None:
    if count > _MOST_FILES:
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{count:,} files exceed the limit of {_MOST_FILES:,} in an archive")
    if size_bytes > workspace.limits.max_file_bytes:
        limit = workspace.limits.describe("max_file_bytes")
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the archive unpacks to {size_bytes:,} bytes, past {limit}")


MODULE = format_module("zip", ZipConfig, convert)

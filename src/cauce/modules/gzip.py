"""The `gzip` node."""

import gzip
import re
import shutil
import zlib
from typing import Literal

from pydantic import Field

from cauce.effects.conversions.node import FormatConfig, Stream, format_module
from cauce.effects.conversions.workspace import Workspace
from cauce.effects.files import type_by_name
from cauce.workflow.config import Choice, TemplatedText
from cauce.workflow.values import Json

_LEVEL = 6


class GzipConfig(FormatConfig):
    """Unpacks a gzip file into the file that it holds, or packs text or a file."""

    action: Choice[Literal["unpack", "pack"]] = Field(default="unpack", description="Which way to convert.")
    filename: TemplatedText | None = Field(
        default=None, description="The output's name. By default the input's, without or with `.gz`."
    )
    stream: Stream = False


def convert(request: Json, workspace: Workspace) -> Json:
    source = workspace.source(request["input"])
    if request["action"] == "pack":
        name = request["filename"] or f"{'data.txt' if source.is_text else source.filename}.gz"
        with (
            workspace.file(name, "application/gzip") as file,
            gzip.GzipFile("", "wb", _LEVEL, file.stream, 0) as packing,
        ):
            shutil.copyfileobj(source.stream, packing)
        return file.value
    name = request["filename"] or re.sub(r"(?i)(?<=.)\.gz(ip)?$", "", re.sub(r"(?i)\.tgz$", ".tar", source.filename))
    try:
        with workspace.file(name, type_by_name(name)) as file:
            shutil.copyfileobj(gzip.GzipFile(mode="rb", fileobj=source.stream), file.stream)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{source.filename} is not a whole gzip file ({error})") from None
    return file.value


MODULE = format_module("gzip", GzipConfig, convert)

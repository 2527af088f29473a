"""The `jsonl` node."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from pydantic import Field

from cauce.effects.conversions.node import FormatConfig, Stream, format_module
from cauce.effects.conversions.workspace import Source, Workspace
from cauce.effects.media import read_json
from cauce.file_store.writer import DATASET_TYPE
from cauce.workflow.config import Choice, Templated, TemplatedText
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, check_size, dumps


class JsonlConfig(FormatConfig):
    """Parses JSON Lines, also known as NDJSON, into a list with a value for each line, or writes a list as such a file.

    Blank lines are skipped.
    """

    action: Choice[Literal["parse", "write"]] = Field(default="parse", description="Which way to convert.")
    input: Templated | None = Field(
        default=None, description="Text or a file to parse, or a list or dataset to write. The node's input by default."
    )
    filename: TemplatedText = Field(default="data.jsonl", validate_default=True, description="The written file's name.")
    stream: Stream = False


def convert(request: Json, workspace: Workspace) -> Json:
    if request["action"] == "parse":
        return workspace.list_of(_values(workspace.source(request["input"]), workspace.limits))
    rows = workspace.rows(request["input"])
    with workspace.file(request["filename"], DATASET_TYPE) as file:
        for row in rows:
            file.write(dumps(row) + b"\n")
    return file.value


def _values(source: Source, limits: Limits) -> Iterator[Json]:
    lines = iter(partial(source.text().readline, limits.max_payload_bytes + 1), "")
    for number, line in enumerate(lines, 1):
        check_size(len(line), limits)
        if line := line.strip().removeprefix("\ufeff"):  # Files that were joined each bring their mark.
            try:
                yield read_json(line.encode(), None, limits)[0]
            except ValueError as error:
                raise ValueError(f"line {number} of {source.filename} is not one JSON value: {error}") from None


MODULE = format_module("jsonl", JsonlConfig, convert, takes_lists=True)

"""The `csv` node."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from cauce.effects.conversions.node import FormatConfig, Stream, format_module, request_for, uses_store
from cauce.effects.conversions.workspace import NeedsStore, Workspace
from cauce.effects.csv.conversion import MARKED_UTF8, convert
from cauce.effects.text import standard_label
from cauce.workflow.actions import Effect
from cauce.workflow.config import Choice, Templated, TemplatedText
from cauce.workflow.context import Context
from cauce.workflow.levels import Since
from cauce.workflow.limits import Limits
from cauce.workflow.module import Result
from cauce.workflow.values import Json, dumps
from cauce.workflow.wording import show

_SMALL_INPUT_BYTES = 64 * 1024
_SMALL_OUTPUT_BYTES = {"parse": 256 * 1024, "write": 64 * 1024}
"""Within these, a conversion is over before a job's commit would be."""


def _parse_delimiter(text: str) -> str:
    delimiter = "\t" if text.lower() in ("tab", "\\t") else text
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f'expected one character, such as "," or ";", or "tab"; found {show(text)}')
    return delimiter


def _parse_encoding(text: str) -> str:
    if text.lower() in (MARKED_UTF8, "utf-8-sig"):
        return MARKED_UTF8
    if (label := standard_label(text)) is None:
        raise ValueError(f"expected an encoding such as utf-8, windows-1252, utf-16le or shift_jis, found {show(text)}")
    return label


class CsvConfig(FormatConfig):
    """Parses CSV into a list of rows, or writes rows into a CSV file.

    Parsed rows are objects of texts, named by the header. Blank lines and titles above the header are skipped, but
    a total below it is a row like any other. A repeated name becomes `name_2`, and a column with values but no name
    `column_3`, by its position. An empty file has no rows. What could be read in two ways, such as a title that may be
    the header, is a `CSV_ERROR` that names the line and the key that settles it. A file has at most 16,384 columns.

    More than about 64 KiB is converted in the background, as an effect is: other runs go on, and `timeout` applies.
    That needs [format level](compatibility.md) 2. Tests and rehearsals need no result for it.
    """

    action: Choice[Literal["parse", "write"]] = Field(default="parse", description="Which way to convert.")
    input: Templated | None = Field(
        default=None,
        description="Text or a file to parse, or a list or dataset of objects or of lists to write. "
        "The node's input by default.",
    )
    delimiter: Annotated[str, AfterValidator(_parse_delimiter)] | None = Field(
        default=None,
        description='One character, or "tab". By default it is written as a comma, and read from the first rows: a '
        "comma, semicolon, tab or bar.",
    )
    columns: tuple[str, ...] | None = Field(
        default=None,
        description="The columns to keep, in order. They match a header in any letter case, with or without spaces, "
        "`_` and `-`. If the first row parsed has none of them and looks like data, these name the file's columns.",
    )
    skip_rows: Annotated[int | None, Since(2)] = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="How many lines to skip, blank ones included. The next row is then the header, or the first data "
        "if it has none of `columns`, and no title is looked for.",
    )
    encoding: Annotated[Annotated[str, AfterValidator(_parse_encoding)] | None, Since(2)] = Field(
        default=None,
        description="Of the file, such as `windows-1252`. A byte order mark overrides it, and it overrides the file's "
        "`contentType`. UTF-8 by default. Write `utf-8-bom` for Excel. Text has been decoded already.",
    )
    escape_formulas: Annotated[bool, Since(2)] = Field(
        default=True,
        description="Gives a leading `'` to a written cell that a spreadsheet would run as a formula, but not to a "
        "negative number. Turn it off for a file that only programs read.",
    )
    filename: TemplatedText = Field(default="data.csv", validate_default=True, description="The written file's name.")
    stream: Stream = False


class _SmallWorkspace(Workspace):
    def __init__(self, limits: Limits, most_bytes: int) -> None:
        super().__init__(limits)
        self._most_bytes = most_bytes

    def check(self, size_bytes: int) -> None:
        if size_bytes > self._most_bytes:
            raise NeedsStore


def run(data: Json, config: CsvConfig, context: Context) -> Result:
    request = request_for(data, config, context)
    if not uses_store(request):
        if not context.can_offload:
            return {"data": convert(request, Workspace(context.limits))}
        if len(dumps(request)) <= _SMALL_INPUT_BYTES:
            with suppress(NeedsStore):
                return {"data": convert(request, _SmallWorkspace(context.limits, _SMALL_OUTPUT_BYTES[config.action]))}
    return {"_action": Effect(request)}


MODULE = replace(format_module("csv", CsvConfig, convert, takes_lists=True), run=run, format_level=1)

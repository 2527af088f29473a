"""The `spreadsheet` node."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from cauce.effects.conversions.node import FormatConfig, Stream, format_module
from cauce.effects.conversions.workspace import Source, Workspace
from cauce.effects.files import type_by_name
from cauce.effects.tables.cells import cells_of
from cauce.effects.tables.headers import Row
from cauce.effects.tables.opendocument import Range, merged_in_ods
from cauce.effects.tables.records import MOST_COLUMNS, Table
from cauce.workflow.config import Choice, Templated, TemplatedText
from cauce.workflow.datasets import Dataset
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show, suggest

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_EVERY_SHEET = "*"
_MOST_ROWS = 1_048_576
_MOST_CELL_CHARS = 32_767
_EXACT_BELOW = 10**15
"""A spreadsheet keeps 15 digits."""
_ODS_DURATION = re.compile(r"(-?)PT([0-9]{2,7})H([0-5][0-9])M([0-5][0-9](?:\.[0-9]+)?)S")
"""Of a day or more, which the library leaves as it was written."""
_OF_CSV = re.compile(r", or set `delimiter` if the file is one column|put a value that .* or set `delimiter`, or ")


class SpreadsheetConfig(FormatConfig):
    """Reads a sheet of an xlsx, xls, xlsb or ods file into a list of rows, or writes rows into an xlsx file.

    The header and any titles above it are found as `csv` finds them. Cells keep their types: an empty one is null, and
    dates, times and durations are ISO 8601 text. A formula gives the value that was saved with it, and an error such as
    `#N/A` gives null. Cells that are merged down one column each give the value. Excel's formats have no dates before
    1900: one that another program has put there reads as a time of day, so save such a file as ods.

    In a written file, text stays text, even if it looks like a number, a date or a formula. So does an integer of more
    than 15 digits, which a spreadsheet would round.
    """

    action: Choice[Literal["parse", "write"]] = Field(default="parse", description="Which way to convert.")
    input: Templated | None = Field(
        default=None,
        description="A file to parse, or a list or dataset of objects or of lists to write. The node's input by "
        "default.",
    )
    sheet: Templated | None = Field(
        default=None,
        description="Its name, or to parse also its position from 1. By default the first that is neither hidden nor "
        "empty, unless that may be a cover. With `*`, the rows of all that are not hidden are parsed into, or written "
        "from, an object by name.",
    )
    columns: tuple[str, ...] | None = Field(default=None, description="The columns to keep, in order, as for `csv`.")
    skip_rows: int | None = Field(
        default=None,
        ge=0,
        le=_MOST_ROWS,
        description="How many rows of the sheet to skip, blank ones included. No title is looked for then.",
    )
    filename: TemplatedText = Field(default="data.xlsx", validate_default=True, description="The written file's name.")
    stream: Stream = False


def convert(request: Json, workspace: Workspace) -> Json:
    return _parse(request, workspace) if request["action"] == "parse" else _write(request, workspace)


def _parse(request: Json, workspace: Workspace) -> Json:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    source = workspace.source(request["input"])
    try:
        book = CalamineWorkbook.from_filelike(source.stream)
        rows_of = partial(_rows_of, merged_in_ods(source.stream), request, workspace)
        if request["sheet"] == _EVERY_SHEET:
            return {name: rows_of(book.get_sheet_by_name(name)) for name in _visible(book)}
        return rows_of(_chosen(book, request["sheet"]))
    except PasswordError:
        raise ValueError(f"{source.filename} is protected by a password; save it without one") from None
    except CalamineError as error:
        raise ValueError(f"{source.filename} is not a readable workbook{_what_else(source) or f' ({error})'}") from None


def _what_else(source: Source) -> str:
    """Many programs export such files with the name `.xls`."""
    source.stream.seek(0)
    start = source.stream.read(512)
    if start.startswith((b"PK", b"\xd0\xcf")) or not start:
        return ""
    is_markup = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"<")
    return ": it seems to be for `html` or `xml`" if is_markup else ": if it is text, read it with `csv`"


def _visible(book: "CalamineWorkbook") -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    wanted = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == wanted]


def _chosen(book: "CalamineWorkbook", wanted: Json) -> "CalamineSheet":
    names = book.sheet_names
    if wanted is None:
        filled = (sheet for sheet in map(book.get_sheet_by_name, _visible(book)) if sheet.start is not None)
        first = next(filled, None) or book.get_sheet_by_index(0)
        if not _is_table(first) and (table := next(filter(_is_table, filled), None)):
            raise ValueError(
                f"{show(first.name)} could be a cover for the sheet {show(table.name)}: set `sheet` to one"
            )
        return first
    text = to_text(wanted)
    # Spreadsheets themselves do not tell names apart by their case.
    if name := next((name for name in names if name.strip().casefold() == text.strip().casefold()), None):
        return book.get_sheet_by_name(text if text in names else name)
    if text.isdecimal() and 0 < int(text) <= len(names):
        return book.get_sheet_by_index(int(text) - 1)
    raise ValueError(f"there is no sheet {show(wanted)}{suggest(text, names)}; the sheets are {show(names)}")


def _is_table(sheet: "CalamineSheet") -> bool:
    return sheet.width > 1 and sheet.height > 1


def _rows_of(merged: dict[str, list[Range]], request: Json, workspace: Workspace, sheet: "CalamineSheet") -> Json:
    try:
        rows = _filled_rows(sheet, sheet.merged_cell_ranges or merged.get(sheet.name, []), request["skipRows"] or 0)
        table = Table(rows, request["columns"], starts_here=request["skipRows"] is not None)
        return table.with_all_columns(workspace.list_of(table), None)
    except ValueError as error:
        message = re.sub(r"\bline(?=s above| \d)", "row", _OF_CSV.sub("", str(error)))
        raise ValueError(f"in the sheet {show(sheet.name)}, {message}") from None


def _filled_rows(sheet: "CalamineSheet", ranges: list[Range], skipped: int) -> Iterator[Row]:
    if sheet.start is None:
        return
    left, after_blank = sheet.start[1], False
    ends = {first: last[0] for first, last in ranges if first[1] == last[1] >= left}
    merged: dict[int, tuple[int, Json]] = {}
    """By column, the last row of a merged cell and its value."""
    for number, cells in enumerate(sheet.iter_rows()):
        values = [_value(cell) for cell in cells]
        for column in range(len(values)) if ends else ():
            if (last := ends.get((number, left + column))) is not None:
                merged[column] = last, values[column]
            elif column in merged and number <= merged[column][0]:
                values[column] = merged[column][1]
        texts = [to_text(value) for value in values]
        if (is_filled := any(map(str.strip, texts))) and number >= skipped:
            yield Row(number + 1, texts, after_blank, values)
        after_blank = not is_filled and number > sheet.start[0]


def _value(cell: object) -> Json:
    match cell:
        case "":
            return None
        case float():
            shown = float(f"{cell:.15g}")  # What a spreadsheet shows, without the noise of its sums.
            return int(cell) if cell.is_integer() and abs(cell) < 2**53 else shown
        case datetime() | time():
            return cell.isoformat(timespec="milliseconds" if cell.microsecond else "seconds")
        case date():
            return cell.isoformat()
        case timedelta():
            return _duration(cell)
        case str() if span := _ODS_DURATION.fullmatch(cell):
            return _duration(
                int(f"{span[1]}1") * timedelta(hours=int(span[2]), minutes=int(span[3]), seconds=float(span[4]))
            )
    return cell


def _duration(span: timedelta) -> str:
    minutes, seconds = divmod(abs(span).total_seconds(), 60)
    parts = "".join(
        f"{count:.10g}{unit}" for count, unit in zip((*divmod(minutes, 60), seconds), "HMS", strict=True) if count
    )
    return f"{'-' if span < timedelta() else ''}PT{parts or '0S'}"


def _write(request: Json, workspace: Workspace) -> Json:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import XlsxInputError

    given = request["input"]
    if request["sheet"] != _EVERY_SHEET:
        given = {to_text(request["sheet"]) or "Sheet1": given}
    elif not isinstance(given, dict) or Dataset.of(given):
        raise ValueError(f"with the sheet `*`, expected an object of each sheet's rows by name, found {show(given)}")
    sheets = {name: workspace.rows(rows) for name, rows in given.items()}
    with workspace.file(request["filename"], type_by_name(".xlsx")) as file:
        book = Workbook(file.stream, {"constant_memory": True, "use_zip64": True})
        book.set_properties({"created": datetime(2000, 1, 1)})  # The same rows give the same file.
        for name, rows in sheets.items():
            try:
                sheet = book.add_worksheet(name)
            except XlsxInputError as error:
                raise ValueError(str(error)) from None
            _write_sheet(sheet, *cells_of(rows, request["columns"]), book.add_format({"bold": True}))
        book.close()
    return file.value


def _write_sheet(sheet: Any, names: Sequence[str], rows: Iterable[Iterable[Json]], bold: object) -> None:
    for column, name in enumerate(names):
        sheet.set_column(column, column, min(max(len(name) + 2, 12), 60))
        _write_text(sheet, 0, column, name, bold)
    if names:
        sheet.freeze_panes(1, 0)
    for row, cells in enumerate(rows, bool(names)):
        for column, value in enumerate(cells):
            if row >= _MOST_ROWS or column >= MOST_COLUMNS:
                raise ValueError(f"a sheet has at most {_MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns")
            if type(value) is bool:
                sheet.write_boolean(row, column, value)
            elif type(value) is float or (type(value) is int and abs(value) < _EXACT_BELOW):
                sheet.write_number(row, column, value)
            elif text := to_text(value):
                _write_text(sheet, row, column, text)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: object) -> None:
    if len(text) > _MOST_CELL_CHARS:
        raise ValueError(f"row {row + 1} has a cell of {len(text):,} characters, and {_MOST_CELL_CHARS:,} fit in one")
    if text.startswith("<r>") and text.endswith("</r>"):
        # The library would take it for markup of its own, and write it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


MODULE = format_module("spreadsheet", SpreadsheetConfig, convert, takes_lists=True)

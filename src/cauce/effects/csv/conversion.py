"""Carries out the request of a `csv` node, with all of its input and output in memory."""

import io
from collections.abc import Callable

from cauce.effects.csv.reading import read_table
from cauce.effects.csv.writing import write_rows
from cauce.effects.files import File, is_file, parse_content_type
from cauce.effects.text import codec_of, decode_text
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json
from cauce.workflow.wording import show

MARKED_UTF8 = "utf-8-bom"

_NOT_TEXT = {
    b"PK\3\4": "a zip file or a workbook, such as .xlsx",
    b"\xd0\xcf\x11\xe0": "an .xls workbook",
    b"\x1f\x8b": "packed with gzip",
    b"%PDF-": "a PDF",
}


def convert(request: Json, check: Callable[[int], None]) -> Json:
    """`check` gets the output's size so far, or less. A small file can make a huge one, as rows repeat the names."""
    try:
        return _parse(request, check) if request["action"] == "parse" else _write(request, check)
    except ValueError as error:
        raise NodeError(ErrorType.CSV_ERROR, f"cannot {request['action']} the CSV: {error}", refused=True) from None


def _parse(request: Json, check: Callable[[int], None]) -> Json:
    lines = io.StringIO(_text_of(request["input"], request["encoding"]), newline="")
    table = read_table(lines, request["delimiter"], request["columns"], request["skipRows"])
    rows: list[dict[str, str]] = []
    width = row_bytes = 0
    for row in table:
        if len(row) != width:
            width, row_bytes = len(row), sum(len(name) + len('"":"",') for name in row)
        rows.append(row)
        check(len(rows) * row_bytes)
    if rows and len(rows[0]) < width:
        blank = dict.fromkeys(table.columns, "")
        return [blank | row for row in rows]
    return rows


def _text_of(source: Json, encoding: str | None) -> str:
    if isinstance(source, str):
        return source
    if source == {}:  # What an empty download or webhook gives.
        return ""
    if not is_file(source):
        raise ValueError(f"expected text or a file, found {show(source)}; point `input` at it, as in {{{{body}}}}")
    file = File.from_json(source, "input")
    if kind := next((kind for start, kind in _NOT_TEXT.items() if file.content.startswith(start)), None):
        raise ValueError(f"{file.filename} is {kind}; save it as CSV")
    charset = "utf-8" if encoding == MARKED_UTF8 else encoding or parse_content_type(file.content_type)[1]
    try:
        return decode_text(file.content, charset)
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{file.filename} is not {charset if encoding else error.encoding} text: set `encoding` to the one that it"
            " has, such as windows-1252, or save it as CSV UTF-8"
        ) from None


def _write(request: Json, check: Callable[[int], None]) -> Json:
    delimiter, encoding = request["delimiter"] or ",", request["encoding"] or "utf-8"
    text = write_rows(request["input"], delimiter, request["columns"], request["escapeFormulas"], check)
    charset = "utf-8" if encoding == MARKED_UTF8 else encoding
    mark = "\ufeff" if encoding == MARKED_UTF8 or encoding.startswith("utf-16") else ""
    try:
        content = codec_of(charset).encode(mark + text)[0]
    except UnicodeEncodeError as error:
        line = error.object.count("\n", 0, error.start) + 1
        raise ValueError(f"line {line} has {error.object[error.start]!r}, which the encoding {charset} lacks") from None
    return File(request["filename"], f"text/csv; charset={charset}", content).to_json()

"""Carries out the request of a `csv` node."""

from collections.abc import Sequence
from functools import partial

from cauce.effects.conversions.workspace import Workspace
from cauce.effects.csv.reading import read_table
from cauce.effects.csv.writing import written_lines
from cauce.effects.tables.cells import Cells, in_one_pass
from cauce.effects.text import codec_of
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json

MARKED_UTF8 = "utf-8-bom"

_NOT_TEXT = {
    b"PK\3\4": "a zip file or a workbook, such as .xlsx; save it as CSV, or read it with `zip` or `spreadsheet`",
    b"\xd0\xcf\x11\xe0": "an .xls workbook; save it as CSV, or read it with `spreadsheet`",
    b"\x1f\x8b": "packed with gzip; save it as CSV, or unpack it with `gzip`",
    b"%PDF-": "a PDF; save it as CSV",
}


def convert(request: Json, workspace: Workspace) -> Json:
    try:
        return _parse(request, workspace) if request["action"] == "parse" else _write(request, workspace)
    except ValueError as error:
        raise NodeError(ErrorType.CSV_ERROR, f"cannot {request['action']} the CSV: {error}", refused=True) from None


def _parse(request: Json, workspace: Workspace) -> Json:
    source, encoding = workspace.source(request["input"]), request["encoding"]
    start = b"" if source.is_text else source.stream.peek(8)
    if kind := next((kind for mark, kind in _NOT_TEXT.items() if start.startswith(mark)), None):
        raise ValueError(f"{source.filename} is {kind}")
    charset = "utf-8" if encoding == MARKED_UTF8 else encoding
    try:
        table = read_table(source.text(charset), request["delimiter"], request["columns"], request["skipRows"])
        return table.with_all_columns(workspace.list_of(table))
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{source.filename} is not {charset or error.encoding} text: set `encoding` to the one that it"
            " has, such as windows-1252, or save it as CSV UTF-8"
        ) from None


def _write(request: Json, workspace: Workspace) -> Json:
    # Files that fit in a payload were written whole before there was a store.
    workspace.inline_bytes = 2 * workspace.limits.max_payload_bytes
    return in_one_pass(partial(_write_table, request, workspace), workspace.rows(request["input"]), request["columns"])


def _write_table(request: Json, workspace: Workspace, names: Sequence[str], table: Cells) -> Json:
    encoding = request["encoding"] or "utf-8"
    charset = "utf-8" if encoding == MARKED_UTF8 else encoding
    encoder, line = codec_of(charset).incrementalencoder(), 1
    with workspace.file(request["filename"], f"text/csv; charset={charset}") as file:
        if encoding == MARKED_UTF8 or encoding.startswith("utf-16"):
            file.write(encoder.encode("\ufeff"))
        for text in written_lines(names, table, request["delimiter"] or ",", request["escapeFormulas"]):
            try:
                file.write(encoder.encode(text))
            except UnicodeEncodeError as error:
                line += error.object.count("\n", 0, error.start)
                letter = error.object[error.start]
                raise ValueError(f"line {line} has {letter!r}, which the encoding {charset} lacks") from None
            line += text.count("\n")
        file.write(encoder.encode("", final=True))
    return file.value

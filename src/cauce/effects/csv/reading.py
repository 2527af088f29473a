"""Reads CSV as spreadsheets and people save it, from a stream of lines. What is ambiguous is refused."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from cauce.effects.csv.dialect import Dialect, dialect_of
from cauce.effects.tables.headers import Row
from cauce.effects.tables.records import HEAD_ROWS, Table

_DECLARATION = re.compile(r'"?sep=([^\r\n])"?[,;\t]*[\r\n]*', re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")
"""Models write their answers as Markdown."""
_OTHER_FORMAT = re.compile(r'\s*+(?:(?P<HTML><!doctype\s+html|<html\b)|(?P<XML><\?xml\s)|(?P<JSON>\[?\s*\{\s*"))', re.I)
_SAMPLE_CHARS = 32_000
_END_OF_FILE = "\x1a"
"""Programs that date from DOS still write it."""

# The default refuses a cell of 128 KiB. The size of a payload is the limit here.
csv.field_size_limit(2**31 - 1)


def read_table(
    lines: Iterable[str], delimiter: str | None, columns: Sequence[str] | None, skip_rows: int | None
) -> Table:
    """The lines keep their endings, as those of a file opened with `newline=""` do. Raises ValueError."""
    rest = iter(lines)
    first, skipped = next(rest, "").lstrip("\ufeff"), skip_rows or 0
    is_fenced = bool(_FENCE.fullmatch(first))
    if declared := _DECLARATION.fullmatch(first):
        delimiter = delimiter or declared[1]
    elif not is_fenced:
        rest = chain([first], rest)
    rest = islice(rest, skipped, None)
    head = _first_lines(rest)
    sample = "".join(head)[:_SAMPLE_CHARS]
    if "\0" in sample.partition("\n")[0]:
        raise ValueError("its first line holds NUL bytes: if it is text at all, try the `encoding` utf-16le")
    if skip_rows is None and not delimiter and (other := _OTHER_FORMAT.match(sample)):
        raise ValueError(f"it is {other.lastgroup}; set `delimiter` to read it all the same")
    rows = _rows(chain(head, rest), dialect_of(sample, delimiter), 1 + bool(declared or is_fenced) + skipped)
    if is_fenced:
        rows = (row for row in rows if row.cells != ["```"])
    return Table(rows, columns, starts_here=skip_rows is not None)


def _first_lines(lines: Iterator[str]) -> list[str]:
    head, filled, chars = [], 0, 0
    while filled < HEAD_ROWS and chars < _SAMPLE_CHARS and (line := next(lines, None)) is not None:
        head.append(line)
        filled, chars = filled + bool(line.strip()), chars + len(line)
    return head


def _rows(lines: Iterable[str], dialect: Dialect, first_line: int) -> Iterator[Row]:
    content = (line for line in lines if line != _END_OF_FILE)
    reader = csv.reader(content, delimiter=dialect.delimiter, strict=True, skipinitialspace=dialect.is_padded)
    line, after_blank = first_line, False
    try:
        for cells in reader:
            if is_filled := any(map(str.strip, cells)):
                yield Row(line, cells, after_blank)
            line, after_blank = first_line + reader.line_num, not is_filled and cells != [""]
    except csv.Error as error:
        raise ValueError(f"line {line} has a quote that is misplaced or never closed ({error})") from None

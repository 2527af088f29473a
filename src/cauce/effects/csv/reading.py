"""Reads CSV as spreadsheets and people save it. What is ambiguous is refused, never guessed."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from cauce.effects.columns import distinct_names
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, check_size

_DELIMITERS = "\t;,|"
"""In order of preference: a comma is likelier than a tab or a semicolon to be part of a name."""
_DECLARATION = re.compile(r'"?sep=(.)"?(\r\n?|\n)', re.IGNORECASE)
_FIRST_ROW = re.compile(r'\s*((?:"[^"]*"|[^\r\n])*+)')
_SAMPLE_CHARS = 10_000
_QUOTED = re.compile(r'"[^"]*"')

# The default refuses a cell of 128 KiB. The size of a payload is the limit here.
csv.field_size_limit(2**31 - 1)


def read_rows(text: str, delimiter: str | None, columns: Sequence[str] | None, limits: Limits) -> list[Json]:
    """An object of texts for each row. Raises ValueError, naming the line."""
    text = text.removeprefix("\ufeff")
    if declared := _DECLARATION.match(text):
        text, delimiter = text[declared.end(1) :].removeprefix('"'), delimiter or declared[1]
    lines = _lines(text, delimiter)
    first = next(lines, None)
    if first is None:
        return []
    header = [name.strip() for name in first[1]]
    if columns and not set(columns) & set(header):
        return _objects(chain([first], lines), columns, None, limits)
    if missing := [name for name in columns or () if name not in header]:
        raise ValueError(f"the header has no column {missing[0]!r}; it has {', '.join(header)}")
    header[0] = header[0] or "column_1"  # Tools that write a row number leave its column unnamed.
    return _objects(lines, header, columns, limits)


def _first_row_unquoted(text: str) -> str:
    first_row = _FIRST_ROW.match(text)
    return _QUOTED.sub('""', first_row[1]) if first_row else ""


def _delimiter_of(first_row: str, text: str) -> str:
    """The first row's. One without any may be a title, which must not turn the table below it into one column."""
    if present := [each for each in _DELIMITERS if each in first_row]:
        return max(present, key=first_row.count)
    below = [row for row in _QUOTED.sub('""', text[:_SAMPLE_CHARS]).splitlines() if row.strip()][1:]
    return next((each for each in _DELIMITERS if 2 * sum(each in row for row in below) > len(below)), ",")


def _lines(text: str, delimiter: str | None) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    sample = _first_row_unquoted(text)
    delimiter = delimiter or _delimiter_of(sample, text)
    padded = f"{delimiter} " in sample
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True, skipinitialspace=padded)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} has a quote that is misplaced or never closed ({error})") from None


def _objects(
    lines: Iterator[tuple[int, list[str]]], header: Sequence[str], wanted: Sequence[str] | None, limits: Limits
) -> list[Json]:
    names = distinct_names(header)
    unnamed = [index for index, name in enumerate(header) if not name]
    wanted = wanted or [name for name, given in zip(names, header, strict=True) if given]
    # Each row repeats the names, so a small file can make a huge output.
    row_bytes = sum(len(name) + len('"":"",') for name in wanted)
    rows: list[Json] = []
    for line, cells in lines:
        if any(cells[len(names) :]) or any(cells[index] for index in unnamed if index < len(cells)):
            raise ValueError(
                f"line {line} has a value in a column with no name; the columns are {', '.join(header)}."
                " Remove any title above the header, or set `delimiter`"
            )
        row = dict(zip(names, cells, strict=False))
        rows.append({name: row.get(name, "") for name in wanted})
        check_size(len(rows) * row_bytes, limits)
    return rows

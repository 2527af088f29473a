"""Writes CSV that a spreadsheet opens as data, never as formulas."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from cauce.workflow.templates import to_text
from cauce.workflow.values import Json

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9][0-9.,]*([eE][+-]?[0-9]+)?")


def write_rows(
    rows: Json, delimiter: str, columns: Sequence[str] | None, escape_formulas: bool, check: Callable[[int], None]
) -> str:
    """Rows are objects, or lists of cells; anything else raises ValueError. `check` gets the length as it grows."""
    rows = [rows] if isinstance(rows, dict) else rows
    if not isinstance(rows, list) or not all(isinstance(row, dict | list) for row in rows):
        raise ValueError("expected a list of objects, or a list of lists")
    names = columns or list({name: None for row in rows if isinstance(row, dict) for name in row})
    text, cell = io.StringIO(), _inert if escape_formulas else to_text
    writer = csv.writer(text, delimiter=delimiter)
    if names:
        writer.writerow(map(cell, names))
    for row in rows:
        writer.writerow(map(cell, map(row.get, names) if isinstance(row, dict) else row))
        check(text.tell())
    return text.getvalue()


def _inert(value: Json) -> str:
    text = to_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text

"""Writes CSV that a spreadsheet opens as data, never as formulas."""

import csv
import io
import re
from collections.abc import Sequence

from cauce.workflow.limits import Limits
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, check_size

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9][0-9.,]*([eE][+-]?[0-9]+)?")


def write_rows(rows: Json, delimiter: str, columns: Sequence[str] | None, limits: Limits) -> str:
    """Rows are objects, or lists of cells. Raises ValueError for anything else."""
    rows = [rows] if isinstance(rows, dict) else rows
    if not isinstance(rows, list) or not all(isinstance(row, dict | list) for row in rows):
        raise ValueError("expected a list of objects, or a list of lists")
    names = columns or list({name: None for row in rows if isinstance(row, dict) for name in row})
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    if names:
        writer.writerow(map(_cell, names))
    for row in rows:
        writer.writerow(map(_cell, map(row.get, names) if isinstance(row, dict) else row))
        check_size(text.tell(), limits)
    return text.getvalue()


def _cell(value: Json) -> str:
    text = to_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text

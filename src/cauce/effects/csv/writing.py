"""Writes CSV that a spreadsheet opens as data, never as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from cauce.workflow.templates import to_text
from cauce.workflow.values import Json

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9][0-9.,]*([eE][+-]?[0-9]+)?")
_CHARS_AT_A_TIME = 16 * 1024


def written_lines(
    names: Sequence[str], table: Iterable[Iterable[Json]], delimiter: str, escape_formulas: bool
) -> Iterator[str]:
    """Many lines at a time."""
    text, cell = io.StringIO(), _inert if escape_formulas else to_text
    writer = csv.writer(text, delimiter=delimiter)
    if names:
        writer.writerow(map(cell, names))
    for cells in table:
        writer.writerow(map(cell, cells))
        if text.tell() >= _CHARS_AT_A_TIME:
            yield text.getvalue()
            text.seek(0)
            text.truncate()
    yield text.getvalue()


def _inert(value: Json) -> str:
    if type(value) is int:
        return str(value)
    text = value if type(value) is str else to_text(value)
    if text[:1].isalnum():  # Nearly every cell, for which the pattern would be most of the work.
        return text
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text

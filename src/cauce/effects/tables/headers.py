"""Tells a table's header from the titles above it and the data below. What could be either is refused."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cauce.workflow.wording import show

_MOST_TITLE_ROWS = 30
_MOST_CANDIDATES = 3
_TELLING_CHARS = 100
_VALUE = re.compile(r"[-+(]?[$€£¥]? ?\d[\d\s.,:/'+TZ-]*[%$€£)]?|[^@\s]+@[^@\s]+\.\w+|https?://.*|(?i:true|false)")
_YEAR = re.compile(r"(19|20)\d\d")
_NO_VALUE = frozenset({"n/a", "na", "nan", "null", "none", "unknown", "-"})
_SKIP = "set `skipRows` to the number of lines above the header"


class Row(NamedTuple):
    """One that is not blank."""

    line: int
    cells: Sequence[str]
    after_blank: bool
    values: Sequence[object] | None = None
    """The cells with their types, in a format that has such."""


def find_header(head: Sequence[Row]) -> int:
    """Its position among a table's first rows. Raises ValueError if two of them could be it."""
    filled = [count_filled(row) for row in head[: _MOST_TITLE_ROWS + 1]]
    candidates = [
        at
        for at in range(1, len(filled))
        if filled[at] + head[at].after_blank > max(filled[:at]) and _could_be_names(head[at])
    ]
    found, doubtful = 0, None
    for at in candidates[:_MOST_CANDIDATES]:
        judge = _are_titles if filled[at] > max(filled[:at]) else _are_titles_of_same_width
        verdict = judge(head[:at], head[at], head[at + 1 :])
        if verdict:
            found, doubtful = at, None
        elif verdict is None:
            doubtful = head[at]
    if doubtful is not None:
        raise ValueError(
            f"line {head[found].line} could be the header, or a title above the header on line {doubtful.line}:"
            f" {_SKIP}, or set `delimiter` if the file is one column"
        )
    return found


def check_has_no_header(head: Sequence[Row]) -> None:
    """Raises ValueError if the first row does not look like one of the data."""
    first, below = head[0], head[1:]
    is_title = bool(below) and below[0].after_blank and count_filled(first) == 1 and min(map(count_filled, below)) > 1
    if is_title or (_could_be_names(first) and _value_columns(below) & _filled_columns(first)):
        raise ValueError(
            f"line {first.line}, {show(list(first.cells))}, looks like a header or a title, but has none of `columns`:"
            " use its names, or set `skipRows` to the number of lines above the data"
        )


def _are_titles(above: Sequence[Row], header: Row, below: Sequence[Row]) -> bool | None:
    """None if it cannot be told."""
    first, widest, values = above[0], max(map(count_filled, above)), _value_columns(below)
    if 2 * sum(len(row.cells) > 1 for row in below) < len(below):
        return False
    # A row number's column has no name, and the rest of that header is whole.
    if not first.cells[0].strip() and count_filled(first) + 1 == count_filled(header) and not header.after_blank:
        return False
    if widest == 1:
        if not below and (count_filled(header) == 2 or (len(first.cells) > 1 and not header.after_blank)):
            return None
        return header.after_blank or bool(values) or count_filled(header) > 2 or _differs_in_case(header, below) or None
    if any(_could_be_header(one) and not two.after_blank for one, two in pairwise(above)):
        return None if values and header.after_blank else False  # They are a table of their own.
    if not values:
        return None if header.after_blank else False
    is_apart = header.after_blank or 2 * widest <= count_filled(header) or not any(map(_could_be_header, above))
    return (is_apart and not _has_groups(above[-1], header)) or None


def _has_groups(row: Row, header: Row) -> bool:
    """Names that each span several columns, as the upper half of a header in two rows does."""
    columns = _filled_columns(row)
    return not header.after_blank and len(columns) > 1 and max(columns) >= len(columns)


def _are_titles_of_same_width(above: Sequence[Row], header: Row, below: Sequence[Row]) -> bool | None:
    """Only a blank line, and then names right above values, give them away."""
    if not below or below[0].after_blank or not _value_columns(below) & _filled_columns(header):
        return False
    if count_filled(header) == 1:
        return len(above) == 1 or (False if _value_columns(above[1:]) else None)
    if not any(map(_could_be_header, above)):
        return True
    return False if any(map(_could_be_header, above[:-1])) else None


def _could_be_header(row: Row) -> bool:
    """Of several columns, and not a sentence with commas in it."""
    return count_filled(row) > 1 and _could_be_names(row) and not all(cell[:1] == " " for cell in row.cells[1:])


def _could_be_names(row: Row) -> bool:
    texts = [text for cell in row.cells if (text := cell.strip())]
    names = [text for text in texts if not _YEAR.fullmatch(text)]
    return bool(names) and not any(_is_value(text) or text.endswith(":") or text.lower() in _NO_VALUE for text in names)


def _is_value(text: str) -> bool:
    return _VALUE.fullmatch(text[:_TELLING_CHARS]) is not None


def _value_columns(rows: Sequence[Row]) -> set[int]:
    """Those that hold numbers, dates or addresses, and hardly anything else, such as a total's label."""
    balance: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row.cells):
            if (text := cell.strip()) and text.lower() not in _NO_VALUE:
                balance[column] = balance.get(column, 0) + (1 if _is_value(text) else -2)
    return {column for column, surplus in balance.items() if surplus >= 0}


def _differs_in_case(header: Row, below: Sequence[Row]) -> bool:
    return bool(below) and "".join(header.cells).islower() and not any("".join(row.cells).islower() for row in below)


def _filled_columns(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row.cells) if cell.strip()}


def count_filled(row: Row) -> int:
    return len(_filled_columns(row))

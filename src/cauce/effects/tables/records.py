"""Turns a stream of rows into objects, named by the header."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from cauce.effects.columns import distinct_names
from cauce.effects.tables.headers import Row, check_has_no_header, count_filled, find_header
from cauce.workflow.values import Json
from cauce.workflow.wording import show

HEAD_ROWS = 100
"""How far a reader looks ahead."""
MOST_COLUMNS = 16_384
"""As in a spreadsheet."""

_HEAD_CELLS = 20_000


class Table:
    """Iterates once. It and its constructor raise ValueError, naming the line.

    With `starts_here`, the first row is the header, or else data that `columns` name, and no title is looked for.
    """

    def __init__(self, rows: Iterable[Row], columns: Sequence[str] | None, *, starts_here: bool) -> None:
        rest = iter(rows)
        head = _head(rest)
        self.columns: dict[str, int] = {}
        """Each key's position in a row. A column with no name joins them once it has shown a value."""
        self._names: list[str] = []
        self._unnamed: set[int] = set()
        if head and columns:
            head = self._choose(head, columns, starts_here)
        elif head:
            at = 0 if starts_here else find_header(head)
            header, head = head[at], head[at + 1 :]
            self._take_all(header, head)
        self._rows = chain(head, rest)

    def __iter__(self) -> Iterator[dict[str, object]]:
        width = len(self._names)
        for row in self._rows:
            cells, count = row.cells, len(row.cells)
            if count > width and "".join(cells[width:]).strip():
                raise ValueError(
                    f"line {row.line} has more values than the columns {show(self._names)}: put a value that holds"
                    " the delimiter in quotes, or set `delimiter`, or `skipRows` for a title above the header"
                )
            if self._unnamed:
                self._admit_unnamed(cells)
            values, blank = (cells, "") if row.values is None else (row.values, None)
            yield {name: values[at] if at < count else blank for name, at in self.columns.items()}

    def with_all_columns(self, rows: Json, blank: Json = "") -> Json:
        """Gives earlier rows the columns that joined later. A dataset is written already, and stays as it is."""
        if not isinstance(rows, list) or not rows or len(rows[0]) == len(self.columns):
            return rows
        blanks = dict.fromkeys(self.columns, blank)
        return [blanks | row for row in rows]

    def _take_all(self, header: Row, below: Sequence[Row]) -> None:
        self._names = _names_in(header)
        # A sheet's first column is often only a margin.
        kept = -1 if header.values is not None else 0
        self.columns = {name: at for at, name in enumerate(self._names) if at == kept or header.cells[at].strip()}
        self._unnamed = set(range(len(self._names))) - set(self.columns.values())
        for row in below:
            self._admit_unnamed(row.cells)

    def _admit_unnamed(self, cells: Sequence[str]) -> None:
        if shown := {at for at, cell in enumerate(cells) if at in self._unnamed and cell.strip()}:
            self._unnamed -= shown
            self.columns = {name: at for at, name in enumerate(self._names) if at not in self._unnamed}

    def _choose(self, head: list[Row], columns: Sequence[str], starts_here: bool) -> list[Row]:
        """Returns the rows that are data."""
        at = 0 if starts_here else _header_with(head, columns)
        names = _names_in(head[at])
        found = dict(_positions(columns, names))
        if all(position is None for position in found.values()):
            if not starts_here:
                check_has_no_header(head)
            self._names = distinct_names(columns)
            self.columns = {name: at for at, name in enumerate(self._names) if name in found}
            return head
        for column, position in found.items():
            if position is None:
                raise ValueError(f"the header on line {head[at].line} has no column {column!r}; it has {show(names)}")
            self.columns[column] = position
        self._names = names
        return head[at + 1 :]


def _head(rows: Iterator[Row]) -> list[Row]:
    head, cells = [], 0
    for row in rows:
        if len(row.cells) > MOST_COLUMNS:
            raise ValueError(f"line {row.line} has more than {MOST_COLUMNS:,} columns")
        head.append(row)
        cells += len(row.cells)
        if len(head) == HEAD_ROWS or (cells > _HEAD_CELLS and len(head) > 3):
            break
    return head


def _names_in(header: Row) -> list[str]:
    given = [cell.strip() for cell in header.cells]
    # Given names come first, so that none is changed to make room for one that is made up.
    order = sorted(range(len(given)), key=lambda at: not given[at])
    names = dict(zip(order, distinct_names([given[at] or f"column_{at + 1}" for at in order]), strict=True))
    return [names[at] for at in range(len(given))]


def _header_with(head: Sequence[Row], columns: Sequence[str]) -> int:
    """The first row that has all these names, and is set apart from any above it: else they may be its values."""
    wanted, most_above = set(map(_folded, columns)), 0
    for at, row in enumerate(head):
        if (count_filled(row) > most_above or row.after_blank) and wanted <= set(map(_folded, row.cells)):
            return at
        most_above = max(most_above, count_filled(row))
    # Among rows of data with no header, the first may well have fewer values than the next.
    with suppress(ValueError):
        at = find_header(head)
        if not wanted.isdisjoint(map(_folded, head[at].cells)):
            return at
    return 0


def _positions(columns: Sequence[str], names: Sequence[str]) -> Iterator[tuple[str, int | None]]:
    exact = {name: at for at, name in enumerate(names)}
    alike = defaultdict(list)
    for name in names:
        alike[_folded(name)].append(name)
    for column in columns:
        matches = [column] if column in exact else alike[_folded(column)]
        if len(matches) > 1:
            raise ValueError(f"the column {column!r} could be {matches[0]!r} or {matches[1]!r} of the header")
        yield column, exact[matches[0]] if matches else None


def _folded(name: str) -> str:
    """`First Name`, `first_name` and `firstName` are one name."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split())

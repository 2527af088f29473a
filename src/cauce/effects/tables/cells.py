"""Turns objects into rows of cells, for writing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from cauce.effects.tables.records import HEAD_ROWS, MOST_COLUMNS
from cauce.workflow.values import Json

T = TypeVar("T")
Cells = Iterator[Iterable[Json]]


class _LateColumn(Exception):
    pass


def cells_of(rows: Iterable[Json], columns: Sequence[str] | None) -> tuple[Sequence[str], Cells]:
    """The header, and each row's cells. Without `columns`, the rows are gone through once more, to find every name."""
    names = columns or _names_in(rows)
    return names, _cells(rows, names, None)


def in_one_pass(write: Callable[[Sequence[str], Cells], T], rows: Iterable[Json], columns: Sequence[str] | None) -> T:
    """As `write(*cells_of(…))`. The first rows nearly always have every name, and `write` starts over if not."""
    if not columns:
        with suppress(_LateColumn):
            names = _names_in(islice(rows, HEAD_ROWS))
            return write(names, _cells(rows, names, frozenset(names)))
    return write(*cells_of(rows, columns))


def _cells(rows: Iterable[Json], names: Sequence[str], only: frozenset[str] | None) -> Cells:
    for row in rows:
        if not isinstance(row, dict):
            yield _checked(row)
        elif only is None or only.issuperset(row):
            yield map(row.get, names)
        else:
            raise _LateColumn


def _names_in(rows: Iterable[Json]) -> list[str]:
    names: dict[str, Json] = {}
    for row in rows:
        if isinstance(row, dict):
            names.update(row)
            if len(names) > MOST_COLUMNS:
                raise ValueError(f"the rows have more than {MOST_COLUMNS:,} different keys")
    return list(names)


def _checked(row: Json) -> list[Json]:
    if not isinstance(row, list):
        raise ValueError("expected a list of objects, or a list of lists")
    return row

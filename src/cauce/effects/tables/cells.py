"""Turns objects into rows of cells, for writing."""

from collections.abc import Iterable, Iterator, Sequence

from cauce.effects.tables.records import MOST_COLUMNS
from cauce.workflow.values import Json


def cells_of(rows: Iterable[Json], columns: Sequence[str] | None) -> tuple[Sequence[str], Iterator[Iterable[Json]]]:
    """The header, and each row's cells. Without `columns`, the rows are gone through once more, to find every name."""
    names = columns or _names_in(rows)
    return names, (map(row.get, names) if isinstance(row, dict) else _checked(row) for row in rows)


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

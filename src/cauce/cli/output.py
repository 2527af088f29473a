"""What commands print. Results go to stdout and remarks to stderr, and nobody's text reaches either unescaped."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice, zip_longest
from typing import Any, NamedTuple, TypeAlias, TypeVar

import typer

from cauce.service.terminal import printable

T = TypeVar("T")

_STATUS_COLORS = {"success": "green", "error": "red", "running": "cyan", "waiting": "yellow", "queued": "yellow"}
_GAP = 2
_LONG_LIST = 1_000
_LEAST_LAST_COLUMN = 30


class Styled(NamedTuple):
    text: str
    color: str | None = None
    dim: bool = False


Cell: TypeAlias = Styled | str | int | list["Cell"] | None


def by_status(status: str, text: str | None = None) -> Styled:
    return Styled(text or status, _STATUS_COLORS.get(status))


def print_line(*cells: Cell, err: bool = False) -> None:
    typer.echo(_paint(_escaped(list(cells))).rstrip(), err=err)


def remark(*cells: Cell) -> None:
    print_line(*cells, err=True)


def json_text(value: Any, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    # JSON itself leaves some of the characters that steer a terminal as they are.
    escapes = {ord(char): json.dumps(char)[1:-1] for char in set(text) if char != "\n" and not char.isprintable()}
    return text.translate(escapes) if escapes else text


def print_json(value: Any, indent: int | None = 2) -> None:
    typer.echo(json_text(value, indent))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """One line a row, so that ids can be copied and lines searched. On a terminal, the last column is cut to fit."""
    from rich.cells import cell_len, set_cell_size

    table = [[[Styled(heading, dim=True)] for heading in headings]] if headings else []
    table += [[_escaped(cell) for cell in row] for row in rows]

    def width(cell: list[Styled]) -> int:
        return sum(cell_len(part.text) for part in cell)

    # A row's last cell may run on, under the columns that the row does not have.
    columns = zip_longest(*(row[:-1] for row in table), fillvalue=[])
    widths = [max(map(width, column)) + _GAP for column in columns]
    line_width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for *cells, last in table:
        room = max(line_width - sum(widths[: len(cells)]), _LEAST_LAST_COLUMN)
        if cells and width(last) > room:
            last = [last[0]._replace(text=set_cell_size("".join(part.text for part in last), room - 1) + "…")]
        padded = (_paint(cell) + " " * (full - width(cell)) for cell, full in zip(cells, widths, strict=False))
        typer.echo(("".join(padded) + _paint(last)).rstrip())


def collect(items: Iterator[T]) -> list[T]:
    """A whole list, with progress if it is long."""
    collected = list(islice(items, _LONG_LIST))
    if len(collected) == _LONG_LIST:
        with progress("Listing", done=len(collected)) as advance:
            for item in items:
                collected.append(item)
                advance()
    return collected


@contextmanager
def progress(doing: str, total: int | None = None, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields a function that counts one more. The bar is on stderr, and only if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = doing, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=total, completed=done)
        yield lambda: bar.advance(task)


def local_time(iso: str) -> str:
    try:
        return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError):
        return iso  # In this zone it is outside the years 1 to 9999.


def elapsed(started: str, ended: str | None) -> str:
    """Until now, if there is no end."""
    end = datetime.fromisoformat(ended) if ended else datetime.now(UTC)
    total_ms = max(round((end - datetime.fromisoformat(started)).total_seconds() * 1000), 0)
    if total_ms < 60_000:
        return f"{total_ms}ms" if total_ms < 1000 else f"{total_ms // 100 / 10}s"
    minutes, seconds = divmod(total_ms // 1000, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return f"{days}d{hours}h" if days else f"{hours}h{minutes}m" if hours else f"{minutes}m{seconds}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _escaped(cell: Cell) -> list[Styled]:
    if isinstance(cell, list):
        return [escaped for part in cell for escaped in _escaped(part)]
    if isinstance(cell, Styled):
        return [cell._replace(text=printable(cell.text))]
    return [Styled("" if cell is None else printable(str(cell)))]


def _paint(parts: list[Styled]) -> str:
    """Colours are dropped later, by `echo`, unless they go to a terminal."""
    plain = os.environ.get("NO_COLOR")
    return "".join(
        typer.style(text, fg=color, dim=dim or None) if text and (color or dim) and not plain else text
        for text, color, dim in parts
    )


def usage_text(usage: Any) -> str:
    cost = "cost unknown" if usage["costUsd"] is None else f"${usage['costUsd']:,.4f}"
    return f"{usage['inputTokens']:,} tokens in, {usage['outputTokens']:,} out, {cost}"

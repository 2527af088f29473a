"""Finds a file's delimiter from its first lines, some of which may be titles."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

_DELIMITERS = "\t;,|"
"""In order of preference: a comma is likelier than a tab or a semicolon to be part of a name."""
_QUOTED = re.compile(r'(?<![^\s;,|])(?:"[^"]*+(?:"|\Z))++')
_LINE_BREAK = re.compile(r"\r\n?|\n")


class Dialect(NamedTuple):
    delimiter: str
    is_padded: bool
    """A space follows each delimiter."""


def dialect_of(sample: str, delimiter: str | None) -> Dialect:
    lines = _LINE_BREAK.split(_QUOTED.sub('""', sample).strip("\r\n"))
    delimiter = delimiter or _delimiter_of([line for line in lines if line.strip()] or [""])
    # The widest row stands for the header. A title may be as wide, but has a blank line below it.
    header, _ = max(pairwise([*lines, ""]), key=lambda pair: (pair[0].count(delimiter), bool(pair[1].strip())))
    return Dialect(delimiter, f"{delimiter} " in header)


def _delimiter_of(rows: list[str]) -> str:
    """The one that runs through the most rows without a break. Titles and decimal commas each lack it somewhere."""
    runs = {each: _longest_run(rows, each) for each in _DELIMITERS}
    likely = [each for each, run in runs.items() if each in rows[0] or _is_table(run, rows, each)]
    return max(likely, key=lambda each: (len(runs[each]), runs[each][0].count(each)), default=",")


def _longest_run(rows: list[str], delimiter: str) -> list[str]:
    runs = (list(run) for has_it, run in groupby(rows, lambda row: delimiter in row) if has_it)
    return max(runs, key=len, default=[])


def _is_table(run: list[str], rows: list[str], delimiter: str) -> bool:
    """Rather than some texts of a single column that happen to hold the character."""
    if 2 * len(run) >= len(rows) and (len(run) > 1 or not any(each in rows[0] for each in _DELIMITERS)):
        return True
    return len(run) > 1 and run[-1] is rows[-1] and f"{delimiter} " not in run[0]

"""Finds the parameters of a statement, and the places among them where a literal would mean something else."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cauce.effects.sql.lexer import scan

_WORD = re.compile(r"[\w$]+|::|\S")
_AFTER_SORT_KEY = frozenset(
    {"", ",", ")", ";", "asc", "desc", "nulls", "using", "limit", "offset", "fetch", "for", "having", "order"}
    | {"window", "union", "intersect", "except", "on", "returning", "with"}
)
_AFTER_SORT_KEYS = frozenset({";", "select", "values", "window", "for", "returning", "set"})
_BEFORE_SORT_KEY = frozenset({"by", ",", "(", "rollup", "cube", "sets"})
_INTERVAL_FIELDS = {"year": 2, "month": 1, "day": 3, "hour": 10, "minute": 11, "second": 12}
"""Each field's bit in the modifier that Postgres stores for an interval type, from the largest field down."""
_ANY_PRECISION = 0xFFFF
_MARGIN = 6


class Spread(NamedTuple):
    """What to write from `start` to `end` if the parameter is the items of a list, and not one of them."""

    start: int
    end: int
    form: str


class Place(NamedTuple):
    """One `$n`."""

    number: int
    start: int
    end: int
    is_cast: bool
    is_sort_key: bool
    """It is a whole item of ORDER BY, GROUP BY or DISTINCT ON, where a literal is a column's position."""
    interval_modifier: int | None
    """It is cast to a type such as `interval day`, whose fields give a literal's bare number its unit."""
    spread: Spread | None


def places_in(sql: str) -> tuple[Place, ...]:
    margin = [("", 0, 0)] * _MARGIN
    words, starts, ends = zip(*margin, *_words(sql), *margin, strict=True)
    places = []
    among_sort_keys = [False]  # For each open bracket.
    for at, word in enumerate(words):
        if word in ("(", "["):
            inherits = word == "(" and among_sort_keys[-1] and words[at - 1] in _BEFORE_SORT_KEY
            among_sort_keys.append(inherits or words[at - 2 : at] == ("distinct", "on"))
        elif word in (")", "]") and len(among_sort_keys) > 1:
            among_sort_keys.pop()
        elif word == "by" or word in _AFTER_SORT_KEYS:
            among_sort_keys[-1] = words[at - 1 : at + 1] in (("order", "by"), ("group", "by"))
        elif word.startswith("$") and word[1:].isdecimal():
            places.append(
                Place(
                    int(word[1:]),
                    starts[at],
                    ends[at],
                    is_cast=words[at + 1] == "::" or words[at - 2 : at] == ("cast", "("),
                    is_sort_key=among_sort_keys[-1] and _stands_alone(words, at),
                    interval_modifier=_interval_modifier(words, at),
                    spread=_spread(words, at, starts, ends),
                )
            )
    return tuple(places)


def _words(sql: str) -> Iterator[tuple[str, int, int]]:
    """In lower case, each with its start and end. Comments are left out, and whatever is quoted is one `'`."""
    position = 0
    for kind, start, end in (*scan(sql), ("comment", len(sql), len(sql))):
        yield from ((word[0].lower(), *word.span()) for word in _WORD.finditer(sql, position, start))
        if kind != "comment":
            yield sql[start:end] if kind == "parameter" else "'", start, end
        position = end


def _brackets_around(words: Sequence[str], at: int) -> int:
    depth = 0
    while words[at - depth - 1] == "(" and words[at + depth + 1] == ")":
        depth += 1
    return depth


def _stands_alone(words: Sequence[str], at: int) -> bool:
    depth = _brackets_around(words, at)
    before, after = words[at - depth - 1], words[at + depth + 1]
    return before == "on" or (before in _BEFORE_SORT_KEY and after in _AFTER_SORT_KEY)


def _interval_modifier(words: Sequence[str], at: int) -> int | None:
    end = at + _brackets_around(words, at)
    cast, name, first, to, last = words[end + 1 : end + 6]
    if cast not in ("::", "as") or name != "interval" or first not in _INTERVAL_FIELDS:
        return None
    fields = list(_INTERVAL_FIELDS)
    covered = fields[fields.index(first) : fields.index(last if to == "to" and last in fields else first) + 1]
    return sum(1 << _INTERVAL_FIELDS[field] for field in covered) << 16 | _ANY_PRECISION


def _spread(words: Sequence[str], at: int, starts: Sequence[int], ends: Sequence[int]) -> Spread | None:
    match words[at - 3 : at], words[at + 1]:
        case ("not", "in", "("), ")":
            return Spread(starts[at - 3], ends[at + 1], " <> ALL({})")
        case (_, "in", "("), ")":
            return Spread(starts[at - 2], ends[at + 1], " = ANY({})")
        case (_, "array", "["), "]":
            return Spread(starts[at - 2], ends[at + 1], "({})")
    return None

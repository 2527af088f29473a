"""Patterns such as `DD/MM/YYYY HH:mm`, for writing and reading dates. Names are English on every machine."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.library.date_fields import DAYS, HALF_OF_DAY, MONTH_NAME, MONTHS, WEEKDAY, date_from
from cauce.workflow.templates.values import quoted

_MAX_READ_CHARS = 1_000


class _Token(NamedTuple):
    write: Callable[[datetime], str]
    reads: str
    """A pattern whose group is one of the `date_fields`."""


def _number(field: str, value: Callable[[datetime], int], width: int) -> _Token:
    # Beside another digit, only its full width tells where a padded number ends.
    digits = r"\d\d?" if width == 1 else r"\d\d|(?<!\d)\d(?!\d)"
    return _Token(lambda at: f"{value(at):0{width}}", f"(?P<{field}>{digits})")


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


_ZONE = r"(?P<zone>(?:GMT|UTC)?[-+]\d\d?(?::?\d\d)?|[A-Z]+(?:/[\w+-]+)*)"
_NUMBERS: dict[str, tuple[str, Callable[[datetime], int]]] = {
    "M": ("month", lambda at: at.month),
    "D": ("day", lambda at: at.day),
    "d": ("day", lambda at: at.day),
    "H": ("hour", lambda at: at.hour),
    "h": ("hour", lambda at: at.hour % 12 or 12),
    "m": ("minute", lambda at: at.minute),
    "s": ("second", lambda at: at.second),
}
_TOKENS = {letter * width: _number(*number, width) for letter, number in _NUMBERS.items() for width in (1, 2)} | {
    "YYYY": _Token(lambda at: f"{at.year:04}", r"(?P<year>\d{4})"),
    "YY": _Token(lambda at: f"{at.year % 100:02}", r"(?P<year>\d\d)"),
    "MMMM": _Token(lambda at: MONTHS[at.month - 1], MONTH_NAME),
    "MMM": _Token(lambda at: MONTHS[at.month - 1][:3], MONTH_NAME),
    "Do": _Token(lambda at: _ordinal(at.day), r"(?P<day>\d\d?)(?:st|nd|rd|th)"),
    "dddd": _Token(lambda at: DAYS[at.weekday()], WEEKDAY),
    "ddd": _Token(lambda at: DAYS[at.weekday()][:3], WEEKDAY),
    "SSS": _Token(lambda at: f"{at.microsecond // 1000:03}", r"(?P<fraction>\d{1,9})"),
    "A": _Token(lambda at: "AM" if at.hour < 12 else "PM", HALF_OF_DAY),
    "a": _Token(lambda at: "am" if at.hour < 12 else "pm", HALF_OF_DAY),
    "Z": _Token(lambda at: f"{at:%z}"[:3] + ":" + f"{at:%z}"[3:5], _ZONE),
    "ZZ": _Token(lambda at: f"{at:%z}"[:5], _ZONE),
}
_TOKENS |= {"yyyy": _TOKENS["YYYY"], "yy": _TOKENS["YY"], "EEEE": _TOKENS["dddd"], "EEE": _TOKENS["ddd"]}

_PIECE = re.compile(r"\[(?P<bracketed>[^\[\]]*)\]|'(?P<quoted>[A-Za-z]+)'|(?P<letters>%?[A-Za-zÀ-ÖØ-öø-ɏ]+)")
_SAME_LETTERS = re.compile(r"Do|(.)\1*")
_SURELY_A_TOKEN = re.compile(r"(Do|M+|D+|d+|H+|h+|A+|Z+|YY+|yy+|mm+|ss+|SSS+|EEE+)")
_OF_OTHER_LIBRARIES = frozenset({"LT", "LTS", "Qo", "Wo", "wo"})


def _pieces(pattern: str) -> Iterator[_Token | str]:
    position = 0
    for piece in _PIECE.finditer(pattern):
        yield pattern[position : piece.start()]
        position = piece.end()
        if word := piece["quoted"]:
            # Java and Luxon quote their text. Around a token, the quotes are themselves text.
            tokens = _only_tokens(word) if len(word) > 1 and _SURELY_A_TOKEN.search(word) else None
            yield from ["'", *tokens, "'"] if tokens else [word]
        elif letters := piece["letters"]:
            yield from _letters(letters, pattern)
        else:
            yield piece["bracketed"]
    yield pattern[position:]


def _letters(letters: str, pattern: str) -> list[_Token | str]:
    """Tokens, or a word that cannot be taken for any, such as `at` or `UTC`."""
    parts = [part for part in _SURELY_A_TOKEN.split(letters) if part]
    if len(parts) == 1 and _is_word(letters):
        return [letters]
    if tokens := _only_tokens(letters):
        return tokens
    if all(len(part) > 1 if part in _TOKENS else len(part) > 2 and _is_word(part) for part in parts):
        return [_TOKENS.get(part, part) for part in parts]
    raise Fault(
        f"{quoted(letters)} in the date pattern {quoted(pattern)} is not made of known tokens;"
        f" put text in brackets, as in [at]. The tokens are {' '.join(sorted(_TOKENS))}"
    )


def _only_tokens(letters: str) -> list[_Token | str] | None:
    groups = [group[0] for group in _SAME_LETTERS.finditer(letters)]
    return [_TOKENS.get(each, each) for each in groups] if set(groups) - {"T"} <= _TOKENS.keys() else None


def _is_word(letters: str) -> bool:
    if _SURELY_A_TOKEN.search(letters) or letters in _OF_OTHER_LIBRARIES or letters.startswith("%"):
        return False
    return len(set(letters)) > 1 or not letters.isascii()


@lru_cache(maxsize=256)
def _short_pieces(pattern: str) -> tuple[_Token | str, ...]:
    return tuple(_pieces(pattern))


def write_date(moment: datetime, pattern: str) -> str:
    pieces = _short_pieces(pattern) if len(pattern) <= _MAX_READ_CHARS else _pieces(pattern)
    return "".join(piece if isinstance(piece, str) else piece.write(moment) for piece in pieces)


def read_date(text: str, pattern: str) -> datetime:
    if len(pattern) > _MAX_READ_CHARS:
        raise Fault(f"a pattern for reading a date can have at most {_MAX_READ_CHARS:,} characters")
    pieces = _short_pieces(" ".join(pattern.split()))
    form = "".join(re.escape(piece) if isinstance(piece, str) else piece.reads for piece in pieces)
    try:
        match = re.fullmatch(form, " ".join(text.split()), re.ASCII | re.IGNORECASE)
    except re.error:
        raise Fault(f"the date pattern {quoted(pattern)} has a field twice; put text in brackets") from None
    expected = f"expected a date of the form {quoted(pattern)}, found {quoted(text)}"
    if match is None:
        raise Fault(expected)
    try:
        return date_from(match.groupdict())
    except ValueError as error:
        raise Fault(f"{expected}: {error}") from None

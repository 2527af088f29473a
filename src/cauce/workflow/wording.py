"""Pieces of error messages."""

import json
from collections.abc import Collection
from difflib import get_close_matches

from cauce.service.terminal import printable
from cauce.workflow.effort import spend_reading

_SHOWN_CHARS = 80
_LISTED_NAMES = 12
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=repr)
_UNITS_MS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1}


def show(value: object) -> str:
    """A user's value as short, printable JSON."""
    spend_reading(25)
    text = ""
    for piece in _ENCODER.iterencode(value[:_SHOWN_CHARS] if isinstance(value, str) else value):
        if len(text := text + piece) > _SHOWN_CHARS:
            break
    return printable(text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + "…")


def suggest(name: object, valid: Collection[str]) -> str:
    """The end of a message about a wrong name: the nearest valid one, else all of them if they are few."""
    wrong = str(name)[:_SHOWN_CHARS].casefold()
    spend_reading(50 + sum(8 + len(wrong) * min(len(candidate), 2 * len(wrong)) // 64 for candidate in valid))
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    if nearest := get_close_matches(wrong, by_folded, n=1):
        return f"; did you mean {show(by_folded[nearest[0]])}?"
    if 0 < len(valid) <= _LISTED_NAMES:
        return f"; expected one of {', '.join(map(show, valid))}"
    return ""


def no_such(kind: str, name: str) -> str:
    """Whoever deploys several workflows at once knows by this the warnings that the others will settle."""
    return f"there is no {kind} {show(name)}"


def show_duration(duration_ms: int) -> str:
    """As a definition would write it, such as `1h30m`."""
    text = ""
    for unit, unit_ms in _UNITS_MS.items():
        count, duration_ms = divmod(duration_ms, unit_ms)
        text += f"{count}{unit}" if count else ""
    return text or "0s"

"""How a template fails, and the phrases that its messages share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice

from cauce.workflow.effort import spend_reading

EXCERPT_LENGTH = 80
_NAMES_LISTED = 30


class TemplateSyntaxError(ValueError):
    """A template that can never render. `path` leads to its string inside the compiled value."""

    def __init__(self, message: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.path = path


class Fault(Exception):
    """An expression met data that it cannot work on. Leaves the package as a TEMPLATE_ERROR."""


def excerpt(text: str, start: int = 0, end: int | None = None) -> str:
    end = len(text) if end is None else end
    return text[start:end] if end - start <= EXCERPT_LENGTH else text[start : start + EXCERPT_LENGTH] + "…"


def listing(names: Collection[str]) -> str:
    shown = ", ".join(excerpt(name) for name in islice(names, _NAMES_LISTED))
    return shown if len(names) <= _NAMES_LISTED else f"{shown} and {len(names) - _NAMES_LISTED:,} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    by_folded = {candidate.casefold(): candidate for candidate in known}
    spend_reading(10 * len(by_folded))
    nearest = get_close_matches(excerpt(name).casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]}?" if nearest else ""

"""Cuts text into pieces at its most natural breaks, in linear time."""

from collections.abc import Iterator

_BREAKS = (
    ("\n#",),
    ("\n\n",),
    ("\n",),
    (". ", "? ", "! ", "。", "\uff1f", "\uff01"),
    ("; ", ", ", "\uff0c"),
    (" ", "\t"),
)
"""Best first: a heading, a paragraph, a line, a sentence, a clause, a word. The cut is after the first sign."""


def pieces_of(text: str, size: int, overlap: int) -> Iterator[str]:
    """Each has at most `size` characters, and repeats at most `overlap` of the one before."""
    text, start = text.replace("\r\n", "\n").strip(), 0
    while start < len(text):
        end = len(text) if len(text) - start <= size else _last_break(text, start + (size + overlap) // 2, start + size)
        if piece := text[start:end].strip():
            yield piece
        if end == len(text):
            return
        start = _first_break(text, end - overlap, end)


def _last_break(text: str, earliest: int, latest: int) -> int:
    for marks in _BREAKS:
        if (found := max(text.rfind(mark, earliest, latest + len(mark) - 1) for mark in marks)) >= 0:
            return found + 1
    return latest


def _first_break(text: str, earliest: int, latest: int) -> int:
    for marks in _BREAKS:
        if found := [at for mark in marks if (at := text.find(mark, earliest, latest - 1)) >= 0]:
            return min(found) + 1
    return earliest

"""Searching, replacing and splitting, by plain text or by regular expression."""

import re
from collections.abc import Iterator
from itertools import islice

from cauce.workflow.templates.library.registry import Callback, method
from cauce.workflow.templates.library.text import charge_search
from cauce.workflow.templates.meter import Meter
from cauce.workflow.templates.regex import Match, Regex
from cauce.workflow.values import Json

_REFERENCE = re.compile(r"\$(?:([$&])|([1-9])|<(\w+)>)")


def _find(meter: Meter, text: str, pattern: str | Regex) -> Iterator[Match]:
    if isinstance(pattern, Regex):
        yield from pattern.matches(meter, text)
        return
    charge_search(meter, text, pattern)
    position = 0
    while (start := text.find(pattern, position)) >= 0:
        meter.charge(4)
        yield Match(start, start + len(pattern), [pattern], {})
        position = start + max(len(pattern), 1)


def _as_regex(meter: Meter, pattern: str | Regex) -> Regex:
    return pattern if isinstance(pattern, Regex) else Regex.from_data(meter, pattern)


@method("test", Regex)
def test(meter: Meter, regex: Regex, text: str) -> bool:
    return regex.first(meter, text) is not None


@method("search", str)
def search(meter: Meter, text: str, pattern: str | Regex) -> int:
    match = _as_regex(meter, pattern).first(meter, text)
    return match.start if match else -1


@method("match", str)
def match(meter: Meter, text: str, pattern: str | Regex) -> Json:
    regex = _as_regex(meter, pattern)
    matches = _find(meter, text, regex)
    if regex.is_global:
        return [found.groups[0] for found in matches] or None
    return next((meter.assembled(found.groups) for found in matches), None)


@method("replace", str)
def replace(meter: Meter, text: str, pattern: str | Regex, replacement: str | Callback) -> str:
    is_global = isinstance(pattern, Regex) and pattern.is_global
    return _replaced(meter, text, islice(_find(meter, text, pattern), None if is_global else 1), pattern, replacement)


@method("replaceAll", str)
def replace_all(meter: Meter, text: str, pattern: str | Regex, replacement: str | Callback) -> str:
    if isinstance(pattern, str) and isinstance(replacement, str):
        charge_search(meter, text, pattern)
        count = text.count(pattern)
        meter.check_size(len(text) + count * (len(replacement) - len(pattern)))
        meter.charge(count // 16)
        return text.replace(pattern, replacement)
    return _replaced(meter, text, _find(meter, text, pattern), pattern, replacement)


def _replaced(
    meter: Meter, text: str, matches: Iterator[Match], pattern: str | Regex, replacement: str | Callback
) -> str:
    pieces, position = [], 0
    for found in matches:
        pieces.append(text[position : found.start])
        if not isinstance(replacement, str):
            pieces.append(meter.text(replacement(*found.groups)))
        else:
            pieces.append(_expanded(meter, replacement, found) if isinstance(pattern, Regex) else replacement)
        position = found.end
    return meter.join([*pieces, text[position:]])


def _expanded(meter: Meter, replacement: str, found: Match) -> str:
    def group(reference: re.Match[str]) -> str:
        symbol, number, name = reference.groups()
        known = {"$": "$", "&": found.groups[0]} if symbol else found.named
        if number:
            text = found.groups[int(number)] if int(number) < len(found.groups) else reference[0]
        else:
            text = known.get(symbol or name, reference[0])
        meter.charge(3 + len(text or "") // 100)
        return text or ""

    meter.charge(len(replacement) // 100)
    return _REFERENCE.sub(group, replacement)


@method("split", str)
def split(meter: Meter, text: str, separator: str | Regex, limit: int | None = None) -> list[Json]:
    if isinstance(separator, str):
        charge_search(meter, text, separator)
        meter.charge(text.count(separator) // 4)
        return (text.split(separator) if separator else list(text))[:limit]
    pieces: list[Json] = []
    position = 0
    for found in _find(meter, text, separator):
        if found.end > position and found.start < len(text):
            pieces += [text[position : found.start], *found.groups[1:]]
            position = found.end
    return meter.assembled([*pieces, text[position:]][:limit])

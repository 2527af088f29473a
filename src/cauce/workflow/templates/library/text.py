"""Methods of text. Lengths and positions count whole characters, so nothing here can cut one in half."""

import unicodedata
from collections.abc import Callable
from typing import Literal, cast

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.library.registry import function, method
from cauce.workflow.templates.meter import COPIED_PER_STEP, ITEMS_PER_STEP, Meter
from cauce.workflow.templates.values import UNDEFINED, Value, quoted
from cauce.workflow.values import Json

_SPACE = " \t\n\r\v\f\xa0\ufeff\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
"""As in JavaScript, with the byte order mark."""
_PLAIN: dict[str, Callable[[str], str]] = {
    "toUpperCase": str.upper,
    "toLowerCase": str.lower,
    "trim": lambda text: text.strip(_SPACE),
    "trimStart": lambda text: text.lstrip(_SPACE),
    "trimEnd": lambda text: text.rstrip(_SPACE),
}
_SWAPS_PER_STEP = 200


def _register_plain(name: str, change: Callable[[str], str]) -> None:
    @method(name, str)
    def plain(meter: Meter, text: str) -> str:
        return change(text)


for _name, _change in _PLAIN.items():
    _register_plain(_name, _change)


@function("String", scans=False)
@method("toString", str, bool, list, dict, scans=False)
def string(meter: Meter, value: Json) -> str:
    return meter.text(value)


@method("at", str, list, scans=False)
def at(meter: Meter, sequence: Json, index: int) -> Value:
    return sequence[index] if -len(sequence) <= index < len(sequence) else UNDEFINED


@method("slice", str, list, scans=False)
def slice_(meter: Meter, sequence: Json, start: int = 0, end: int | None = None) -> Json:
    part = sequence[start:end]
    if type(part) is list:
        meter.charge(len(part) // ITEMS_PER_STEP)
    return part


@method("charAt", str, scans=False)
def char_at(meter: Meter, text: str, index: int = 0) -> str:
    return text[index] if 0 <= index < len(text) else ""


@method("substring", str, scans=False)
def substring(meter: Meter, text: str, start: int, end: int | None = None) -> str:
    low, high = sorted((max(start, 0), len(text) if end is None else max(end, 0)))
    return text[low:high]


def charge_search(meter: Meter, text: str, part: str) -> None:
    """At worst, a search compares much of the part at every position."""
    meter.charge(len(text) * len(part) // (4 * COPIED_PER_STEP))


@method("includes", str)
def includes(meter: Meter, text: str, part: str) -> bool:
    return index_of(meter, text, part) >= 0


@method("indexOf", str)
def index_of(meter: Meter, text: str, part: str, start: int = 0) -> int:
    charge_search(meter, text, part)
    return text.find(part, max(start, 0))


@method("lastIndexOf", str)
def last_index_of(meter: Meter, text: str, part: str) -> int:
    charge_search(meter, text, part)
    return text.rfind(part)


@method("startsWith", str)
def starts_with(meter: Meter, text: str, part: str) -> bool:
    return text.startswith(part)


@method("endsWith", str)
def ends_with(meter: Meter, text: str, part: str) -> bool:
    return text.endswith(part)


@method("concat", str)
def concat(meter: Meter, text: str, *values: Json) -> str:
    return meter.join([text, *map(meter.text, values)])


@method("repeat", str)
def repeat(meter: Meter, text: str, count: int) -> str:
    if count < 0:
        raise Fault("cannot repeat text a negative number of times")
    meter.check_size(len(text) * count)
    return text * count if text else ""


@method("padStart", str, int)
def pad_start(meter: Meter, text: str, length: int, fill: str = " ") -> str:
    return _padding(meter, length - len(text), fill) + text


@method("padEnd", str, int)
def pad_end(meter: Meter, text: str, length: int, fill: str = " ") -> str:
    return text + _padding(meter, length - len(text), fill)


def _padding(meter: Meter, length: int, fill: str) -> str:
    meter.check_size(length)
    return (fill * (length // len(fill) + 1))[:length] if fill and length > 0 else ""


@method("normalize", str)
def normalize(meter: Meter, text: str, form: str = "NFC") -> str:
    if form not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise Fault(f"expected NFC, NFD, NFKC or NFKD, found {quoted(form)}")
    if text.isascii():
        return text
    meter.charge(len(text) // 2)
    # Putting a run of combining marks in order takes quadratic time.
    meter.charge(sum(len(word) ** 2 for word in text.split()) // _SWAPS_PER_STEP)
    return unicodedata.normalize(cast("Literal['NFC']", form), text)


@method("localeCompare", str)
def locale_compare(meter: Meter, text: str, other: str) -> int:
    left, right = ((normalize(meter, each, "NFD").casefold(), each) for each in (text, other))
    return (left > right) - (left < right)

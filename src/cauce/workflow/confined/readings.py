"""What the text of a form's field or a query's may stand for, when a schema wants something else."""

import math
import re
from collections.abc import Callable
from typing import Any, Final, TypeAlias

Json: TypeAlias = Any
LEFT_OUT: Final = object()

_INTEGER = re.compile(r"[+-]?[0-9]{1,4000}")
_DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
# A ticked checkbox sends "on".
_FLAGS = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(("false", "off", "no", "0"), False)


def read_number(value: Json) -> Json:
    if isinstance(value, str):
        text = value.strip()
        if _INTEGER.fullmatch(text):
            return int(text)
        if _DECIMAL.fullmatch(text) and math.isfinite(number := float(text)):
            return number
    return value


def _flag(value: Json) -> Json:
    return _FLAGS.get(value.strip().lower(), value) if isinstance(value, str) else value


def _left_blank(value: Json) -> Json:
    return LEFT_OUT if value == "" else value


def _list_of(read: Callable[[Json], Json]) -> Callable[[Json], Json]:
    """A field that is given once may still be meant as a list."""
    return lambda value: [read(item) for item in (value if isinstance(value, list) else [value])]


READINGS = (read_number, _flag, _left_blank, _list_of(lambda item: item), _list_of(read_number), _list_of(_flag))
"""In the order in which they are tried. One that does not apply gives the value back."""

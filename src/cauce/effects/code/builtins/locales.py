"""Formats for a locale with ICU, as browsers do. An option that is not understood is refused, never ignored."""

import re
from collections.abc import Container, Mapping
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from icu4py.messageformat import MessageFormat

Options = Mapping[str, Any]

_TAG = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?", re.IGNORECASE | re.ASCII)


def icu_format(style: str, tag: str, value: datetime | Decimal) -> str:
    """`style` is as in ICU's messages, such as `date, long` or `number, ::percent`."""
    return _message(style, tag).format({"value": value})


@lru_cache(maxsize=64)
def _message(style: str, tag: str) -> MessageFormat:
    if tag != "default" and not _TAG.fullmatch(tag):
        raise ValueError(f"expected a locale such as en-US, with no extension, found {tag[:50]}")
    return MessageFormat(f"{{value, {style}}}", "en_US" if tag == "default" else tag.replace("-", "_"))


def check_options(options: Options, known: Mapping[str, Container[Any] | None]) -> None:
    """`known` has the values that each option may have, or None for any text."""
    if not isinstance(options, dict):
        raise ValueError("the locale options must be an object")
    for name, value in options.items():
        values = known.get(name, ())
        if isinstance(value, dict | list) or not (isinstance(value, str) if values is None else value in values):
            raise ValueError(f"the locale option {name[:50]}: {str(value)[:50]} is not supported")

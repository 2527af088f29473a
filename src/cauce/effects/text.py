"""Bytes to text, as browsers read them (https://encoding.spec.whatwg.org)."""

from typing import Literal

import webencodings


def decode_text(content: bytes, charset: str | None = None, errors: Literal["strict", "replace"] = "strict") -> str:
    """A byte order mark decides, and is dropped. Then `charset` does, if it is known, and then UTF-8.

    Raises UnicodeError for bytes that the encoding lacks, unless `errors` has them replaced with U+FFFD.
    """
    text: str = webencodings.decode(content, webencodings.lookup(charset or "") or webencodings.UTF8, errors)[0]
    return text


def is_charset(label: str) -> bool:
    """Whether `decode_text` knows the label."""
    return webencodings.lookup(label) is not None

"""Bytes to text, as browsers read them (https://encoding.spec.whatwg.org)."""

import codecs
import io
from contextlib import suppress
from typing import Literal

import webencodings

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode_text(content: bytes, charset: str | None = None, errors: Literal["strict", "replace"] = "strict") -> str:
    """A byte order mark decides, and is dropped. Then `charset` does, if it is known, and then UTF-8.

    Raises UnicodeError for bytes that the encoding lacks, unless `errors` has them replaced with U+FFFD.
    """
    text: str = webencodings.decode(content, webencodings.lookup(charset or "") or webencodings.UTF8, errors)[0]
    return text


def open_text(stream: io.BufferedReader, charset: str | None) -> io.TextIOWrapper:
    """As `decode_text`, a little at a time. Line endings stay as they are."""
    start = stream.peek(3)[:3]
    encoding = webencodings.decode(start, webencodings.lookup(charset or "") or webencodings.UTF8, "replace")[1]
    stream.read(next((len(mark) for mark in _MARKS if start.startswith(mark)), 0))
    try:
        return io.TextIOWrapper(stream, encoding.codec_info.name, newline="")
    except LookupError:
        raise ValueError(f"the encoding {charset} cannot be read") from None


def is_charset(label: str) -> bool:
    """Whether `decode_text` knows the label."""
    return webencodings.lookup(label) is not None


def standard_label(label: str) -> str | None:
    """The standard's name for an encoding that is given by one of its labels, or by Python's, such as `latin-1`."""
    with suppress(LookupError, ValueError):
        encoding = webencodings.lookup(label) or webencodings.lookup(codecs.lookup(label).name.replace("_", "-"))
        return str(encoding.name) if encoding and encoding.name != "replacement" else None
    return None


def codec_of(label: str) -> codecs.CodecInfo:
    """For writing in an encoding that `is_charset`."""
    codec: codecs.CodecInfo = (webencodings.lookup(label) or webencodings.UTF8).codec_info
    return codec

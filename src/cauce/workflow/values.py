"""Users' data: JSON values, with integers exact at any size."""

from enum import Enum
from itertools import accumulate
from typing import Any, Final, TypeAlias

import msgspec

from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits

Json: TypeAlias = Any
"""None, bool, int, float, str, or a list or str-keyed dict of those. Never changed in place."""


class Missing(Enum):
    """The absence of a value, as distinct from null."""

    MISSING = "missing"


MISSING: Final = Missing.MISSING

dumps = msgspec.json.Encoder().encode
loads = msgspec.json.Decoder().decode

_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
"""As signed bytes, one level in and one out."""
_NO_MARKS = bytes(byte for byte in range(256) if byte not in b'[{]}"')


def is_empty(value: Json) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def parse_json(text: bytes | str, limits: Limits) -> Json:
    """Decode JSON from outside. Raises ValueError if it is malformed, and NodeError past a limit."""
    try:
        value = loads(text)
    except RecursionError:
        raise _too_deep(limits) from None
    _check_depth(text.encode() if isinstance(text, str) else text, limits)
    return value


def encode_payload(value: Json, limits: Limits) -> bytes:
    """Encode data that a run will carry. Raises NodeError past a limit."""
    try:
        text = dumps(value)
    except RecursionError:
        raise _too_deep(limits) from None
    except (TypeError, ValueError) as error:
        raise NodeError(ErrorType.UNKNOWN_ERROR, f"the data cannot be written as JSON: {error}") from None
    if len(text) > limits.max_json_depth:
        check_size(len(text), limits)
        _check_depth(text, limits)
    return text


def check_size(size_bytes: int, limits: Limits) -> None:
    if size_bytes > limits.max_payload_bytes:
        limit = limits.describe("max_payload_bytes")
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{size_bytes:,} bytes of data exceed {limit}")


def _check_depth(text: bytes, limits: Limits) -> None:
    """For valid JSON. Going by its text takes a fraction of the time of walking its value."""
    if text.count(b"[") + text.count(b"{") <= limits.max_json_depth:
        return
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_AS_STEPS, _NO_MARKS)
    outside_strings = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    if max(accumulate(memoryview(outside_strings).cast("b")), default=0) > limits.max_json_depth:
        raise _too_deep(limits)


def _too_deep(limits: Limits) -> NodeError:
    return NodeError(ErrorType.LIMIT_EXCEEDED, f"the data is nested deeper than {limits.describe('max_json_depth')}")

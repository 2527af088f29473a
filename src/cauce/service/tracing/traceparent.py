"""The W3C trace context as text: `00-TRACE-SPAN-FLAGS`. Empty text stands for no trace."""

import random
import re

_VALID = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


def valid_traceparent(header: str) -> str:
    return header if header and _VALID.fullmatch(header) else ""


def random_id(digits: int) -> str:
    """Ids are no secrets, so they are not worth a system call."""
    return f"{random.getrandbits(4 * digits):0{digits}x}"


def trace_id(traceparent: str) -> str:
    return traceparent[3:35]


def span_id(traceparent: str) -> str:
    return traceparent[36:52]


def flags(traceparent: str) -> int:
    return int(traceparent[53:], 16)


def is_sampled(traceparent: str) -> bool:
    return bool(traceparent) and traceparent[-1] in "13579bdf"


def with_span(traceparent: str, span: str) -> str:
    """Names another span of the same trace."""
    return f"{traceparent[:36]}{span}{traceparent[52:]}"

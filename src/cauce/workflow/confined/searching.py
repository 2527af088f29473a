"""The tasks of a condition's regular expression."""

from collections.abc import Iterator
from typing import Any

import re2

from cauce.workflow.confined.worker import Timer


def compile_pattern(source: str, max_bytes: int = 8 << 20) -> Any:
    """RE2's program, or why there is none."""
    options = re2.Options()
    options.log_errors = False
    options.max_mem = max_bytes
    try:
        return re2.compile(source, options)
    except re2.error as error:
        return error.args[0].decode(errors="replace")[:200]


def search(timer: Timer, source: str, text: str) -> Iterator[bool | str]:
    """Whether the pattern is found, or what is wrong with it."""
    timer.restart()
    pattern = compile_pattern(source)
    yield pattern if isinstance(pattern, str) else pattern.search(text.encode()) is not None

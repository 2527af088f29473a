"""Regular expressions, run by RE2, where one search takes time linear in the text."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import re2

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.meter import COPIED_PER_STEP, Meter
from cauce.workflow.templates.values import quoted

Match: TypeAlias = Any

_MAX_PATTERN_LENGTH = 2_000
_MAX_MEMORY_BYTES = 1024 * 1024
_MATCH_STEPS = 20
_STATES_PER_STEP = 64


class Regex:
    def __init__(self, pattern: str, flags: str = "") -> None:
        if not set(flags) <= set("gimsu"):
            raise Fault(f"expected flags among g, i, m, s and u, found {quoted(flags)}")
        if len(pattern) > _MAX_PATTERN_LENGTH:
            raise Fault(f"a regular expression can have at most {_MAX_PATTERN_LENGTH:,} characters")
        options = re2.Options()
        options.log_errors = False
        options.max_mem = _MAX_MEMORY_BYTES
        modes = "".join(mode for mode in "ims" if mode in flags)
        try:
            self._compiled = re2.compile(f"(?{modes}){pattern}" if modes else pattern, options)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace")
            raise Fault(
                f"bad regular expression ({reason}); look-around and back-references are not supported"
            ) from None
        self.is_global = "g" in flags

    @classmethod
    def from_data(cls, meter: Meter, pattern: str, flags: str = "") -> "Regex":
        # Charged as if it were never cached, so that the outcome does not depend on what ran before.
        meter.charge(_MATCH_STEPS + 4 * len(pattern) + 1_000 * pattern.lower().count("\\p"))
        regex = cls(pattern, flags)
        meter.charge(2 * regex._compiled.programsize)
        return regex

    def matches(self, meter: Meter, text: str) -> Iterator[Match]:
        # At worst every state of the program is live at every character, and each search reads on to the end.
        meter.charge(_MATCH_STEPS + len(text) * self._compiled.programsize // _STATES_PER_STEP)
        previous = None
        for match in self._compiled.finditer(text):
            meter.charge(_MATCH_STEPS + 4 * self._compiled.groups + (len(text) - match.end()) // COPIED_PER_STEP)
            # The binding finds an empty match twice if it had to move forward to reach it.
            if match.span() != previous:
                yield match
            previous = match.span()

    def first(self, meter: Meter, text: str) -> Match | None:
        return next(self.matches(meter, text), None)

"""Regular expressions, run by RE2, where one search takes time linear in the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import re2

from cauce.workflow.effort import spend_reading
from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.meter import COPIED_PER_STEP, Meter
from cauce.workflow.templates.regex_syntax import for_re2
from cauce.workflow.templates.values import quoted

MAX_PATTERN_LENGTH = 2_000
_MAX_MEMORY_BYTES = 1024 * 1024
_MATCH_STEPS = 20
_STATES_PER_STEP = 64
_GROUPS_PER_STATE = 16
_READING_STEPS = 100
_TOO_LARGE_STEPS = 20_000
_INLINE_FLAGS = re.compile(r"\(\?([a-zA-Z]+)[-:)]")
_NAMES_LINE_BREAK = re.compile(r"[\r\n]|\\(?:[rn]|[xu]\{?0+[ad]\b)", re.IGNORECASE)


class Match(NamedTuple):
    start: int
    end: int
    groups: list[str | None]
    """The whole match comes first."""
    named: dict[str, str | None]


def steps_to_compile(pattern: str) -> int:
    """As far as its text tells. Add twice the size of its program."""
    return _MATCH_STEPS + 4 * len(pattern) + 1_000 * pattern.lower().count("\\p")


class Regex:
    def __init__(self, pattern: str, flags: str = "") -> None:
        if not set(flags) <= set("gimsu"):
            raise Fault(f"expected flags among g, i, m, s and u, found {quoted(flags)}")
        if len(pattern) > MAX_PATTERN_LENGTH:
            raise Fault(f"a regular expression can have at most {MAX_PATTERN_LENGTH:,} characters")
        spend_reading(_READING_STEPS + steps_to_compile(pattern))
        options = re2.Options()
        options.log_errors = False
        options.max_mem = _MAX_MEMORY_BYTES
        modes = "".join(mode for mode in "ims" if mode in flags)
        every_mode = modes + "".join(_INLINE_FLAGS.findall(pattern))
        # RE2's ^ and $ know only \n. A pattern that cannot tell \r from it is shown a text that has only that.
        self._hides_cr = "m" in every_mode and not _NAMES_LINE_BREAK.search(pattern)
        must_reach_lf = "m" in every_mode and "$" in pattern and not self._hides_cr
        pattern = for_re2(pattern, dot_stops_at_cr="s" not in every_mode and not must_reach_lf)
        try:
            self._compiled = re2.compile(f"(?{modes}){pattern}" if modes else pattern, options)
        except re2.error as error:
            spend_reading(_TOO_LARGE_STEPS)
            reason = error.args[0].decode(errors="replace")
            raise Fault(
                f"bad regular expression ({reason}); look-around and back-references are not supported"
            ) from None
        self._names: dict[str, int] = self._compiled.groupindex
        spend_reading(2 * self._compiled.programsize)
        self.is_global = "g" in flags

    @classmethod
    def from_data(cls, meter: Meter, pattern: str, flags: str = "") -> "Regex":
        # Charged as if it were never cached, so that the outcome does not depend on what ran before.
        meter.charge(steps_to_compile(pattern))
        regex = cls(pattern, flags)
        meter.charge(2 * regex._compiled.programsize)
        return regex

    def matches(self, meter: Meter, text: str) -> Iterator[Match]:
        # At worst every state of the program is live at every character, and each search reads on to the end.
        # Each of those states has its own copy of the groups.
        states = self._compiled.programsize * (1 + self._compiled.groups // _GROUPS_PER_STATE)
        meter.charge(_MATCH_STEPS + len(text) * states // _STATES_PER_STEP)
        previous = None
        for match in self._compiled.finditer(text.replace("\r", "\n") if self._hides_cr else text):
            meter.charge(_MATCH_STEPS + 4 * self._compiled.groups + (len(text) - match.end()) // COPIED_PER_STEP)
            # The binding finds an empty match twice if it had to move forward to reach it.
            if match.span() != previous:
                spans = [match.span(group) for group in range(self._compiled.groups + 1)]
                meter.charge(sum(end - start for start, end in spans) // COPIED_PER_STEP)
                groups = [text[start:end] if start >= 0 else None for start, end in spans]
                named = {name: groups[group] for name, group in self._names.items()}
                yield Match(match.start(), match.end(), groups, named)
            previous = match.span()

    def first(self, meter: Meter, text: str) -> Match | None:
        return next(self.matches(meter, text), None)

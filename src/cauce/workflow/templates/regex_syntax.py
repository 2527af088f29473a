"""Rewrites what JavaScript's regular expressions say otherwise than RE2's."""

import re

_PIECE = re.compile(r"\\Q.*?(?:\\E|\Z)|\\.|\[\^\]|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]?|\.", re.DOTALL)
_ESCAPE = re.compile(
    r"\\u(?:\{(?P<point>[0-9a-fA-F]{1,6})\}|(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|(?P<unit>[0-9a-fA-F]{4}))|\\Q.*?(?:\\E|\Z)|\\.",
    re.DOTALL,
)
_WITHIN_A_LINE = r"[^\n\r\x{2028}\x{2029}]"


def for_re2(pattern: str, *, dot_stops_at_cr: bool) -> str:
    rewritten = {"[^]": r"[\s\S]"} | ({".": _WITHIN_A_LINE} if dot_stops_at_cr else {})
    return _ESCAPE.sub(_code_point, _PIECE.sub(lambda piece: rewritten.get(piece[0], piece[0]), pattern))


def _code_point(escape: re.Match[str]) -> str:
    if escape["high"]:
        return f"\\x{{{ord(bytes.fromhex(escape['high'] + escape['low']).decode('utf-16-be')):x}}}"
    return f"\\x{{{digits}}}" if (digits := escape["point"] or escape["unit"]) else escape[0]

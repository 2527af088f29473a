"""Time zones by name, and as a date's text gives them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from cauce.workflow.templates.errors import Fault, suggestion
from cauce.workflow.templates.values import quoted

_HOURS_AHEAD = {
    0: "Z UT UTC GMT WET",
    1: "CET WEST WAT",
    2: "CEST EET SAST CAT",
    3: "EEST MSK EAT",
    8: "AWST HKT SGT",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    -3: "ADT BRT",
    -4: "EDT AST",
    -5: "EST CDT",
    -6: "CST MDT",
    -7: "MST PDT",
    -8: "PST AKDT",
    -9: "AKST",
    -10: "HST",
}
"""North America's names are read as mail reads them. Others with several meanings, such as IST, are left out."""
_ABBREVIATIONS = {name: timezone(timedelta(hours=h)) for h, names in _HOURS_AHEAD.items() for name in names.split()}

_OFFSET = re.compile(r"(?:GMT|UTC?)? ?([-+\u2212])(?:(\d\d?)|(\d\d):?([0-5]\d)(?::?([0-5]\d))?|(\d):([0-5]\d))", re.I)
_WITH_REMARK = re.compile(r"(.*?\d|Z|GMT|UTC) ?(?:\([^()]*\)|\[[^\[\]]*\])|(.*?\d) [A-Z]{2,5}")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in files("tzdata").joinpath("zones").read_text().split()}


# ZoneInfo itself keeps only the last eight, and would read the others from disk again.
_load_zone = cache(ZoneInfo)


def zone_named(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    if name.lower() not in _zone_names():
        raise Fault(f"unknown time zone {quoted(name)}{suggestion(name, _zone_names().values())}")
    return _load_zone(_zone_names()[name.lower()])


def zone_written(text: str) -> tzinfo:
    """An offset, an abbreviation or a name. After an offset, a name only repeats it. Raises ValueError."""
    if remarked := _WITH_REMARK.fullmatch(text):
        text = remarked[1] or remarked[2]
    if text[:1] + text[-1:] in ("()", "[]"):
        text = text[1:-1]
    if offset := _OFFSET.fullmatch(text):
        sign, *parts = (part for part in offset.groups() if part)
        seconds = sum(int(part) * unit for part, unit in zip(parts, (3600, 60, 1), strict=False))
        if seconds < 24 * 3600:
            return timezone(timedelta(seconds=seconds if sign == "+" else -seconds))
    if text.upper() in _ABBREVIATIONS:
        return _ABBREVIATIONS[text.upper()]
    if "/" in text and text.lower() in _zone_names():
        return zone_named(text)
    raise ValueError(f"{quoted(text)} is no time zone, or has several meanings; write an offset such as +02:00")

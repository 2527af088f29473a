"""Reads the forms of date that have only one meaning. All of a text is read, or it is refused."""

import re
from datetime import datetime
from functools import cache

from cauce.workflow.templates.library.date_fields import HALF_OF_DAY, MONTH_NAME, WEEKDAY, date_from

_MAX_CHARS = 128
_COMMON = re.compile(r"\d{4}-\d\d-\d\d(?:T[01]\d:\d\d:\d\d(?:\.\d{3})?(?:Z|[-+][01]\d:[0-5]\d)?)?", re.ASCII)

_ZONE = r"(?P<zone>[-+\u2212(\[A-Z].*?)"
_SECOND = r"(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?"
_CLOCK = (
    rf"(?P<hour>\d\d?)(?:(?P<mark>[:.])(?P<minute>\d\d)(?:(?P=mark){_SECOND})?|(?= ?[AP]\.? ?M))(?: ?{HALF_OF_DAY})?"
)
_THEN_TIME = rf"(?:(?:,? at |, ?| - |[ :]){_CLOCK}(?: ?{_ZONE})?)?"
_ISO_CLOCK = rf"(?P<hour>\d\d)(?::?(?P<minute>\d\d)(?::?{_SECOND})?)?"
_THEN_ISO_TIME = rf"(?:[T _/@]{_ISO_CLOCK}(?: ?{HALF_OF_DAY})?(?: ?{_ZONE})?)?"
_ON = rf"(?:{WEEKDAY}\.?(?:, ?| ))?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})"
_FORMS = (
    rf"{_YEAR}(?P<dash>-?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d){_THEN_ISO_TIME}",
    rf"{_YEAR}-?W(?P<week>\d\d)(?:-?(?P<day_of_week>\d))?{_THEN_ISO_TIME}",
    rf"{_YEAR}(?P<dash>[-/.])(?P<month>\d\d?)(?P=dash)(?P<day>\d\d?){_THEN_TIME}",
    # With no time after it, `11 May 26` could begin with its year.
    rf"{_ON}{_DAY}\.?[-/ ]{MONTH_NAME}[.,]?[-/ ](?P<year>\d{{4}}|\d\d(?=,? )){_THEN_TIME}",
    rf"{_ON}{MONTH_NAME}\.?[- ]{_DAY}(?:, ?|[- ])(?P<year>\d{{4}}|\d\d(?=,? )){_THEN_TIME}",
    rf"{_ON}{MONTH_NAME} {_DAY} {_CLOCK}(?: {_ZONE})? {_YEAR}",
    rf"{_ON}{MONTH_NAME} {_DAY} {_CLOCK} {_YEAR} {_ZONE}",
    rf"{_ON}{_DAY} {MONTH_NAME} {_CLOCK}(?: {_ZONE})? {_YEAR}",
)
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d")


@cache
def _forms() -> list[re.Pattern[str]]:
    return [re.compile(form, re.ASCII | re.IGNORECASE) for form in _FORMS]


def read_date_text(text: str) -> datetime:
    """It has a zone only if the text does. Raises ValueError, whose message may be empty."""
    if _COMMON.fullmatch(text):
        return datetime.fromisoformat(text)
    if len(text) > _MAX_CHARS:
        raise ValueError("it is too long")
    text = " ".join(text.split())
    if match := next(filter(None, (form.fullmatch(text) for form in _forms())), None):
        return date_from(match.groupdict())
    raise ValueError("either the day or the month could be first: use parseDate" if _YEAR_LAST.match(text) else "")

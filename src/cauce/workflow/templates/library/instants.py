"""Instants. In a template, a date is text or milliseconds since 1970."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, tzinfo

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.library.date_text import read_date_text
from cauce.workflow.templates.library.zones import zone_named
from cauce.workflow.templates.meter import Meter
from cauce.workflow.templates.values import is_number, mismatch, quoted
from cauce.workflow.values import Json

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_DATE_STEPS = 60
_MILLISECOND_DIGITS = 13


@contextmanager
def within_calendar() -> Iterator[None]:
    try:
        yield
    except (OverflowError, ValueError):
        raise Fault("the date is outside the years 1 to 9999") from None


def instant(meter: Meter, date: Json, zone: str = "UTC") -> datetime:
    """The date as the clocks of that zone show it. Text with no offset is read in that zone."""
    meter.charge(_DATE_STEPS)
    clock = zone_named(zone)
    if type(date) is not str and not is_number(date):
        raise mismatch("a date", date)
    with within_calendar():
        moment = _parsed(date) if type(date) is str else _EPOCH + date * _MILLISECOND
        return in_zone(moment, clock)


def in_zone(moment: datetime, clock: tzinfo) -> datetime:
    # By way of UTC, which moves a time that daylight saving skips to one that exists.
    return (moment if moment.tzinfo else moment.replace(tzinfo=clock)).astimezone(UTC).astimezone(clock)


def _parsed(text: str) -> datetime:
    if len(text) == _MILLISECOND_DIGITS and text.isdecimal():
        return _EPOCH + int(text) * _MILLISECOND
    try:
        return read_date_text(text)
    except ValueError as error:
        expected = f"expected a date such as 2026-05-11 or 2026-05-11T09:30:00Z, found {quoted(text)}"
        raise Fault(f"{expected}: {error}".removesuffix(": ")) from None


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def iso_from_ms(epoch_ms: int) -> str:
    return iso(_EPOCH + epoch_ms * _MILLISECOND)

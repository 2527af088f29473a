"""Instants and zones. In a template, a date is ISO 8601 text or milliseconds since 1970."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, tzinfo
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from cauce.workflow.templates.errors import Fault, suggestion
from cauce.workflow.templates.meter import Meter
from cauce.workflow.templates.values import is_number, mismatch, quoted
from cauce.workflow.values import Json

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_DATE_STEPS = 60
_MAX_DATE_LENGTH = 64


@contextmanager
def within_calendar() -> Iterator[None]:
    try:
        yield
    except (OverflowError, ValueError):
        raise Fault("the date is outside the years 1 to 9999") from None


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
    if len(text) <= _MAX_DATE_LENGTH:
        for parse in (datetime.fromisoformat, parsedate_to_datetime):
            try:
                return parse(text.strip())
            except ValueError:
                continue
    raise Fault(f"expected a date such as 2026-05-11 or 2026-05-11T09:30:00Z, found {quoted(text)}")


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def iso_from_ms(epoch_ms: int) -> str:
    return iso(_EPOCH + epoch_ms * _MILLISECOND)

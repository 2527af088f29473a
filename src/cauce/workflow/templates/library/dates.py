"""Dates. The only clock is the context's, so a node that is tried again sees the same time."""

from calendar import monthrange
from datetime import UTC, datetime, timedelta

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.library.date_patterns import read_date, write_date
from cauce.workflow.templates.library.instants import in_zone, instant, iso, to_ms, within_calendar
from cauce.workflow.templates.library.registry import function, method
from cauce.workflow.templates.library.zones import zone_named
from cauce.workflow.templates.meter import Meter
from cauce.workflow.templates.values import UNDEFINED, Number, quoted
from cauce.workflow.values import Json

_ELAPSED_MS = {"millisecond": 1, "second": 1_000, "minute": 60_000, "hour": 3_600_000}
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "year": 12}
_UNITS = [*_ELAPSED_MS, *_DAYS, *_MONTHS]
_FIELD_STARTS = {"microsecond": 0, "second": 0, "minute": 0, "hour": 0, "day": 1, "month": 1}


def _unit(name: str) -> str:
    unit = name.lower().removesuffix("s")
    if unit not in _UNITS:
        raise Fault(f"expected the unit {', '.join(_UNITS)}, found {quoted(name)}")
    return unit


@function("now")
def now(meter: Meter, zone: str = "UTC") -> str:
    return to_zone(meter, meter.context.now_ms, zone)


@function("today")
def today(meter: Meter, zone: str = "UTC") -> str:
    return instant(meter, meter.context.now_ms, zone).date().isoformat()


@function("Date.now")
def now_ms(meter: Meter) -> int:
    return meter.context.now_ms


@function("Date")
@method("toISOString", str)
def date_(meter: Meter, date: Json = UNDEFINED) -> str:
    return iso(instant(meter, meter.context.now_ms if date is UNDEFINED else date))


@function("Date.parse")
@method("getTime", str)
def parse_ms(meter: Meter, date: Json) -> int:
    return to_ms(instant(meter, date))


@function("toUnix")
def to_unix(meter: Meter, date: Json) -> int:
    return parse_ms(meter, date) // 1000


@function("fromUnix")
def from_unix(meter: Meter, seconds: Number) -> str:
    return iso(instant(meter, seconds * 1000))


@function("toZone")
def to_zone(meter: Meter, date: Json, zone: str) -> str:
    return iso(instant(meter, date, zone))


@function("formatDate")
def format_date(meter: Meter, date: Json, pattern: str, zone: str = "UTC") -> str:
    meter.charge(4 * len(pattern))
    return write_date(instant(meter, date, zone), pattern)


@function("parseDate")
def parse_date(meter: Meter, text: str, pattern: str, zone: str = "UTC") -> str:
    # A pattern that has not just been seen is compiled.
    meter.charge(200 + 16 * len(pattern) + len(text))
    with within_calendar():
        return iso(in_zone(read_date(text, pattern), zone_named(zone)))


@function("dateParts")
def date_parts(meter: Meter, date: Json, zone: str = "UTC") -> dict[str, Json]:
    moment = instant(meter, date, zone)
    parts = {name: getattr(moment, name) for name in ("year", "month", "day", "hour", "minute", "second")}
    return parts | {"weekday": moment.isoweekday(), "week": moment.isocalendar().week}


@function("dateAdd")
def date_add(meter: Meter, date: Json, amount: Number, unit: str, zone: str = "UTC") -> str:
    moment, unit = instant(meter, date, zone), _unit(unit)
    with within_calendar():
        if unit in _ELAPSED_MS:
            moment = moment.astimezone(UTC) + timedelta(milliseconds=amount * _ELAPSED_MS[unit])
        elif unit in _DAYS:
            moment += timedelta(days=amount * _DAYS[unit])
        elif isinstance(amount, int):
            moment = _add_months(moment, amount * _MONTHS[unit])
        else:
            raise Fault(f"expected a whole number of {unit}s")
        return iso(in_zone(moment, zone_named(zone)))


def _add_months(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    first = moment.replace(year=year, month=month + 1, day=1)
    return first.replace(day=min(moment.day, monthrange(year, month + 1)[1]))


@function("dateDiff")
def date_diff(meter: Meter, end: Json, start: Json, unit: str, zone: str = "UTC") -> int:
    later, earlier, unit = instant(meter, end, zone), instant(meter, start, zone), _unit(unit)
    sign = 1 if to_ms(later) >= to_ms(earlier) else -1
    if sign < 0:
        later, earlier = earlier, later
    if unit in _ELAPSED_MS:
        return sign * ((to_ms(later) - to_ms(earlier)) // _ELAPSED_MS[unit])
    if unit in _DAYS:
        # Within one zone Python subtracts wall clocks, so a day of 23 hours still counts.
        return sign * (max((later - earlier).days, 0) // _DAYS[unit])
    months = (later.year - earlier.year) * 12 + later.month - earlier.month
    return sign * (max(months - (_add_months(earlier, months) > later), 0) // _MONTHS[unit])


@function("startOf")
def start_of(meter: Meter, date: Json, unit: str, zone: str = "UTC") -> str:
    moment, unit = instant(meter, date, zone), _unit(unit)
    cleared = [name for name in _UNITS if name != "week"].index("day" if unit == "week" else unit)
    starts: dict[str, Json] = dict(list(_FIELD_STARTS.items())[:cleared])
    with within_calendar():
        if unit == "week":
            moment -= timedelta(days=moment.weekday())
        return iso(in_zone(moment.replace(**starts), zone_named(zone)))

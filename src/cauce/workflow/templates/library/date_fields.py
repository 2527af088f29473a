"""Makes a date from the fields that were found in a text. Each of them counts, so they must agree."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta

from cauce.workflow.templates.library.zones import zone_written

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

# The names of these patterns' groups are the fields.
MONTH_NAME = f"(?P<month_name>{'|'.join(MONTHS)}|Sept|{'|'.join(name[:3] for name in MONTHS)})"
WEEKDAY = f"(?P<weekday>{'|'.join(DAYS)}|Tues|Thurs?|{'|'.join(name[:3] for name in DAYS)})"
HALF_OF_DAY = r"(?P<half>[AP])(?:M|\. ?M\.)"

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}


def date_from(found: Mapping[str, str | None]) -> datetime:
    """It has a zone only if the text did. Raises ValueError, saying why."""
    fields = {name: text for name, text in found.items() if text}
    day = _day(fields)
    hour, minute, second = _hour(fields), int(fields.get("minute", 0)), int(fields.get("second", 0))
    microsecond = int(fields.get("fraction", "")[:6].ljust(6, "0"))
    if (hour, minute, second, microsecond) == (24, 0, 0, 0) and day < date.max:
        day, hour = day + timedelta(days=1), 0
    zone = zone_written(fields["zone"]) if "zone" in fields else None
    return datetime(day.year, day.month, day.day, hour, minute, second, microsecond, zone)


def _day(fields: Mapping[str, str]) -> date:
    year = int(fields.get("year", 1900))
    if len(fields.get("year", "")) == 2:
        year += 1900 if year > 68 else 2000
    if "week" in fields:
        return date.fromisocalendar(year, int(fields["week"]), int(fields.get("day_of_week", 1)))
    month = int(fields.get("month", 1))
    if "month_name" in fields:
        month, number = _MONTH_NUMBERS[fields["month_name"][:3].lower()], month
        if "month" in fields and month != number:
            raise ValueError("it names two months")
    day = date(year, month, int(fields.get("day", 1)))
    weekday = DAYS[day.weekday()]
    if {"weekday", "year", "day"} <= fields.keys() and fields["weekday"][:3].title() != weekday[:3]:
        raise ValueError(f"that day is a {weekday}")
    return day


def _hour(fields: Mapping[str, str]) -> int:
    hour = int(fields.get("hour", 0))
    if "half" not in fields:
        return hour
    is_late = fields["half"] in "Pp"
    if hour > 12 and not is_late:
        raise ValueError(f"{hour} is no hour of the morning")
    return hour if hour > 12 else hour % 12 + 12 * is_late

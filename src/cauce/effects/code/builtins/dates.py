"""`toLocaleDateString` and its kin."""

from collections.abc import Container
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from cauce.effects.code.builtins.locales import Options, check_options, icu_format

_DATE_STYLES = {"full": "yMMMMEEEEd", "long": "yMMMMd", "medium": "yMMMd", "short": "yMd"}
_TIME_STYLES = {"medium": "ms", "short": "m"}
_DATE_FIELDS = {
    "year": {"numeric": "y", "2-digit": "yy"},
    "month": {"numeric": "M", "2-digit": "MM", "short": "MMM", "long": "MMMM", "narrow": "MMMMM"},
    "weekday": {"short": "E", "long": "EEEE", "narrow": "EEEEE"},
    "day": {"numeric": "d", "2-digit": "dd"},
}
_TIME_FIELDS = {
    "hour": {"numeric": "j", "2-digit": "j"},
    "minute": {"numeric": "m", "2-digit": "mm"},
    "second": {"numeric": "s", "2-digit": "ss"},
}
_OTHERS: dict[str, Container[object] | None] = {
    "timeZone": None,
    "dateStyle": _DATE_STYLES,
    "timeStyle": _TIME_STYLES,
    "hour12": (True, False),
    "hourCycle": ("h12", "h23"),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_MS = datetime(1583, 1, 1, tzinfo=UTC).timestamp() * 1000
"""Before it, ICU would count by the Julian calendar."""
_LAST_MS = datetime(9999, 12, 31, 23, 59, 59, 999_999, UTC).timestamp() * 1000


def format_date(epoch_ms: float | None, tag: str, options: Options, defaults: str) -> str:
    """`defaults` is what is shown if no field is asked for: `date`, `time`, `both`, or `any` for Intl's rule."""
    check_options(options, {**_DATE_FIELDS, **_TIME_FIELDS, **_OTHERS})
    if epoch_ms is None or not _FIRST_MS <= epoch_ms < _LAST_MS:
        raise ValueError("a date for a locale must be valid, and in the years 1583 to 9999")
    # ICU shows the time of the process's own zone, which is UTC.
    local = (_EPOCH + timedelta(milliseconds=epoch_ms)).astimezone(_zone(options.get("timeZone", "UTC")))
    wall = local.replace(tzinfo=UTC)
    has_style = "dateStyle" in options or "timeStyle" in options
    text = _by_styles(wall, tag, options) if has_style else _by_fields(wall, tag, options, defaults)
    return text.replace("\u202f", " ")  # Browsers too write a plain space before AM and PM.


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in files("tzdata").joinpath("zones").read_text().split()}


def _zone(name: str) -> tzinfo:
    if name.lower() not in _zone_names():
        raise ValueError(f"unknown timeZone {name[:50]}")
    return ZoneInfo(_zone_names()[name.lower()])


def _by_fields(wall: datetime, tag: str, options: Options, defaults: str) -> str:
    date, time = (
        "".join(forms[options[name]] for name, forms in fields.items() if name in options)
        for fields in (_DATE_FIELDS, _TIME_FIELDS)
    )
    nothing = not date and not time
    date = date or ("yMd" if defaults == "date" or (nothing and defaults != "time") else "")
    time = time or ("jms" if defaults == "time" or (nothing and defaults == "both") else "")
    style = f"date, ::{date}{time.replace('j', _hour_letter(options))}"
    text = icu_format(style, tag, wall)
    if options.get("hour") != "2-digit":
        return text
    # A skeleton cannot ask for this. The hour is where a neighbouring hour's text differs.
    other = icu_format(style, tag, wall.replace(hour=wall.hour + (1 if wall.hour % 12 < 5 else -1)))
    at = next((at for at, pair in enumerate(zip(text, other, strict=False)) if pair[0] != pair[1]), 0)
    is_one_digit = text[at].isdecimal() and not (text[at - 1 : at].isdecimal() or text[at + 1 : at + 2].isdecimal())
    return f"{text[:at]}{chr(ord(text[at]) - int(text[at]))}{text[at:]}" if is_one_digit else text


def _by_styles(wall: datetime, tag: str, options: Options) -> str:
    if any(name in options for name in (*_DATE_FIELDS, *_TIME_FIELDS)):
        raise ValueError("the locale options dateStyle and timeStyle cannot be mixed with single fields")
    date = icu_format(f"date, {options['dateStyle']}", tag, wall) if "dateStyle" in options else ""
    if "timeStyle" not in options:
        return date
    hour = _hour_letter(options)
    clock = hour + _TIME_STYLES[options["timeStyle"]]
    time = icu_format(f"time, {options['timeStyle']}" if hour == "j" else f"date, ::{clock}", tag, wall)
    if not date:
        return time
    # The locale's way to join the two shows in a skeleton of the same length.
    day = _DATE_STYLES[options["dateStyle"]]
    joined, own_date, own_time = (icu_format(f"date, ::{each}", tag, wall) for each in (day + clock, day, clock))
    return joined.replace(own_date, date).replace(own_time, time)


def _hour_letter(options: Options) -> str:
    if "hour12" in options:
        return "h" if options["hour12"] else "H"
    return {"h12": "h", "h23": "H"}.get(options.get("hourCycle", ""), "j")

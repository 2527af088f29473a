"""Checks of a schedule's cron expression and time zone."""

import re
from collections.abc import Iterator
from functools import cache
from zoneinfo import available_timezones

from croniter import croniter

from cauce.workflow.config import Location
from cauce.workflow.wording import show, suggest

_MAX_CRON_CHARS = 1000
# croniter draws R anew on each parse and needs a seed for H, so two schedulers would disagree.
_RANDOM_FIELD = re.compile(r"(?:^|[ ,])[RH](?![a-z])", re.IGNORECASE)
# To cron, `9-9` is 9 alone. croniter takes it for the whole cycle, and would fire every hour.
_RANGE_OF_ONE = re.compile(r"(?<![^ ,])0*(\w+)-0*\1(?:/0*[1-9][0-9]*)?(?![^ ,])", re.IGNORECASE)
_WEEKDAYS = re.compile(r"[1-7]|[0-7]([,-][0-7])+")
_NICKNAMES = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")


def check_cron(text: str) -> str:
    fields = text.split()
    expression = " ".join(fields)
    try:
        if len(text) > _MAX_CRON_CHARS:
            raise ValueError(f"it is longer than {_MAX_CRON_CHARS:,} characters")
        if expression.startswith("@"):
            if expression.lower() not in _NICKNAMES:
                raise ValueError(f"expected five fields, or one of {', '.join(_NICKNAMES)}")
        elif len(fields) not in (5, 6):
            raise ValueError(f"expected five fields, or six with seconds last, found {len(fields)}")
        if _RANDOM_FIELD.search(expression):
            raise ValueError("random and hashed fields (R, H) are not supported")
        expression = _RANGE_OF_ONE.sub(r"\1", expression)
        croniter.expand(expression, strict=True)
    except ValueError as error:
        raise ValueError(f"{show(text)} is not a valid cron expression: {error}{_if_seconds_first(fields)}") from None
    return expression


def seconds_look_first(expression: str) -> Iterator[tuple[Location, str]]:
    """Spring, Quartz and node-cron put seconds first. Their last field, the weekday, makes unlikely seconds."""
    if len(fields := expression.replace("?", "*").split()) != 6:
        return
    first, last = fields[0], fields[-1]
    unlikely = set(fields) != {"*"} if last == "*" else first != "*" and _WEEKDAYS.fullmatch(last)
    if unlikely and (advice := _if_seconds_first(fields)):
        when = "in every second" if last == "*" else f"at the seconds {last}"
        yield (), f"the sixth field is the seconds, so this fires {when} of each minute that matches{advice}"


def _if_seconds_first(fields: list[str]) -> str:
    if len(fields) != 6 or sum(map(len, fields)) > _MAX_CRON_CHARS:
        return ""
    moved = " ".join(fields[1:] if fields[0] == "0" else [*fields[1:], fields[0]])
    valid = not _RANDOM_FIELD.search(moved) and croniter.is_valid(moved, strict=True)
    return f"; if the first field is meant as seconds, write {show(moved)}" if valid else ""


def check_timezone(name: str) -> str:
    if name == "UTC":
        return name
    if zone := _zones().get(name.strip().casefold()):
        return zone
    raise ValueError(f"unknown time zone {show(name)}{suggest(name, _zones().values())}")


@cache
def _zones() -> dict[str, str]:
    # "localtime" would mean something else on each machine.
    return {zone.casefold(): zone for zone in available_timezones() - {"localtime"}}

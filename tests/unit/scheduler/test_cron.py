import random
from datetime import datetime
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest

from cauce.workflow.cron import instants, last_instants, next_instant

MADRID, NEW_YORK = "Europe/Madrid", "America/New_York"


def ms(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


# Madrid skips 02:00-03:00 on 2026-03-29, and repeats it on 2026-10-25.
CASES = {
    "a skipped daily time fires right after the gap": (
        "30 2 * * *", MADRID, "2026-03-28T00:00+01", "28T02:30+01 29T03:00+02 30T02:30+02"),
    "a repeated daily time fires once": (
        "30 2 * * *", MADRID, "2026-10-24T00:00+02", "24T02:30+02 25T02:30+02 26T02:30+01"),
    "also when asked during the second pass": (
        "30 2 * * *", MADRID, "2026-10-25T02:10+01", "26T02:30+01"),
    "the start of the gap": (
        "0 2 * * *", NEW_YORK, "2026-03-08T01:59:59-05", "08T03:00-04 09T02:00-04"),
    "the start of the repeat": (
        "0 1 * * *", NEW_YORK, "2026-11-01T00:00-04", "01T01:00-04 02T01:00-05"),
    "the end of the repeat": (
        "0 3 * * *", MADRID, "2026-10-25T00:00+02", "25T03:00+01 26T03:00+01"),
    "a skipped time and the end of the gap are one run": (
        "0 2,3 * * *", MADRID, "2026-03-29T00:00+01", "29T03:00+02 30T02:00+02"),
    "listed times in the repeat fire once each": (
        "0,30 2 * * *", MADRID, "2026-10-25T00:00+02", "25T02:00+02 25T02:30+02 26T02:00+01"),
    "noon stays noon": (
        "0 12 * * *", MADRID, "2026-03-28T00:00+01", "28T12:00+01 29T12:00+02"),
    "hourly in spring": (
        "30 * * * *", MADRID, "2026-03-29T01:00+01", "29T01:30+01 29T03:30+02 29T04:30+02"),
    "hourly in autumn": (
        "30 0-23 * * *", MADRID, "2026-10-25T02:00+02", "25T02:30+02 25T02:30+01 25T03:30+01"),
    "a frequent job within some hours": (
        "*/30 2 * * *", MADRID, "2026-10-25T00:00+02", "25T02:00+02 25T02:30+02 25T02:00+01 25T02:30+01 26T02:00+01"),
    "a gap at midnight": (
        "0 0 * * *", "America/Santiago", "2026-09-05T12:00-04", "06T01:00-03 07T00:00-03"),
    "a repeat before midnight": (
        "30 23 * * *", "America/Santiago", "2026-04-04T12:00-03", "04T23:30-03 05T23:30-04"),
    "a gap of half an hour": (
        "15 2 * * *", "Australia/Lord_Howe", "2026-10-03T12:00+10:30", "04T02:30+11 05T02:15+11"),
    "a skipped day": (
        "0 9 * * *", "Pacific/Apia", "2011-12-29T00:00-10", "29T09:00-10 31T00:00+14 31T09:00+14"),
    "seconds come last": (
        "0 9 * * * */30", "Asia/Kolkata", "2026-01-01T09:00:00.5+05:30", "01T09:00:30+05:30 02T09:00:00+05:30"),
}  # fmt: skip


@pytest.mark.parametrize(("cron", "zone", "after", "expected"), CASES.values(), ids=CASES)
def test_instants(cron, zone, after, expected):
    wanted = [ms(after[:8] + each) for each in expected.split()]
    assert list(islice(instants(cron, zone, ms(after)), len(wanted))) == wanted
    for earlier, later in pairwise(wanted):
        assert next_instant(cron, zone, earlier) == next_instant(cron, zone, later - 1) == later


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
@pytest.mark.parametrize(
    ("cron", "spacing_s", "start"),
    [("*/15 * * * *", 900, "00:00"), ("7 * * * *", 3600, "00:00"), ("* * * * * *", 1, "00:59:50")],
)
def test_a_frequent_job_keeps_its_spacing(cron, spacing_s, start, day):
    found = islice(instants(cron, MADRID, ms(f"{day}T{start}Z")), 24)
    assert {later - earlier for earlier, later in pairwise(found)} == {spacing_s * 1000}


@pytest.mark.parametrize("zone", [MADRID, NEW_YORK, "America/Havana", "Europe/Dublin", "Australia/Lord_Howe"])
@pytest.mark.parametrize("cron", ["30 0 * * *", "45 1 * * *", "15 2 * * *"])
def test_a_daily_job_fires_once_on_every_day_of_a_year(cron, zone):
    found = islice(instants(cron, zone, ms("2026-01-01T12:00Z")), 365)
    days = [datetime.fromtimestamp(each / 1000, ZoneInfo(zone)).toordinal() for each in found]
    assert days == list(range(days[0], days[0] + 365))


def test_rare_and_impossible_days():
    assert next_instant("0 0 29 2 *", "UTC", ms("2025-01-01T00:00Z")) == ms("2028-02-29T00:00Z")
    assert next_instant("0 0 31 2 *", "UTC", 0) is None


def test_the_last_instants_of_a_long_span():
    now = ms("2026-06-10T20:00:00.5Z")
    assert last_instants("* * * * * *", "UTC", 0, now, 2) == [now - 1_500, now - 500]
    assert last_instants("0 0 1 1 *", "UTC", 0, now, 1) == [ms("2026-01-01T00:00Z")]
    assert last_instants("0 0 1 1 *", "UTC", ms("2026-01-01T00:00Z"), now, 5) == []


def test_the_last_instants_of_a_dense_stretch_long_ago_are_found_without_visiting_it_all():
    end = ms("2026-02-01T00:00Z")
    assert last_instants("* * * 1 * *", "UTC", 0, ms("2026-11-19T00:00Z"), 3) == [end - 3_000, end - 2_000, end - 1_000]


@pytest.mark.parametrize("cron", ["* 9 * * *", "0 3 * * * *", "0 */2 * * *"])
def test_the_last_instants_are_the_end_of_all_instants(cron):
    after, draw = ms("2026-03-25T00:00Z"), random.Random(0)
    every = list(islice(instants(cron, MADRID, after), 700))
    for _ in range(10):
        until, limit = after + draw.randrange(9 * 86_400_000), draw.choice([1, 2, 50, 1000])
        assert last_instants(cron, MADRID, after, until, limit) == [each for each in every if each <= until][-limit:]

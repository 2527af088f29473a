"""All of a date's text is read, or it is refused. A pattern prints no token that it does not know."""

from random import Random

import pytest

from tests.support.templates import evaluate, failure

AFTERNOON = "2026-05-11T13:30:00.000Z"


@pytest.mark.parametrize(
    "text",
    [
        "May 11, 2026 1:30 PM",
        "May 11th, 2026 at 1:30\u202fp.m.",
        "Monday, 11 May 2026, 1.30pm",
        "Mon May 11 2026 15:30:00 GMT+0200 (Central European Summer Time)",
        "Mon, 11 May 2026 15:30:00 CEST",
        "Mon, 11 May 2026 06:30:00 -0700 (PDT)",
        "11 May 26 09:30 EDT",
        "Monday, 11-May-26 13:30:00 GMT",
        "11/May/2026:15:30:00 +0200",
        "11 May 2026 19:00 +05:30",
        "11 May 2026 7 PM UTC+5:30",
        "Mon May 11 13:30:00 2026",
        "Mon May 11 22:30:00 JST 2026",
        "Mon May 11 15:30:00 2026 +0200",
        "2026-05-11 15:30:00.000000123 +0200 CEST",
        "2026-05-11 15:30:00+02",
        "2026-05-11T15:30+02:00[Europe/Madrid]",
        "2026-05-11 15:30 Europe/Madrid",
        "2026-05-11 01:30 PM",
        " 2026/5/11 1:30:00 pm utc\n",
        "20260511T133000z",
        "2026-W20-1T13:30",
        "2026-05-10T24:00-13:30",
        "1778506200000",
    ],
)
def test_forms_with_one_meaning(text):
    assert evaluate("Date(text)", {"text": text}) == AFTERNOON


def test_a_zone_in_the_text_comes_before_the_default():
    assert evaluate("toZone('11 May 2026 13:30 -0000', 'Asia/Tokyo')", {}) == "2026-05-11T22:30:00.000+09:00"
    assert evaluate("toZone('May 11, 2026 12:05 AM', 'Asia/Tokyo')", {}) == "2026-05-11T00:05:00.000+09:00"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("11 May 2026 15:30 IST", "several meanings"),
        ("11 May 2026 15:30 or later", "no time zone"),
        ("11 May 2026 15:30 +0200 tomorrow", "no time zone"),
        ("2026-05-11T15:30+02:99", "no time zone"),
        ("11 May 2026 15:30 AM", "morning"),
        ("Tue, 11 May 2026 15:30 GMT", "a Monday"),
        ("2026-02-30", "out of range"),
        ("01/02/2026", "parseDate"),
        ("9999-12-31T23:59:59-05:00", "years 1 to 9999"),
        *((text, "expected a date") for text in ("2026-05-11-05:00", "2026-05-11T10.5", "11 May 26", "1778506200")),
    ],
)
def test_what_would_be_half_read_is_refused(text, cause):
    assert cause in failure("Date(text)", {"text": text}).message


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("h:mm a", "1:30 pm"),
        ("EEEE, MMMM Do YYYY at H:m:s UTC", "Monday, May 11th 2026 at 13:30:0 UTC"),
        ("YYYY-MM-DDTHH:mm:ss.SSSZZ", "2026-05-11T13:30:00.000+0000"),
        ("yyyy-MM-dd'T'HH:mm'Z'", "2026-05-11T13:30Z"),
        ("'YYYYMMDD' MMM 'YY", "'20260511' May '26"),
        ("reportYYYYMMDD", "report20260511"),
        ("D [de] MMMM à HH[h]", "11 de May à 13h"),
        ("YYYY年M月D日", "2026年5月11日"),
    ],
)
def test_writing(pattern, text):
    assert evaluate("formatDate(at, pattern)", {"at": AFTERNOON, "pattern": pattern}) == text


@pytest.mark.parametrize(
    "pattern", ["X", "YYYY-ww", "DDD", "YYY", "HH:mm z", "%Y-%m-%d", "%d", "D de MMMM", "HH GMT", "LT"]
)
def test_an_unknown_token_is_refused(pattern):
    for call in ("formatDate(0, pattern)", "parseDate('1', pattern)"):
        assert "put text in brackets" in failure(call, {"pattern": pattern}).message


@pytest.mark.parametrize(
    ("text", "pattern", "moment"),
    [
        ("11/5/2026 1:30 PM", "DD/MM/YYYY H:mm A", AFTERNOON),
        ("11.05.26  15:30 CEST", "DD.MM.YY HH:mm Z", AFTERNOON),
        ("2026-05-11 12:30", "YYYY-MM-DD hh:mm", "2026-05-11T12:30:00.000Z"),
        ("930", "Hmm", "1900-01-01T09:30:00.000Z"),
        ("2026111", "YYYYMMDD", None),
        ("Tue 11 May 2026", "ddd D MMM YYYY", None),
        ("11/05/2026 13:30", "DD/MM/YYYY", None),
        ("11 11", "DD DD", None),
    ],
)
def test_reading_by_a_pattern(text, pattern, moment):
    data = {"text": text, "pattern": pattern}
    if moment:
        assert evaluate("parseDate(text, pattern)", data) == moment
    else:
        assert pattern in failure("parseDate(text, pattern)", data).message


@pytest.mark.parametrize(
    "pattern", ["ddd, DD MMM YYYY HH:mm:ss ZZ", "dddd, MMMM Do, YYYY [at] h:mm:ss a Z", "YYYYMMDDTHHmmssZZ"]
)
def test_what_is_written_reads_back(pattern):
    random = Random(pattern)
    for _ in range(100):
        zone = random.choice(["UTC", "Asia/Kathmandu", "America/St_Johns"])
        data = {"at": random.randrange(2**32) * 1000, "pattern": pattern, "zone": zone}
        read = "[formatDate(at, pattern, zone)].flatMap(text => [text, parseDate(text, pattern)]).map(Date.parse)"
        assert evaluate(read, data) == [data["at"]] * 2

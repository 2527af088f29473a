import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.effects.media import read_json, read_text
from cauce.workflow.limits import Limits
from cauce.workflow.values import loads


@pytest.mark.parametrize(
    ("content_type", "content", "text"),
    [
        ("", "é".encode(), "é"),
        ("text/plain; charset=ISO-8859-1", b"\x80", "€"),
        ("text/plain; charset=utf-8, text/plain; charset=koi8-r", b"\xd1", "я"),
        ("image/svg+xml", b"<svg/>", "<svg/>"),
        ("application/sql; charset=utf-8", b"select", "select"),
        ("application/sql", b"select", None),
        ("application/x-thing; charset=latin1", b"\x00\x01", None),
        ("application/pdf; charset=utf-8", b"%PDF", None),
        ("application/octet-stream;charset=UTF-8", b"abc", None),
        ("application/vnd.ms-excel; charset=latin1", b"abc", None),
        ("text/plain; charset=utf-8", b"\xe9", None),
    ],
)
def test_text_is_told_from_a_file(content_type, content, text):
    assert read_text(content, content_type) == text


@pytest.mark.parametrize(
    ("charset", "written"),
    [
        ("utf8mb4", "utf-8"),
        ("iso-8859-1", "utf-8"),
        ("utf-16", "utf-8"),
        ("iso-8859-1", "cp1252"),
        ("iso-8859-1", "utf-8-sig"),
        (None, "utf-16"),
        ("utf-16be", "utf-16-be"),
    ],
)
def test_json_is_json_whatever_its_label(charset, written):
    assert read_json('["é€"]'.encode(written), charset, Limits()) == (["é€"], '["é€"]'.encode())


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(["\\ud83d", "\\uDE00", "\\uDBFF", "\\\\", "ud83d", "\\u00e9", "é", '\\"'])))
def test_a_lone_surrogate_is_replaced_and_nothing_else_is(pieces):
    document = f'"{"".join(pieces)}"'
    expected = json.loads(document).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    value, text = read_json(document.encode(), None, Limits())
    assert value == loads(text) == expected

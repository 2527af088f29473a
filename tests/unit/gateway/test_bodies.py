import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.gateway.problems import Problem
from cauce.gateway.webhooks.bodies import read_data
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import loads

LIMITS = Limits()
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=B"


def multipart(*parts):
    return b"".join(b"--B\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n" % part for part in parts) + b"--B--\r\n"


def file(name, content_type, encoded):
    return {"filename": name, "contentType": content_type, "base64": encoded}


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("application/json", b'{"q": 123456789012345678901234567890}', {"q": 123456789012345678901234567890}),
        ("Application/Vnd.Api+JSON; charset=UTF-8", b'\xef\xbb\xbf{"a": 1}', {"q": "1", "a": 1}),
        ("application/json; charset=utf-16", '{"a": "é"}'.encode("utf-16"), {"q": "1", "a": "é"}),
        ("application/json", b"[1]", [1]),
        ("application/json", b"null", None),
        ("application/json", b"", {"q": "1"}),
        (FORM, b"t=a&t=b&n=Jos%C3%A9+M&e=", {"q": "1", "t": ["a", "b"], "n": "José M", "e": ""}),
        (f"{FORM}; charset=windows-1252", b"q=%80", {"q": "€"}),
        (FORM, b"q=Jos%E9+%80&charset=windows-1252", {"q": "José €", "charset": "windows-1252"}),
        (FORM, b"_charset_=Shift_JIS&q=%83e", {"_charset_": "Shift_JIS", "q": "テ"}),
        (FORM, b"charset=latin1&q=%C3%A9", {"charset": "latin1", "q": "é"}),
        (FORM, b"\xef\xbb\xbfq=Jos%E9&\xc3\xa9=", {"q": "Jos\ufffd", "é": ""}),
        ("application/json; charset=utf8mb4", b'["\\ud83d"]', ["\ufffd"]),
        ("text/plain; charset=klingon", b"a", {"q": "1", "body": "a"}),
        ("text/plain", "é".encode("utf-16"), {"q": "1", "body": "é"}),
        ("text/plain; charset=utf-8", b"\xff", {"q": "1", "body": file("body", "text/plain; charset=utf-8", "/w==")}),
        ("image/png; charset=latin1", b"abc", {"q": "1", "body": file("body", "image/png; charset=latin1", "YWJj")}),
        (
            MULTIPART,
            multipart((b'name="q"', b"\x80"), (b'name="f"; filename="\xf1"', b"abc"), (b'name="_charset_"', b"cp1252")),
            {"q": "€", "f": file("ñ", "application/octet-stream", "YWJj"), "_charset_": "cp1252"},
        ),
        (
            MULTIPART,
            multipart((b"name=q; filename=\"=?utf-8?B?w7E=?=\"; filename*=utf-8''%C3%B1", b"abc")),
            {"q": file("ñ", "application/octet-stream", "YWJj")},
        ),
        ("text/plain; charset=iso-8859-15", b"5 \xa4", {"q": "1", "body": "5 €"}),
        ("application/soap+xml", "\ufeff<é/>".encode(), {"q": "1", "body": "<é/>"}),
        ("text/csv", b"\xe9", {"q": "1", "body": file("body", "text/csv", "6Q==")}),
        ("image/png", b"abc", {"q": "1", "body": file("body", "image/png", "YWJj")}),
        ("", b"hello", {"q": "1", "body": "hello"}),
        ("", b"\xff", {"q": "1", "body": file("body", "application/octet-stream", "/w==")}),
        (
            MULTIPART,
            multipart(
                (b'name="q"', b"x\r\ny"),
                (b'name="q"', "é".encode()),
                ('name="f"; filename="año.txt"'.encode(), b"abc"),
                (b'name="unchosen"; filename=""', b""),
            ),
            {"q": ["x\r\ny", "é"], "f": file("año.txt", "application/octet-stream", "YWJj")},
        ),
    ],
)
def test_the_body_is_laid_over_the_query(content_type, body, expected):
    data, encoded = read_data(body, content_type, {"q": "1"}, LIMITS)
    assert data == loads(encoded) == expected


def test_json_without_a_query_is_passed_on_as_it_came():
    body = b'{ "a" : 1.10 }'
    assert read_data(body, "application/json", {}, LIMITS)[1] == body


@pytest.mark.parametrize(
    ("content_type", "body", "status", "cause"),
    [
        ("application/json", b'{"a": ', 400, "not valid JSON"),
        ("application/json", b'"\xff"', 400, "UTF-8"),
        (FORM, b"a&" * 10_001, 413, "10,000 fields"),
        ("multipart/form-data", b"x", 400, "boundary"),
        (MULTIPART, multipart((b'name="a"', b"1"))[:-8], 400, "ends before"),
        (MULTIPART, multipart((b'filename="a"', b"1")), 400, "no name"),
    ],
    ids=range(6),
)
def test_a_bad_body_is_refused_with_its_cause(content_type, body, status, cause):
    with pytest.raises(Problem, match=cause) as refusal:
        read_data(body, content_type, {}, LIMITS)
    assert refusal.value.status == status


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.sampled_from(["application/json", FORM, MULTIPART, "text/plain", ""]),
    st.sampled_from(["", "utf-7", "utf-16", "idna", "hex", "unicode_escape", "é", "\x01"]),
    st.lists(st.sampled_from([b"--B", b"--", b"\r\n", b"a=", b"+2AA-", b"\\ud800", b"%", b"[", b'"']) | st.binary()),
)
def test_any_body_gives_json_or_a_refusal(media_type, charset, pieces):
    content_type = f"{media_type}; charset={charset}" if charset else media_type
    try:
        data, encoded = read_data(b"".join(pieces), content_type, {}, LIMITS)
    except (Problem, NodeError):
        return
    assert loads(encoded) == data

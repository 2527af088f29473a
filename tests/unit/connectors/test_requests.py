import pytest

from cauce.workflow.errors import NodeError
from tests.support.connectors import SERVER, TEXT, content, operation, param, record, request_for

LIST, OBJECT = ["a b", "c,d"], {"x": 1, "y": "&"}
FILE = {"filename": "a.png", "contentType": "image/png", "base64": "aGk="}


@pytest.mark.parametrize(
    ("style", "explode", "written"),
    [
        (None, None, ["5", "a%20b,c%2Cd", "x,1,y,%26"]),
        ("simple", True, ["5", "a%20b,c%2Cd", "x=1,y=%26"]),
        ("label", False, [".5", ".a%20b,c%2Cd", ".x,1,y,%26"]),
        ("label", True, [".5", ".a%20b.c%2Cd", ".x=1.y=%26"]),
        ("matrix", False, [";p=5", ";p=a%20b,c%2Cd", ";p=x,1,y,%26"]),
        ("matrix", True, [";p=5", ";p=a%20b;p=c%2Cd", ";x=1;y=%26"]),
    ],
)
def test_styles_in_a_path(style, explode, written):
    called = operation(param("p", "path", {}, style=style, explode=explode), path="/{p}")
    urls = [request_for(called, params={"p": value})["url"] for value in (5, LIST, OBJECT)]
    assert urls == [f"{SERVER}/{each}" for each in written]


@pytest.mark.parametrize(
    ("how", "value", "query"),
    [
        ({}, False, "p=false"),
        ({}, "", "p="),
        ({}, LIST, "p=a%20b&p=c%2Cd"),
        ({}, OBJECT, "x=1&y=%26"),
        ({"explode": False}, LIST, "p=a%20b,c%2Cd"),
        ({"explode": False}, OBJECT, "p=x,1,y,%26"),
        ({"style": "pipeDelimited"}, [1, 2], "p=1%7C2"),
        ({"style": "spaceDelimited", "explode": True}, [1, 2], "p=1&p=2"),
        ({"style": "deepObject"}, {"a": [{"b": 1}], "c": None}, "p%5Ba%5D%5B0%5D%5Bb%5D=1"),
        ({"allowReserved": True}, "a/b&c=d#", "p=a/b%26c%3Dd%23"),
        (content({}), {"a": 1}, "p=%7B%22a%22%3A1%7D"),
    ],
)
def test_styles_in_a_query(how, value, query):
    request = request_for(operation(param("p", schema={}, **how)), {"v": value}, params={"p": "{{v}}"})
    assert request["url"] == f"{SERVER}/orders?{query}"


def test_headers_cookies_and_what_is_sent_unasked():
    called = operation(
        param("X-Ids", "header", {}),
        param("sid", "cookie"),
        param("version", required=True, schema={"enum": ["2"]}),
        param("limit", schema={"default": 10}),
        param("X-Mode", "header", required=True, schema={"default": "a"}),
    )
    request = request_for(called, params={"X-Ids": [1, 2], "sid": "a; b", "limit": None}, headers={"x-mode": "b"})
    assert request["url"] == f"{SERVER}/orders?version=2"
    assert request["headers"] == {"X-Ids": "1,2", "Cookie": "sid=a%3B%20b", "x-mode": "b"}


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"id": ""}, "cannot be part of a path"),
        ({"id": ".."}, "cannot be part of a path"),
        ({"file": "a/../../b"}, "cannot be part of a path"),
        ({"id": None}, "params.id: a value is required"),
        ({"ids": []}, "params.ids: a value is required"),
        ({"idz": 1}, "unknown parameter"),
        ({"X-Note": "a\r\nX-Other: b"}, "line break"),
    ],
)
def test_a_value_cannot_change_what_is_asked(params, cause):
    called = operation(param("ids", required=True), param("X-Note", "header"), path="/{id}/{+file}")
    good = {"id": "a/?#", "file": "/b/c?", "ids": 1}
    assert request_for(called, good, params="{{_input}}")["url"] == f"{SERVER}/a%2F%3F%23/b/c%3F?ids=1"
    with pytest.raises(NodeError, match=cause):
        request_for(called, good | params, params="{{_input}}")


FORM = "application/x-www-form-urlencoded"
UPLOAD = content(record(scan={"format": "binary"}), "multipart/form-data")


@pytest.mark.parametrize(
    ("described", "body", "sent"),
    [
        (content({}) | {"required": True}, None, ("json", {}, None)),
        (
            content({}, "application/merge-patch+json"),
            {"a": None},
            ("json", {"a": None}, "application/merge-patch+json"),
        ),
        (content({}, "application/*+json"), [1], ("json", [1], None)),
        (content(TEXT), "{{text}}", ("json", "<&>", None)),
        (
            content({}, FORM, encoding={"items": {"style": "deepObject", "explode": True}}),
            {"items": [{"price": 1}], "tags": ["a", "b"]},
            ("form", {"items[0][price]": "1", "tags": ["a", "b"]}, None),
        ),
        ({"content": content({})["content"] | UPLOAD["content"]}, {"scan": FILE}, ("multipart", {"scan": FILE}, None)),
        (content({}, "image/*"), FILE, ("file", FILE, None)),
        (content({}, "application/xml"), "<a>{{text}}</a>", ("text", "<a>&lt;&amp;&gt;</a>", "application/xml")),
    ],
)
def test_a_body_is_encoded_as_the_operation_asks(described, body, sent):
    request = request_for(operation(requestBody=described), {"text": "<&>"}, body=body)
    assert (request["bodyType"], request["body"], request.get("headers", {}).get("Content-Type")) == sent

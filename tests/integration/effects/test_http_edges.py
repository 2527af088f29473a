"""Answers as servers really send them."""

import base64
import gzip

import brotli
import pytest

from tests.support.local import free_port
from tests.support.mock_api import HANG_UP, MockApi, reply

JSON = {"Content-Type": "application/json"}


def redirect(to, status=302, cookies=()):
    return reply(b"", status, {"Location": to, "Set-Cookie": list(cookies)})


async def test_codings_are_undone_in_reverse(nodes, api):
    packed = brotli.compress(gzip.compress(b"[1]"))
    assert await nodes.output(
        "http", url=api.route("/", reply(packed, 200, JSON | {"Content-Encoding": ["gzip", "br"]}))
    ) == [1]


@pytest.mark.parametrize(("coding", "retryable"), [("compress", False), ("gzip", True)])
async def test_packed_bytes_are_never_a_success(nodes, api, coding, retryable):
    error = await nodes.failure("http", url=api.route("/", reply(b"\x1f\x9d", 200, {"Content-Encoding": coding})))
    assert (coding in error.message, error.retryable, error.refused) == (True, retryable, False)


async def test_a_broken_error_page_keeps_its_status(nodes, api):
    error = await nodes.failure("http", url=api.route("/", reply(b"<html>", 404, {"Content-Encoding": "gzip"})))
    assert (error.details["status"], error.retryable) == (404, False)


async def test_a_head_request_has_nothing_to_unpack(nodes, api):
    assert (
        await nodes.output("http", method="HEAD", url=api.route("/", reply(headers={"Content-Encoding": "br"}))) == {}
    )


@pytest.mark.parametrize(
    ("content_type", "body", "output"),
    [
        (["text/html", "application/json; charset=utf8mb4"], '["é", "\\ud83d"]'.encode(), ["é", "\ufffd"]),
        ("text/csv", "a\t€".encode("utf-16"), "a\t€"),
        ("application/pdf; charset=latin1", b"%PDF", base64.b64encode(b"%PDF").decode()),
    ],
)
async def test_json_text_and_files(nodes, api, content_type, body, output):
    found = await nodes.output("http", url=api.route("/", reply(body, headers={"Content-Type": content_type})))
    assert (found["base64"] if isinstance(found, dict) else found) == output


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ("filename=\"a_o.pdf\"; filename*=UTF-8''a%C3%B1o.pdf", "año.pdf"),
        ("FILENAME*=iso-8859-1'es'a%F1o.pdf; filename=a_o.pdf", "año.pdf"),
        ("filename=a_o.pdf; filename*=UTF-8''a%F1o.pdf", "a_o.pdf"),
        ("filename=a_o.pdf; filename*=", "a_o.pdf"),
        ("filename*=nonsense''a%C3%B1o.pdf", "año.pdf"),
        ('filename="a;b.pdf"', "a;b.pdf"),
        ('filename="año.pdf"'.encode().decode("latin-1"), "año.pdf"),
        ("filename*=a; filename*1=b", "file"),
    ],
)
async def test_filenames(nodes, api, parameters, name):
    headers = {"Content-Type": "application/pdf", "Content-Disposition": f"attachment; {parameters}"}
    assert (await nodes.output("http", url=api.route("/file", reply(b"x", headers=headers))))["filename"] == name


async def test_cookies_stay_apart_in_the_output_and_out_of_errors(nodes, api):
    cookies = ["a=1; Expires=Wed, 21 Oct 2037 07:28:00 GMT", "b=2"]
    answers = [
        reply(None, status, {"Set-Cookie": sent, "X-Id": "7"})
        for status, sent in [(200, cookies), (200, "b=2"), (400, cookies)]
    ]
    url = api.route("/", *answers)
    assert [(await nodes.output("http", url=url, fullResponse=True))["headers"]["set-cookie"] for _ in "12"] == [
        cookies,
        "b=2",
    ]
    headers = (await nodes.failure("http", url=url)).details["headers"]
    assert (headers["x-id"], "set-cookie" in headers) == ("7", False)


@pytest.mark.parametrize("host", ["127.0.0.1", "ann:pw@localhost"])
async def test_cookies_last_through_one_nodes_redirects(nodes, api, host):
    first = ["sid=new==; Path=/", "step=1", "deep=1; Path=/deep", "tls=1; Secure", "far=1; Domain=other.example"]
    api.route("/login", redirect("/check", cookies=first))
    api.route("/check", redirect("/home", cookies=["step=; Max-Age=0", "name=ñ".encode().decode("latin-1")]))
    home = api.route("/home")
    await nodes.output("http", url=f"http://{host}:{api.port}/login", headers={"Cookie": "sid=old; own=1"})
    await nodes.output("http", url=home)
    sent = [(request.headers["Cookie"] or "").encode("latin-1").decode() for request in api.requests]
    assert sent == ["sid=old; own=1", "own=1; sid=new==; step=1", "own=1; sid=new==; name=ñ", ""]


async def test_a_cookie_waits_at_its_own_origin(nodes, api):
    with MockApi() as other:
        away = other.route("/", redirect(api.route("/back"), cookies=["theirs=1"]))
        await nodes.output("http", url=api.route("/", redirect(away, cookies=["ours=1"])))
    assert (other.requests[0].headers["Cookie"], api.requests[1].headers["Cookie"]) == (None, "ours=1")


@pytest.mark.parametrize("name", ["Idempotency-Key", "user-agent", "Accept", "Accept-Encoding", "Content-Type"])
async def test_null_leaves_out_a_header_that_would_be_added(nodes, api, name):
    for headers in ({}, {name: None}):
        await nodes.output("http", method="PUT", url=api.route("/"), body={}, headers=headers)
    assert [name in request.headers for request in api.requests] == [True, False]


@pytest.mark.parametrize(
    ("retry_on", "retried"),
    [(None, [429, 503]), ([409, "5XX"], [409, 503]), ("403, 429", [403, 429]), (409, [409]), ([], [])],
)
async def test_retry_on_replaces_the_usual_statuses(nodes, api, retry_on, retried):
    async def is_retried(status):
        return (await nodes.failure("http", url=api.route("/", reply(status=status)), retryOn=retry_on)).retryable

    assert [status for status in (403, 409, 429, 503) if await is_retried(status)] == retried


async def test_a_403_is_retried_if_it_says_when(nodes, api):
    error = await nodes.failure("http", url=api.route("/", reply(status=403, headers={"Retry-After": "2"})))
    assert (error.retryable, error.retry_after_ms) == (True, 2000)


async def test_a_request_is_refused_only_if_nothing_can_have_come_of_it(nodes, api):
    async def refused(url, **config):
        return (await nodes.failure("http", method="POST", url=url, **config)).refused

    assert await refused(f"http://127.0.0.1:{free_port()}/")
    assert await refused(api.url, credential="missing")
    assert await refused(api.route("/moved", redirect("/gone", 307)))
    assert not await refused(api.route("/done", redirect("/gone", 303)))
    assert not await refused(api.route("/drop", HANG_UP))


def with_token_reply(nodes, api, answer):
    fields = {"tokenUrl": api.route("/token", answer), "clientId": "id", "clientSecret": "hush-hush"}
    return {"url": api.route("/data"), "credential": nodes.credential("oauth", type="oauth2", **fields)}


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/x-www-form-urlencoded", b"access_token=a%2Bb&token_type=bearer&expires=3600"),
        ("text/plain", b"access_token=a%2Bb\n"),
        ("text/html", b'\xef\xbb\xbf{"access_token": "a+b", "expires_in": null}'),
        ("application/octet-stream", b'{"access_token": "a+b\\n", "expires_in": -1}'),
        ("application/json", b'{"access_token": "a+b", "expires_in": "never", "error": null}'),
    ],
)
async def test_oauth_grants(nodes, api, content_type, body):
    config = with_token_reply(nodes, api, reply(body, headers={"Content-Type": content_type}))
    for _ in range(2):
        await nodes.output("http", **config)
    assert [request.headers["Authorization"] for request in api.requests[1:]] == ["Bearer a+b"] * 2


@pytest.mark.parametrize(
    "answer",
    [
        reply({"ok": False, "error": "invalid_scope", "error_description": "no such", "refresh_token": "other"}),
        reply(b"error=invalid_scope&error_description=no+such"),
        reply({"error": "invalid_scope", "error_description": "no such"}, 400),
    ],
)
async def test_an_oauth_refusal_keeps_its_reason(nodes, api, answer):
    error = await nodes.failure("http", **with_token_reply(nodes, api, answer))
    assert error.message.endswith(": invalid_scope: no such") and error.refused and not error.retryable
    assert error.details["body"] == {"error": "invalid_scope", "error_description": "no such"}

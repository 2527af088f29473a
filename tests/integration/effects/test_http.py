import base64
import email
import email.policy
import gzip
import threading
import time
from email.utils import formatdate

import pytest

from cauce.workflow.limits import Limits
from tests.support.effects import open_nodes
from tests.support.local import free_port
from tests.support.mock_api import HANG_UP, MockApi, Reply, reply

PNG = {"filename": "año.png", "contentType": "image/png", "base64": base64.b64encode(b"\x89PNG\xff").decode()}
FORM = "application/x-www-form-urlencoded"
JSON = "application/json"
TEXT = "text/plain; charset=utf-8"


async def test_a_url_keeps_its_literal_text_and_encodes_its_templates(nodes, api):
    url = api.route("/a%2Fb/x%2F%3F%20y").replace("x%2F%3F%20y", "{{id}}") + "?f=a,b:c&q={{q}}"
    await nodes.output("http", {"id": "x/? y", "q": "a&b#"}, url=url, query={"t": [1, True], "gone": None})
    assert api.requests[0].target == "/a%2Fb/x%2F%3F%20y?f=a,b:c&q=a%26b%23&t=1&t=true"
    assert api.requests[0].headers["Host"] == f"127.0.0.1:{api.port}"


@pytest.mark.parametrize(
    ("config", "content_type", "sent"),
    [
        ({"body": {"n": "{{n}}"}}, JSON, b'{"n":9007199254740993}'),
        ({"body": '{"t": "{{t}}"}'}, JSON, b'{"t": "a\\"&<"}'),
        ({"body": "{{t}}", "bodyType": "json"}, JSON, b'"a\\"&<"'),
        ({"body": "{{raw(JSON.stringify([n]))}}", "bodyType": "json"}, JSON, b"[9007199254740993]"),
        ({"body": {"t": ["{{t}}", 2]}, "bodyType": "FORM"}, FORM, b"t=a%22%26%3C&t=2"),
        ({"body": {"t": "{{t}}"}, "headers": {"content-type": FORM}}, FORM, b"t=a%22%26%3C"),
        ({"body": "t={{t}}", "bodyType": "form"}, FORM, b"t=a%22%26%3C"),
        ({"body": "[note] ñ {{t}}"}, TEXT, '[note] ñ a"&<'.encode()),
        ({"body": "{{t}}", "headers": {"Content-Type": "text/xml"}}, "text/xml", b"a&quot;&amp;&lt;"),
        ({"body": "{{[n]}}"}, JSON, b"[9007199254740993]"),
        ({"body": "{{t}}"}, TEXT, b'a"&<'),
        ({"body": "<a>{{t}}</a>", "headers": {"Content-Type": "text/xml"}}, "text/xml", b"<a>a&quot;&amp;&lt;</a>"),
        ({"body": "ñ", "headers": {"Content-Type": "text/x; charset=latin1"}}, "text/x; charset=latin1", b"\xf1"),
        ({"body": "{{file}}", "bodyType": "file"}, "image/png", b"\x89PNG\xff"),
        ({"body": {}, "headers": {"Content-Length": 99}}, JSON, b"{}"),
        ({"body": ""}, None, b""),
        ({}, None, b""),
    ],
)
async def test_bodies(nodes, api, config, content_type, sent):
    await nodes.output("http", {"n": 2**53 + 1, "t": 'a"&<', "file": PNG}, method="post", url=api.route("/"), **config)
    (request,) = api.requests
    assert (request.headers["Content-Type"], request.body) == (content_type, sent)
    assert request.headers["Content-Length"] == str(len(sent))


async def test_a_multipart_body_has_files_and_is_the_same_on_a_retry(nodes, api):
    for _ in range(2):
        body = {"tags": ["a", "b"], "image": "{{_input}}"}
        await nodes.output("http", PNG, method="POST", url=api.route("/"), bodyType="multipart", body=body)
    first, second = api.requests
    assert first.body == second.body
    head = f"Content-Type: {first.headers['Content-Type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + first.body, policy=email.policy.HTTP).iter_parts()
    assert [(part.get_filename(), part.get_payload(decode=True)) for part in parts] == [
        (None, b"a"),
        (None, b"b"),
        ("año.png", b"\x89PNG\xff"),
    ]


@pytest.mark.parametrize(
    ("headers", "body", "output"),
    [
        (
            {"Content-Type": "application/problem+json"},
            b"\xef\xbb\xbf[12345678901234567890123]",
            [12345678901234567890123],
        ),
        ({"Content-Type": JSON}, b"<html>", "<html>"),
        ({"Content-Type": JSON}, b"", {}),
        ({"Content-Type": "text/plain"}, b"123", "123"),
        ({"Content-Type": "text/html; charset=ISO-8859-1"}, b"a\xf1o", "año"),
        ({"Content-Type": JSON, "Content-Encoding": "gzip"}, gzip.compress(b"[1,") + gzip.compress(b"2]"), [1, 2]),
        ({"Content-Type": "image/png"}, b"\x89PNG\xff", PNG | {"filename": "thing"}),
        (
            {"Content-Type": "image/png", "Content-Disposition": "attachment; filename*=UTF-8''..%2Fa%C3%B1o.png"},
            b"\x89PNG\xff",
            PNG,
        ),
        ({"Content-Type": "text/csv"}, b"\xf1", {"filename": "thing", "contentType": "text/csv", "base64": "8Q=="}),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
async def test_answers(nodes, api, headers, body, output):
    assert await nodes.output("http", url=api.route("/thing", reply(body, headers=headers))) == output


async def test_a_status_line_and_headers_in_latin_1(nodes, api):
    url = api.route("/", Reply(200, {"X-City": "Logroño"}, b"done", None, "Petición correcta"))
    output = await nodes.output("http", url=url, fullResponse=True)
    assert (output["headers"]["x-city"], output["body"]) == ("Logroño", "done")


async def test_a_password_in_the_url_is_sent_and_never_named(nodes, api):
    error = await nodes.failure("http", url=api.route("/", reply(status=401)).replace("//", "//ann:hush@"))
    assert api.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"ann:hush").decode()
    assert error.message == f"GET {api.url}/ answered 401"


async def test_full_response_without_following(nodes, api):
    url = api.route("/", reply(b"", 302, {"Location": "/next"}))
    output = await nodes.output("http", url=url, fullResponse=True, followRedirects=False)
    assert (output["status"], output["headers"]["location"], output["body"]) == (302, "/next", {})


@pytest.mark.parametrize("status", [400, 401, 404, 408, 409, 425, 429, 500, 503])
async def test_only_statuses_that_may_pass_are_retried(nodes, api, status):
    error = await nodes.failure("http", url=api.route("/", reply({"why": "no"}, status)))
    assert (error.type, error.details["status"], error.details["body"]) == ("HTTP_ERROR", status, {"why": "no"})
    assert error.refused is (status in (400, 401, 404, 425, 429))
    assert error.retryable is (status in (408, 425, 429, 500, 503))


async def test_retry_after_is_seconds_or_a_date(nodes, api):
    async def wait_ms(header):
        error = await nodes.failure("http", url=api.route("/", reply(status=429, headers={"Retry-After": header})))
        return error.retry_after_ms

    assert [await wait_ms(header) for header in ("3", "-3", "soon", "nan")] == [3000, 0, 0, 0]
    assert 3_000_000 < await wait_ms(formatdate(time.time() + 3600, usegmt=True)) <= 3_600_000


async def test_network_failures_are_retried_by_the_engine_alone(nodes, api):
    assert (await nodes.failure("http", url=f"http://127.0.0.1:{free_port()}/")).retryable
    await nodes.output("http", url=api.route("/warm"))
    error = await nodes.failure("http", method="DELETE", url=api.route("/drop", HANG_UP))
    assert (error.type, error.retryable) == ("HTTP_ERROR", True)
    assert [request.path for request in api.requests] == ["/warm", "/drop"]


async def test_a_silent_server_times_out(nodes, api):
    hold = threading.Event()
    error = await nodes.failure("http", url=api.route("/", reply(hold=hold)), timeout_ms=50)
    hold.set()
    assert (error.type, error.retryable) == ("TIMEOUT", True)


async def test_headers(nodes, api):
    nodes.trace_headers = {"traceparent": "00-a-b-01"}
    url = api.route("/", reply(headers={"Set-Cookie": "session=1"}))
    await nodes.output("http", url=url)
    await nodes.output("http", url=url, headers={"IDEMPOTENCY-KEY": "mine", "X-Name": "ñ", "X-None": None})
    first, second = (request.headers for request in api.requests)
    assert (first["Idempotency-Key"], first["traceparent"]) == ("visit-1", "00-a-b-01")
    assert second.get_all("Idempotency-Key") == ["mine"]
    assert second["X-Name"].encode("latin1").decode() == "ñ"
    assert "Cookie" not in second and "X-None" not in second


@pytest.mark.parametrize("headers", [{"X-A": "{{text}}"}, "{{names}}"])
async def test_a_line_break_in_a_header_is_refused(nodes, api, headers):
    data = {"text": "a\r\nX-B: 1", "names": {"a\r\nb": "1"}}
    assert (await nodes.failure("http", data, url=api.route("/"), headers=headers)).type == "TEMPLATE_ERROR"


@pytest.mark.parametrize("url", ["", "orders/1", "file:///tmp/x", "http://", "http://127.0.0.1:99999/", "http://[::1"])
async def test_a_bad_url_is_final(nodes, url):
    error = await nodes.failure("http", {"url": url}, url="{{url}}")
    assert (error.type, error.retryable) == ("HTTP_ERROR", False)


async def test_proxy_variables_are_ignored(nodes, api, monkeypatch):
    with MockApi() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "")
        await nodes.output("http", url=api.route("/"))
    assert (len(api.requests), proxy.requests) == (1, [])


@pytest.mark.parametrize(("status", "method", "body"), [(302, "GET", b""), (303, "GET", b""), (307, "POST", b"[1]")])
async def test_redirects(nodes, api, status, method, body):
    api.route("/b/new", reply("here"))
    url = api.route("/b/old", reply(b"", status, {"Location": "new"}))
    assert await nodes.output("http", method="POST", url=url, body=[1]) == "here"
    assert (api.requests[1].method, api.requests[1].body) == (method, body)


async def test_a_redirect_loop_ends(nodes, api):
    error = await nodes.failure("http", url=api.route("/", reply(b"", 302, {"Location": "/"})))
    assert (error.retryable, len(api.requests)) == (False, 11)


@pytest.mark.parametrize("compressed", [False, True])
async def test_an_answer_in_json_is_bounded(api, compressed):
    body = b"0" * 1_000_000
    headers = {"Content-Type": "application/json"} | ({"Content-Encoding": "gzip"} if compressed else {})
    answer = reply(gzip.compress(body) if compressed else body, headers=headers)
    async with open_nodes(Limits(max_payload_bytes=10_000)) as nodes:
        error = await nodes.failure("http", url=api.route("/", answer))
    assert error.type == "LIMIT_EXCEEDED"
    assert error.message == "the answer has more bytes than the limit of 10,000 (CAUCE_MAX_PAYLOAD_BYTES)"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_the_guard_refuses_loopback_unless_it_is_allowed(api, host):
    url = api.route("/").replace("127.0.0.1", host)
    async with open_nodes(allow_private=False) as nodes:
        error = await nodes.failure("http", url=url)
    assert "CAUCE_ALLOWED_NETWORKS" in error.message
    assert (error.retryable, api.requests) == (False, [])
    async with open_nodes(allow_private=False, allowed_networks=["127.0.0.1"]) as nodes:
        assert await nodes.output("http", url=url) == {"ok": True}


async def test_the_guard_checks_a_redirect(api):
    with MockApi(host="127.0.0.2") as other:
        url = api.route("/", reply(b"", 302, {"Location": other.route("/")}))
        async with open_nodes(allow_private=False, allowed_networks=["127.0.0.1/32"]) as nodes:
            error = await nodes.failure("http", url=url)
    assert "CAUCE_ALLOWED_NETWORKS" in error.message
    assert (len(api.requests), other.requests) == (1, [])


async def test_https(nodes, server_tls, trusted):
    with MockApi(server_tls) as api:
        assert await nodes.output("http", url=api.route("/")) == {"ok": True}


async def test_an_unknown_certificate_is_final(nodes, server_tls):
    with MockApi(server_tls) as api:
        error = await nodes.failure("http", url=api.route("/"))
    assert "certificate" in error.message and not error.retryable

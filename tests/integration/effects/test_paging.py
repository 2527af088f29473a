"""`paginate`, on the real engine and against a real server."""

import asyncio

import pytest

from cauce.offline.single_run import run_once
from cauce.workflow.definition.compile import compile_workflow
from cauce.workflow.limits import Limits
from cauce.workflow.values import loads
from tests.support.definitions import LIMITS, definition, node
from tests.support.mock_api import MockApi, reply

BY_CURSOR = {"items": "{{_page.body.data}}", "query": {"cursor": "{{_page.body.next}}"}}


def fetch(url, paginate, limits=LIMITS, **config):
    """The items, or the failure."""
    workflow = compile_workflow(definition({"a": node("http", url=url, paginate=paginate, **config)}), limits)
    run = asyncio.run(run_once([workflow], b"{}", limits, ["127.0.0.0/8"], lambda _: None))
    return run.failure or loads(run.output)


def targets(api):
    return [request.target for request in api.requests]


@pytest.mark.parametrize(
    "link",
    [
        '<{url}/v1/b?x=1,2>; rel="next"',
        '</v1/z>; rel=last, <b?x=1,2>; title="a, <b>; rel=prev"; REL=Next',
        '</v1/z>; title="rel=next", </v1/b?x=1,2>;rel="prefetch next"',
    ],
)
def test_by_link_header(api, link):
    api.route("/v1/b", reply([3], headers={"Link": '</v1/a>; rel="prev"'}))
    first = api.route("/v1/a", reply([1, 2], headers={"Link": link.format(url=api.url)}))
    assert fetch(first, {}) == [1, 2, 3]
    assert targets(api) == ["/v1/a", "/v1/b?x=1,2"]


@pytest.mark.parametrize("end", [{"next": None}, {"next": ""}, {}])
def test_by_cursor_which_stays_text_in_the_query(api, end):
    url = api.route(
        "/a", reply({"data": [1], "next": "a&b=c"}), reply({"data": [2], "next": 0}), reply({"data": [3]} | end)
    )
    assert fetch(url + "?size=1", BY_CURSOR) == [1, 2, 3]
    assert targets(api) == ["/a?size=1", "/a?size=1&cursor=a%26b%3Dc", "/a?size=1&cursor=0"]
    assert len({request.headers["Idempotency-Key"] for request in api.requests}) == 3


def test_by_offset_and_by_number_until_a_page_is_empty(api):
    url = api.route("/a", reply([1, 2]), reply([3]), reply(b""))
    paginate = {"query": {"offset": "{{_page.count}}", "page": "{{_page.number + 1}}"}}
    assert fetch(url, paginate, query={"page": 1}) == [1, 2, 3]
    assert targets(api) == ["/a?page=1", "/a?offset=2&page=2", "/a?offset=3&page=3"]


def test_by_a_field_deep_in_the_body_while_there_is_more(api):
    url = api.route(
        "/a", reply({"rows": [1], "end": "x", "more": True}), reply({"rows": [2], "end": "y", "more": False})
    )
    paginate = {"items": "{{_page.body.rows}}", "body": {"variables": {"after": "{{_page.body.end}}"}}}
    body = {"query": "q", "variables": {"first": 1}}
    assert fetch(url, paginate | {"while": "{{_page.body.more}}"}, method="POST", body=body) == [1, 2]
    assert api.requests[1].json() == {"query": "q", "variables": {"first": 1, "after": "x"}}


@pytest.mark.parametrize("absolute", [True, False])
def test_by_an_address_in_the_body(api, absolute):
    url = api.route("/a", reply({"data": [1], "next": api.url * absolute + "/a?p=2&q=%20"}), reply({"data": [2]}))
    assert fetch(url, {"items": "{{_page.body.data}}", "url": "{{_page.body.next}}"}) == [1, 2]
    assert targets(api) == ["/a", "/a?p=2&q=%20"]


def test_a_failing_page_is_retried_alone(api):
    url = api.route("/a", reply({"data": [1], "next": 1}), reply(status=503), reply({"data": [2]}))
    assert fetch(url, BY_CURSOR, retryDelay=0) == [1, 2]
    assert targets(api) == ["/a", "/a?cursor=1", "/a?cursor=1"]


@pytest.mark.parametrize("length", [1, 2, 7])
def test_a_cycle_of_cursors_is_an_error(api, length):
    url = api.route("/a", lambda got: reply({"data": [1], "next": int(got.query.get("cursor", [0])[0]) % length + 1}))
    assert "fetched already" in fetch(url, BY_CURSOR).message
    assert len(api.requests) <= 3 * length


def test_limits_are_errors_and_never_a_cut(api):
    url = api.route("/a", lambda _: reply({"data": ["x" * 400], "next": len(api.requests)}))
    assert (fetch(url, BY_CURSOR | {"maxPages": 3}).type, len(api.requests)) == ("LIMIT_EXCEEDED", 3)
    assert (fetch(url, BY_CURSOR, Limits(max_payload_bytes=2_000)).type, len(api.requests)) == ("LIMIT_EXCEEDED", 8)


def test_a_list_that_is_left_out_is_empty_unless_another_is_there(api):
    url = api.route("/a", reply({"total": 0}), reply({"results": [1]}))
    assert fetch(url, BY_CURSOR) == []
    assert '"results" is one' in fetch(url, BY_CURSOR).message


def test_headers_do_not_follow_a_link_to_another_origin(api):
    with MockApi() as other:
        url = api.route("/a", reply([1], headers={"Link": f"<{other.route('/b', reply([2]))}>; rel=next"}))
        assert "do not go" in fetch(url, {}, headers={"X-Key": "k"}).message
        assert not other.requests


@pytest.mark.parametrize(("past_empty", "items"), [(False, [1]), (True, [1, 2])])
def test_an_empty_page_with_a_cursor(api, past_empty, items):
    url = api.route("/a", reply({"data": [1], "next": "a"}), reply({"data": [], "next": "b"}), reply({"data": [2]}))
    assert fetch(url, BY_CURSOR | {"pastEmpty": past_empty}) == items


@pytest.mark.parametrize("stream", [False, True])
def test_a_page_that_is_not_the_lists_never_ends_it(api, stream):
    first, cut = reply({"data": [1], "next": 1}), reply(b'{"data": [2', headers={"Content-Type": "application/json"})
    closed = reply(b"<h1>Back soon</h1>", headers={"Content-Type": "text/html"})
    rows = fetch(api.route("/a", first, cut, closed, reply({"data": [2]})), BY_CURSOR, retryDelay=0, stream=stream)
    assert rows["count"] == 2 if stream else rows == [1, 2]
    failure = fetch(api.route("/a", first, closed), BY_CURSOR, retries=0, stream=stream)
    assert failure.message.endswith('answered "<h1>Back soon</h1>" in place of JSON')


def test_a_list_that_is_filtered_is_fetched_again_if_it_came_as_text(api):
    url = api.route("/a", reply(b"Back soon"), reply([1, 2]))
    assert fetch(url, {"items": "{{_page.body.filter(n => n > 1)}}"}, retryDelay=0) == [2]


@pytest.mark.parametrize("items", [["{{_page.body}}"], "{{_page.body.split(' ')}}"])
def test_pages_of_text(api, items):
    url = api.route("/a", reply(b"one", headers={"Link": "</a?p=2>; rel=next"}), reply(b"two"))
    assert fetch(url, {"items": items}) == ["one", "two"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_page_is_read_with_a_variable_whose_name_is_computed(api, monkeypatch, stream):
    monkeypatch.setenv("CAUCE_ENV_LIST", "data")
    url = api.route("/a", reply({"data": [1, 2]}))
    rows = fetch(url, {"items": "{{_page.body[_env['LI' + 'ST']]}}"}, stream=stream)
    assert rows["count"] == 2 if stream else rows == [1, 2]

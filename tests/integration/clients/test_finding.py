"""Tags, search, counts and causes, through REST, the client and the command line."""

import json

import pytest

from tests.support.definitions import chain, node, unique
from tests.support.local import wait_for
from tests.support.mock_api import MockApi, reply


def test_runs_are_found_by_tags_and_data(cluster, client, cauce):
    tags = {"order": "{{order.id}}", "shop": "eu:{{shop}}", "note": "{{note}}", "odd": "{{order * 2}}"}
    name = cluster.deploy(chain(node("wait", message=unique("m"), key="k"), tags=tags))
    order, note = unique("o"), "é" * 5_000
    first = client.start(name, {"order": {"id": order}, "shop": 1, "note": note})
    second = client.start(name, {"order": {"id": 8}, "shop": 1, "note": None})
    assert client.get_run(first).tags == {"order": order, "shop": "eu:1", "note": note[:200]}
    assert client.get_run(second).tags == {"order": "8", "shop": "eu:1"}
    [trace] = cluster.http.get(f"/api/v1/runs/{second}/traces").json()["traces"]
    assert (trace["level"], trace["message"][:11]) == ("WARN", "no tag odd:")

    def listed(**query):
        return [run["workflowId"] for run in cluster.http.get("/api/v1/runs", params=query).json()["runs"]]

    assert listed(tag=[f"order:{order}", "shop:eu:1"]) == listed(search=f" {order}\n") == [first]
    assert listed(tag=[f"order:{order}", "shop:eu:2"]) == []
    assert listed(workflow=name, tag=f"note:{note[:900]}") == [first]
    for query in ({"tag": "order"}, {"search": " "}, {"httpStatus": 7}):
        assert cluster.http.get("/api/v1/runs", params=query).status_code == 422

    [run] = client.list_runs(workflow=name, search=8, trigger="api", version=1, waiting_at="n1")
    assert (run.id, [wait.kind for wait in run.waiting_on]) == (second, ["message"])
    assert client.count_runs(workflow=name, tags={"shop": "eu:1"}) == 2
    with pytest.raises(TypeError, match="no filter 'tag'"):
        client.count_runs(tag="order:8")

    heading, row = cauce("runs", "list", "-w", name, "--tag", "order:8", "--tag", "shop:eu:1").stdout.splitlines()
    assert heading.split()[-4:] == ["WAITS", "FOR", "TAGS", "ERROR"]
    assert "n1: message" in row
    assert row.endswith("order:8 shop:eu:1")
    assert "order:8" in cauce("runs", "show", second).stdout
    assert cauce("runs", "count", "-w", name, "--on-version", 1).stdout == "2\n"


def test_a_batch_is_tagged_and_found_by_all_that_it_gathered(cluster, client):
    name = cluster.deploy(chain(batch={"size": 2, "wait": "1h"}, tags={"last": "{{_input[1].id}}"}))
    [run] = {client.start(name, {"id": n}) for n in (5, 6)}
    assert cluster.wait_for_run(run)["tags"] == {"last": "6"}
    assert client.count_runs(workflow=name, search=5) == 1


def test_failures_are_grouped_by_cause(cluster, client, cauce):
    with MockApi() as api:
        down, gone = api.route("/down", reply(status=503)), api.route("/gone", reply(status=404))
        name = cluster.deploy(chain(node("http", url="{{raw(url)}}", retries=0)))
        for url in (down, down, gone):
            cluster.wait_for_run(client.start(name, {"url": url}))
    wait_for(lambda: client.count_runs(workflow=name, failed_at="n1") == 3)
    outage, other = client.list_failures(workflow=name)
    assert (outage.count, outage.node_id, outage.http_status, other.http_status) == (2, "n1", 503, 404)
    assert client.count_runs(cause=outage.cause) == client.count_runs(workflow=name, error_text="/DOWN") == 2
    row = cauce("runs", "failures", "-w", name).stdout.splitlines()[1]
    assert row.split()[:6] == [outage.cause, "2", name, "n1", "HTTP_ERROR", "503"]
    assert len(json.loads(cauce("runs", "list", "-w", name, "--http-status", 404, "--json").stdout)["runs"]) == 1


def test_a_search_finds_a_run_that_has_just_been_started(cluster, client):
    name = cluster.deploy(chain())
    for _ in range(10):
        started = client.start(name, {"order": (order := unique("o"))})
        assert [run.id for run in client.list_runs(workflow=name, search=order)] == [started]

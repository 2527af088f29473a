"""Runs are recorded by a real cluster, then rehearsed and exported."""

import asyncio
import copy
import json
import re
import subprocess
import time
from uuid import uuid4

import pytest
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.credentials.keyring import Keyring
from cauce.engine.environment import Environment
from cauce.history_client.remote import RemoteHistory
from cauce.history_client.views import RunFilter
from cauce.rehearsal import worker
from cauce.rehearsal_client.messages import Export, Recorded, Rehearse, Version
from cauce.service.settings import ServiceSettings
from cauce.testing.runner import run_file
from cauce.workflow.renaming import rename_nodes
from cauce.workflow.values import dumps, loads
from tests.support.cluster import CAUCE, ENDINGS
from tests.support.definitions import node
from tests.support.mock_api import MockApi, reply

STAMP = "{{[now(), uuid(), Math.random(), _run]}}"


def flow(options=None, **modules):
    return {"name": f"rehearsed-{uuid4().hex}", "start": next(iter(modules)), "modules": modules, **(options or {})}


def edited(workflow, node_id, **config):
    draft = copy.deepcopy(workflow)
    draft["modules"][node_id]["config"].update(config)
    return draft


@pytest.fixture(scope="module")
def api():
    def slowly(request):
        time.sleep(int(request.query["ms"][0]) / 1000)
        return reply({"ms": request.query["ms"][0]})

    def page(request):
        at = int(request.query.get("at", [0])[0])
        headers = {"Link": f"</list?at={at + 1}>; rel=next", "X-Next": at + 1} if at < 2 else {}
        return reply([at, uuid4().hex], headers=headers)

    with MockApi() as mock:
        mock.route("/ok", lambda request: reply({"fresh": uuid4().hex, "query": request.query}))
        mock.route("/slow", slowly)
        mock.route("/list", page)
        mock.route("/down", reply(status=503))
        mock.route("/gone", reply(status=404))
        yield mock


def start(cluster, workflow, input=None, until=ENDINGS):
    answer = cluster.http.post(f"/api/v1/workflows/{workflow['name']}/runs", json={"input": input or {}})
    return cluster.wait_for_run(answer.json()["workflowId"], until)


def record(cluster, workflow, *inputs):
    cluster.deploy(workflow)
    return [start(cluster, workflow, input) for input in inputs or [{}]]


def ask_worker(cluster, job, workflow):
    """What the gateway would have an engine do, without the second that starting its process takes."""

    async def recorded():
        settings = ServiceSettings(listen="127.0.0.1:0", cluster_token=cluster.secret("cluster-token"))
        async with RemoteHistory(settings, cluster.services("history")[0]["address"]) as history:
            return [Recorded(run) async for run in history.export_runs(RunFilter(workflow=workflow["name"]), 100)]

    runs = asyncio.run(recorded())
    public_url = cluster.http.get("/api/v1/whoami").json()["publicUrl"]
    environment = Environment(keyring=Keyring.parse(cluster.secret("credential-keys")), public_url=public_url)
    parts = [job, Version(1, dumps(workflow)), *(runs[-1:] if isinstance(job, Export) else runs)]
    answer = worker.answer(environment, iter(parts))
    assert not answer.refusal
    return answer


def rehearse(cluster, workflow, draft):
    return loads(dumps(ask_worker(cluster, Rehearse(workflow["name"], dumps(draft)), workflow).report))


def assert_reproduced(cluster, api, workflow, runs, folder):
    """It rehearses as the same, the first run's export passes, and neither reaches the API."""
    asked = len(api.requests)
    report = rehearse(cluster, workflow, workflow)
    assert (report["runs"], report["same"]) == (len(runs), len(runs)), report
    exported = ask_worker(cluster, Export(), workflow).test_file
    assert loads(exported)["expect"]["status"] == runs[0]["status"]
    (folder / "flow.json").write_text(json.dumps(workflow))
    (folder / "any.test.json").write_bytes(exported)
    assert [verdict.problems for verdict in run_file(folder / "any.test.json", Environment())] == [[]]
    assert len(api.requests) == asked
    return loads(exported)


def clock_and_chance(url, child):
    return "success", flow(
        stamp=node("transform", "call", output={"stamp": STAMP, "link": "{{approvalUrl(_run.id, 'yes')}}"}),
        call=node("http", "nap", url=f"{url}/ok", method="POST", body={"in": "{{_input}}", "own": STAMP}),
        nap=node("delay", "past", duration="20ms"),
        past=node("delay", "script", until="2020-01-01"),
        script=node("code", "answer", code="return [data, Math.random(), context.steps.length]"),
        answer=node("respond", "last", status=201, body={"at": STAMP}),
        last=node("transform", output=[STAMP, "{{range(400)}}"]),
    )


def offloaded_work(url, child):
    return "error", flow(
        parse=node("csv", "write", input="{{'a\n' + ('x'.repeat(99) + '\n').repeat(1000)}}"),
        write=node("csv", "again", action="write"),
        again=node("csv", columns=["a", "missing"]),
    )


def racing_branches(url, child):
    return "success", flow(
        {"parallel": True, "variables": {"count": 0}},
        fork=node("start", ["slow", "quick", "twin", "each"]),
        slow=node("http", "either", url=f"{url}/slow?ms=40"),
        quick=node("http", "either", url=f"{url}/ok"),
        twin=node("http", "either", url=f"{url}/ok?twin"),
        either=node("transform", "join", output=["{{_input}}", STAMP, "{{steps.slow?.ms}}"]),
        each=node("iterator", "fetch", items=[20, 1, 1, 1, 10, 1], concurrency=6),
        fetch=node("http", "count", url=url + "/slow?ms={{_item}}&id={{uuid()}}"),
        count=node("variable", "seen", action="increment", key="count"),
        seen=node("transform", "all", output="{{var.count}}"),
        all=node("merge", "join", iterator="each"),
        join=node("merge"),
    )


def retries_and_failures(url, child):
    return "error", flow(
        down=node("http", url=url + "/down?id={{uuid()}}", retries=2, retryDelay="5ms", errorPath="gone"),
        gone=node("http", "late", url=f"{url}/gone", continueOnError=True),
        late=node("task", "broken", taskType="nobody", timeout="10ms", retries=0, errorPath="broken"),
        broken=node("transform", output="{{no.such.field}}"),
    )


def messages_and_children(url, child):
    return "success", flow(
        send=node("publish", "hear", message="note", key="{{_run.id}}", data=STAMP),
        hear=node("wait", "miss", message="note", key="{{_run.id}}", timeout="1h"),
        miss=node("wait", message="never", timeout="20ms", timeoutPath="give_up"),
        give_up=node("wait", "idle", message="never", timeout="20ms", continueOnError=True),
        idle=node("task", "good", taskType="nobody", timeout="20ms", retries=1, retryDelay="5ms", continueOnError=True),
        good=node("subworkflow", "bad", workflow=child, input={"n": 1}),
        bad=node("subworkflow", "apart", workflow=child, input={}, continueOnError=True),
        apart=node("subworkflow", workflow=child, input={"n": 2}, wait=False),
    )


def pages(url, child):
    by_header = {"query": {"at": "{{_page.headers['x-next']}}"}}
    return "error", flow(
        each=node("iterator", "linked", items=[1, 2], concurrency=2),
        linked=node("http", "all", url=f"{url}/list", paginate={}),
        all=node("merge", "by_header"),
        by_header=node("http", "too_many", url=f"{url}/list", paginate=by_header),
        too_many=node("http", url=f"{url}/list", paginate={"maxPages": 2}),
    )


def past_its_deadline(url, child):
    return "error", flow({"timeout": "50ms"}, nap=node("delay", duration="1h"))


def loop_past_its_timeout(url, child):
    return "error", flow(each=node("iterator", "nap", items=[1, 2], timeout="50ms"), nap=node("delay", duration="1h"))


def stopped_early(url, child):
    return "success", flow(
        {"concurrency": {"limit": 1}},
        fork=node("start", ["nap", "call"]),
        nap=node("delay", duration="1h"),
        call=node("http", url=f"{url}/ok", _stopflowprocess=True, _respondata=STAMP),
    )


@pytest.mark.parametrize(
    "kind",
    [
        clock_and_chance,
        offloaded_work,
        racing_branches,
        retries_and_failures,
        messages_and_children,
        pages,
        past_its_deadline,
        loop_past_its_timeout,
        stopped_early,
    ],
)
def test_an_unchanged_workflow_is_reproduced(cluster, api, kind, tmp_path):
    child = cluster.deploy(flow(add=node("transform", output=["{{n + 1}}", STAMP])))
    status, workflow = kind(api.url, child)
    runs = record(cluster, workflow, {}, {}, {})
    assert {run["status"] for run in runs} == {status}, runs[0]["error"]
    assert_reproduced(cluster, api, workflow, runs, tmp_path)


def test_pages_are_rounds_of_one_visit(cluster, api, tmp_path):
    api.route("/first", reply(status=503), reply(["a"], headers={"Link": "</list?at=1>; rel=next", "X-Noise": "1"}))
    workflow = flow(rows=node("http", url=f"{api.url}/first", paginate={}, retryDelay="1ms"))
    [run] = record(cluster, workflow)
    assert [(step["round"], step["goesOn"]) for step in run["steps"]] == [(1, True), (2, True), (3, True), (4, False)]
    [visits] = cluster.http.get(f"/api/v1/runs/{run['workflowId']}/nodes").json()["nodes"]
    assert (visits["success"], visits["rounds"]) == (1, 3)
    shown = CliRunner().invoke(app, ["runs", "show", run["workflowId"], "--url", cluster.url]).stdout
    assert re.findall(r"✓ rows .*s  +(.*)", shown) == ["page 1, 2 attempts", "3 pages"]

    exported = assert_reproduced(cluster, api, workflow, [run], tmp_path)
    assert exported["results"]["rows"][1] == {"output": ["a"], "headers": {"link": "</list?at=1>; rel=next"}}
    assert exported["expect"]["path"] == ["rows"]
    for paginate, kind in (
        ({"items": "{{_page.body.slice(0, 1)}}"}, "output"),
        ({"while": "{{false}}"}, "request"),
    ):
        [group] = rehearse(cluster, workflow, edited(workflow, "rows", paginate=paginate))["groups"]
        assert (group["nodeId"], group["kind"]) == ("rows", kind)


def test_cancelled_and_waiting_runs_are_reproduced(cluster, api, tmp_path):
    workflow = flow(hear=node("wait", message="never", timeout="1h"))
    cluster.deploy(workflow)
    first, waiting = (start(cluster, workflow, until={"waiting"}) for _ in range(2))
    cluster.http.post(f"/api/v1/runs/{first['workflowId']}/cancel")
    assert_reproduced(cluster, api, workflow, [cluster.wait_for_run(first["workflowId"]), waiting], tmp_path)
    assert cluster.http.get(f"/api/v1/runs/{waiting['workflowId']}/test").status_code == 409


def test_an_approval_that_ran_out_says_nothing_of_a_longer_timeout(cluster, api, tmp_path):
    workflow = flow(
        ask=node("approval", title="Go?", timeout="200ms", timeoutPath="late", notifyPath="tell"),
        tell=node("http", url=f"{api.url}/ok", query={"link": "{{url}}"}),
        late=node("end"),
    )
    exported = assert_reproduced(cluster, api, workflow, record(cluster, workflow), tmp_path)
    assert exported["results"]["ask"]["timeout"]
    assert rehearse(cluster, workflow, edited(workflow, "ask", timeout="1h"))["same"] == 0


def test_a_retried_run_is_reproduced(cluster, api, tmp_path):
    workflow = flow(call=node("http", url=api.route("/mended", reply(status=400), reply())))
    [failed] = record(cluster, workflow)
    cluster.http.post(f"/api/v1/runs/{failed['workflowId']}/retry", json={})
    assert_reproduced(cluster, api, workflow, [cluster.wait_for_run(failed["workflowId"], {"success"})], tmp_path)


def test_an_export_keeps_the_webhook_request_and_no_secret(cluster, api, tmp_path):
    headers = {"Authorization": "Bearer hunter2", "X-Who": '{{_request.headers["x-who"]}}'}
    link = "{{approvalUrl(1, 'yes')}}"
    workflow = flow(call=node("http", url=f"{api.url}/ok", method="POST", headers=headers, body={"link": link}))
    answer = cluster.http.post(f"/webhooks/{cluster.deploy(workflow)}", headers={"X-Who": "me"})
    run = cluster.wait_for_run(answer.headers["cauce-run-id"])
    [request] = assert_reproduced(cluster, api, workflow, [run], tmp_path)["expect"]["requests"]["call"]
    assert (request["headers"]["Authorization"], request["headers"]["X-Who"]) == ("***", "me")
    assert request["body"] == {"link": "https://cauce.example/approvals/1/yes"}
    # The engine's own process must make the very link that the run sent.
    assert cluster.http.post("/api/v1/rehearse", json={"definition": workflow}).json()["same"] == 1


@pytest.fixture(scope="module")
def shop(cluster, api):
    workflow = flow(
        big=node("decision", condition="{{total > 100}}", truePath="call", falsePath="each"),
        call=node("http", "nap", url=api.url + "/ok?total={{total}}", headers={"X-Api-Key": "old"}),
        nap=node("delay", "done", duration="10ms"),
        each=node("iterator", "double", items="{{[total]}}"),
        double=node("transform", "all", output="{{_item * 2}}"),
        all=node("merge", "done"),
        done=node("respond", body={"ok": True}),
    )
    record(cluster, workflow, *({"total": total} for total in (10, 60, 70, 150, 160)))
    return workflow


@pytest.mark.parametrize(
    ("node_id", "config", "kind", "runs", "same_result", "stopped_at", "change"),
    [
        ("big", {"condition": "{{total > 50}}"}, "path", 2, 0, "call", ["next", '["each"]', '["call"]']),
        ("call", {"method": "PUT"}, "request", 2, 0, "call", ["request.method", '"GET"', '"PUT"']),
        (
            "call",
            {"headers": {"X-Api-Key": "new"}},
            "request",
            2,
            0,
            "call",
            ["request.secret", '"***"', '"another ***"'],
        ),
        ("nap", {"duration": "7d"}, "timing", 2, 2, None, ["waits", '"10ms"', '"7d"']),
        ("each", {"items": "{{[total, 1]}}"}, "items", 3, 0, None, ["items[1]", None, "1"]),
        ("double", {"output": "{{_item * 3}}"}, "output", 3, 0, None, ["output", "140", "210"]),
        ("done", {"status": 202}, "answer", 5, 0, None, ["answer.status", "200", "202"]),
    ],
)
def test_an_edit_is_found_at_its_node(cluster, api, shop, node_id, config, kind, runs, same_result, stopped_at, change):
    asked = len(api.requests)
    report = rehearse(cluster, shop, edited(shop, node_id, **config))
    [group] = report["groups"]
    assert (report["same"], report["different"], report["skipped"]) == (5 - runs, runs, 0)
    assert (group["nodeId"], group["kind"], group["runs"], group["sameResult"]) == (node_id, kind, runs, same_result)
    assert group["example"]["stoppedAt"] == stopped_at
    assert [list(each.values()) for each in group["example"]["changes"]] == [change]
    assert len(api.requests) == asked


def test_a_draft_that_refuses_recorded_inputs_differs(cluster, shop):
    draft = shop | {"name": "renamed", "inputSchema": {"properties": {"total": {"maximum": 155}}}}
    report = cluster.http.post(
        "/api/v1/rehearse", json={"definition": draft, "last": 2, "workflow": shop["name"]}
    ).json()
    assert (report["runs"], report["same"], report["groups"][0]["kind"]) == (2, 1, "ending")


def test_bad_questions_are_refused(cluster, shop):
    answer = cluster.http.post("/api/v1/rehearse", json={"definition": edited(shop, "big", truePath="cal")})
    assert (answer.status_code, answer.json()["errors"][0]["path"]) == (422, "modules.big.config.truePath")
    assert cluster.http.get("/api/v1/runs/unknown/test").status_code == 404


def test_the_commands(cluster, shop, tmp_path):
    def cauce(*arguments):
        return subprocess.run([CAUCE, *arguments], cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "shop.json").write_text(json.dumps(edited(shop, "call", method="PUT")))
    rehearsed = cauce("rehearse", "shop.json", "--last", "1000", "--url", cluster.url)
    assert rehearsed.returncode == 1, rehearsed.stderr
    assert "3 the same, 2 differ" in rehearsed.stdout
    assert "call sends another request in 2 runs" in rehearsed.stdout

    run_id = rehearsed.stdout.partition("For example ")[2].split()[0]
    assert cauce("runs", "export", run_id, "-o", "shop.test.json", "--url", cluster.url).returncode == 0
    tested = cauce("test")
    assert tested.returncode == 1
    assert 'expected "GET"' in tested.stdout


def test_renamed_nodes_are_compared_with_their_recordings(cluster, api):
    workflow = flow(
        rows=node("iterator", "call", items=[1, 2]),
        call=node("http", "join", url=api.url + "/ok?n={{_item}}"),
        join=node("merge", "again"),
        again=node("http", url=api.url + "/gone?n={{steps.join.mergedResult.length}}"),
    )
    record(cluster, workflow)
    ids = {node_id: f"new-{node_id}" for node_id in workflow["modules"]}
    draft = rename_nodes(workflow, ids, {})
    report = rehearse(cluster, workflow, draft)
    assert (report["same"], report["renamed"]) == (1, ids)

    [group] = rehearse(cluster, workflow, edited(draft, "new-again", url=api.url + "/ok"))["groups"]
    assert (group["nodeId"], group["kind"]) == ("new-again", "request")

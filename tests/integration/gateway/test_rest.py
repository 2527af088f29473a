import socket
from urllib.parse import quote

import pytest

from cauce.credentials.keyring import Keyring
from cauce.v1.workflow_pb2 import GetRunRequest
from cauce.v1.workflow_pb2_grpc import WorkflowServiceStub
from tests.support.definitions import chain, node, unique
from tests.support.gateway import ADMIN_TOKEN, Gateway, bearer
from tests.support.local import wait_for

BIG = 2**70 + 1


def status(gateway, method, path, json=None, **request):
    return gateway.http.request(method, f"/api/v1{path}", json=json, **request).status_code


def all_pages(gateway, path, key, **query):
    items, token = [], ""
    while True:
        page = gateway.api("GET", path, params=query | {"pageToken": token})
        items += page[key]
        if not (token := page["nextPageToken"]):
            return items


def test_versions(gateway):
    first = chain(node("transform", output={"z": BIG, "a": 1}), description="One")
    name, path = first["name"], f"/workflows/{first['name']}"
    assert gateway.api("PUT", path, first) == {"name": name, "version": 1, "changed": True, "warnings": []}
    assert gateway.api("PUT", path, first) == {"name": name, "version": 1, "changed": False, "warnings": []}
    assert gateway.api("PUT", path, first | {"description": "Two"})["version"] == 2
    versions = all_pages(gateway, f"{path}/versions", "versions", pageSize=1)
    assert [(each["version"], each["description"]) for each in versions] == [(2, "Two"), (1, "One")]
    assert versions[0].pop("author") == "admin"
    assert versions[0] in all_pages(gateway, "/workflows", "workflows", pageSize=7)
    gateway.api("DELETE", path)
    assert [status(gateway, method, path) for method in ("GET", "DELETE")] == [404, 404]
    assert repr(gateway.api("GET", f"{path}/versions/1")["definition"]) == repr(first)


def test_a_save_over_a_newer_version_is_refused(gateway):
    workflow = chain()
    path = f"/workflows/{workflow['name']}"
    gateway.api("PUT", path, workflow, headers={"If-None-Match": "*"})
    seen = {"If-Match": gateway.http.get(f"/api/v1{path}").headers["ETag"]}
    gateway.api("PUT", path, workflow | {"description": "theirs"}, headers=seen)
    mine = workflow | {"description": "mine"}
    assert status(gateway, "PUT", path, mine, headers=seen) == 412
    assert status(gateway, "PUT", path, mine, headers={"If-None-Match": "*"}) == 412
    assert status(gateway, "PUT", path, mine, headers={"If-Match": "whatever"}) == 400
    assert gateway.api("GET", path)["description"] == "theirs"


def test_yaml_deploys_and_every_mistake_is_reported(gateway):
    name, as_yaml = unique("w"), {"Content-Type": "application/yaml"}
    text = f"\ufeffname: {name}\r\nstart: a\r\nmodules:\r\n  a: {{type: start}}\r\n"
    assert gateway.api("POST", "/validate", content=text, headers=as_yaml) == {"errors": [], "warnings": []}
    assert status(gateway, "GET", f"/workflows/{name}") == 404
    assert status(gateway, "PUT", f"/workflows/{name}x", content=text, headers=as_yaml) == 422
    assert gateway.api("PUT", f"/workflows/{name}", content=text, headers=as_yaml)["version"] == 1
    broken = text + "  b: {type: htp}\r\nstart: a\r\n"
    refusal = gateway.http.put(f"/api/v1/workflows/{name}", content=broken, headers=as_yaml)
    assert (refusal.status_code, refusal.headers["Content-Type"]) == (422, "application/problem+json")
    assert {error["path"] for error in refusal.json()["errors"]} == {"start", "modules.b.type"}
    assert gateway.api("POST", "/validate", content=broken, headers=as_yaml)["errors"] == refusal.json()["errors"]


def test_a_known_id_gives_the_existing_run(gateway):
    name, run_id = gateway.deploy(chain()), unique("order/é ")
    first = gateway.start(name, input={"n": BIG}, workflowId=run_id, wait=True)
    assert (first["workflowId"], first["status"], first["output"]) == (run_id, "success", {"n": BIG})
    assert gateway.start(name, input={"n": 2}, workflowId=run_id) == first
    assert gateway.start(name, input={"n": 2}, workflowId=run_id, wait="10s") == first
    assert gateway.api("GET", f"/runs/{quote(run_id, safe='')}")["input"] == {"n": BIG}
    assert status(gateway, "POST", f"/workflows/{gateway.deploy(chain())}/runs", {"workflowId": run_id}) == 409


def test_a_start_answers_the_run_to_those_who_may_read_it(gateway):
    name = gateway.deploy(chain(node("transform", output="{{n}}")))
    started = gateway.start(name, input={"n": BIG}, wait=True)
    assert started.items() <= gateway.api("GET", f"/runs/{started['workflowId']}").items()
    assert (started["input"], [step["data"] for step in started["steps"]]) == ({"n": BIG}, [{"n": BIG}, BIG])
    assert gateway.start(name, input={"n": 1})["input"] == {"n": 1}
    request = {"workflowId": started["workflowId"], "wait": True}
    hidden = gateway.api("POST", f"/workflows/{name}/runs", request, headers=bearer(gateway.token("run")))
    assert hidden == started | {"input": None, "waitingOn": None, "steps": None}


def test_an_id_that_was_given_out_starts_no_second_run(gateway):
    name = gateway.deploy(chain())
    run_id = gateway.http.post(f"/webhooks/{name}", json={"n": 1}).headers["Cauce-Run-Id"]
    for wait in (False, True):
        again = gateway.start(name, input={"n": 2}, workflowId=run_id, wait=wait)
        assert (again["status"], again["input"], again["output"]) == ("success", {"n": 1}, {"n": 1})
    assert status(gateway, "POST", f"/workflows/{gateway.deploy(chain())}/runs", {"workflowId": run_id}) == 409
    unknown = f"{run_id[:-12]}{'0' * 12}"
    assert gateway.start(name, input={"n": 3}, workflowId=unknown, wait=True)["output"] == {"n": 3}


@pytest.mark.parametrize("change", ["deleted", "stricter"])
def test_a_known_id_outlives_its_workflow(gateway, change):
    message = unique("m")
    workflow = chain(node("wait", message=message), node("delay", duration="200ms"))
    name, run_id = gateway.deploy(workflow), unique("r")
    gateway.start(name, workflowId=run_id)
    if change == "deleted":
        gateway.api("DELETE", f"/workflows/{name}")
    else:
        gateway.deploy(workflow | {"inputSchema": {"required": ["id"]}})
    assert gateway.start(name, workflowId=run_id)["status"] == "waiting"
    gateway.api("POST", "/messages", {"message": message, "data": 7})
    assert [gateway.start(name, workflowId=run_id, wait=True)["output"] for _ in range(2)] == [7, 7]
    refusal = 404 if change == "deleted" else 422
    assert status(gateway, "POST", f"/workflows/{name}/runs", {"workflowId": unique("r")}) == refusal


@pytest.mark.parametrize(
    ("body", "path"), [({"wait": "soon"}, "wait"), ({"wait": []}, "wait"), ({"workflowId": "a\nb"}, "workflowId")]
)
def test_a_wrong_field_is_named(gateway, body, path):
    refusal = gateway.http.post(f"/api/v1/workflows/{gateway.deploy(chain())}/runs", json=body)
    assert (refusal.status_code, refusal.json()["errors"][0]["path"]) == (422, path)


def test_cancel(gateway):
    run = gateway.start(gateway.deploy(chain(node("wait", message="never", key="k"))), wait=0.1)["workflowId"]
    (waiting,) = wait_for(lambda: gateway.api("GET", f"/runs/{run}")["waitingOn"])
    assert waiting == {"nodeId": "n1", "kind": "message", "name": "never", "key": "k", "dueAt": None}
    assert status(gateway, "POST", f"/runs/{run}/retry") == 409
    assert [status(gateway, "POST", f"/runs/{each}/cancel") for each in (run, run, "none")] == [204, 409, 404]
    assert gateway.api("GET", f"/runs/{run}")["status"] == "cancelled"


def test_retry_on_the_mended_definition(gateway):
    workflow = chain(node("transform", output="{{typo}}"))
    failed = gateway.start(gateway.deploy(workflow), input={"a": 1}, wait=True)
    assert (failed["status"], failed["error"]["type"], failed["error"]["nodeId"]) == ("error", "TEMPLATE_ERROR", "n1")
    listed = f"/runs?workflow={workflow['name']}&status=error&errorType=TEMPLATE_ERROR&since=2020-01-01T00:00:00Z"
    assert wait_for(lambda: gateway.api("GET", listed)["runs"])[0]["workflowId"] == failed["workflowId"]
    overview = wait_for(lambda: gateway.api("GET", f"/overview?workflow={workflow['name']}")["workflows"])
    assert [(each["workflow"], each["failures"]) for each in overview] == [(workflow["name"], 1)]
    gateway.deploy(chain(node("transform", output="{{a}}"), name=workflow["name"]))
    assert gateway.api("POST", f"/runs/{failed['workflowId']}/retry", {"version": "latest"})["version"] == 2
    assert wait_for(lambda: gateway.api("GET", f"/runs/{failed['workflowId']}")["output"]) == 1


def test_a_retry_s_preview_names_the_changes_that_come_too_late(gateway):
    def deploy(*, label="first", items="{{lines}}", output="{{typo}}", last=1):
        loop = node("iterator", items=items), node("transform", output=output), node("merge")
        gateway.deploy(
            chain(node("logger", message="hi", label=label), *loop, node("transform", output=last), name=name)
        )

    name = unique("w")
    deploy()
    run = gateway.start(name, input={"lines": [1]}, wait=True)["workflowId"]
    deploy(label="renamed", output="mended", last=2)
    deploy(items="{{others}}")
    assert gateway.api("GET", f"/runs/{run}/retry?version=2") == {"version": 2, "finishedChanges": []}
    assert gateway.api("GET", f"/runs/{run}/retry") == {"version": 3, "finishedChanges": ["n2"]}
    assert [status(gateway, "GET", path) for path in (f"/runs/{run}/retry?version=9", "/runs/none/retry")] == [404] * 2


@pytest.mark.parametrize(("written", "active"), [(True, True), ("yes", True), ("Off", False), (0, False)])
def test_a_summary_reads_the_schedule_s_switch_as_the_engine_does(gateway, written, active):
    name = gateway.deploy(chain(schedule="0 9 29 2 *", active_schedule=written))
    assert gateway.api("GET", f"/workflows/{name}")["scheduleActive"] is active
    assert (name in [each["workflow"] for each in gateway.api("GET", "/schedules")["schedules"]]) is active


def test_steps_nodes_traces_and_children(gateway):
    body = node("logger", message="item {{_item}}"), node("subworkflow", workflow=gateway.deploy(chain()))
    name = gateway.deploy(chain(node("iterator"), *body, node("merge")))
    run = gateway.start(name, input=["a", "b", "c"], wait=True)["workflowId"]
    steps = all_pages(gateway, f"/runs/{run}/steps", "steps", pageSize=2)
    assert steps == gateway.api("GET", f"/runs/{run}")["steps"]
    (step,) = gateway.api("GET", f"/runs/{run}/steps?nodeId=n3&iteration=1")["steps"]
    assert (step["data"], step["iteration"], step["attempts"], step["next"]) == ("b", [1], 1, ["n4"])
    assert gateway.api("GET", f"/runs/{step['child']}")["parent"] == run
    wait_for(lambda: len(gateway.api("GET", f"/runs?parent={run}")["runs"]) == 3)
    visits = {each["nodeId"]: each for each in gateway.api("GET", f"/runs/{run}/nodes")["nodes"]}
    assert (visits["n2"]["success"], visits["n2"]["next"]) == (3, {"n3": 3})
    traces = [each["message"] for each in all_pages(gateway, f"/runs/{run}/traces", "traces") if each["nodeId"] == "n2"]
    assert traces == ["item a", "item b", "item c"]


def test_a_message_with_a_numeric_key_reaches_a_later_wait(gateway):
    message = unique("m")
    gateway.api("POST", "/messages", {"message": message, "key": BIG, "data": [BIG]})
    name = gateway.deploy(chain(node("wait", message=message, key="{{id}}")))
    assert gateway.start(name, input={"id": BIG}, wait=True)["output"] == [BIG]


def test_variables(gateway):
    name = gateway.deploy(chain(node("transform", output="{{var.n}}"), variables={"n": 1}))
    path = f"/workflows/{name}/variables"
    assert gateway.api("GET", path) == {"variables": [{"key": "n", "value": 1}]}
    gateway.api("PUT", f"{path}/n", {"value": BIG})
    assert gateway.start(name, wait=True)["output"] == BIG
    gateway.api("PUT", f"{path}/a%2Fb", {"value": None})
    assert gateway.api("GET", f"{path}/a%2Fb") == {"key": "a/b", "value": None}
    gateway.api("DELETE", f"{path}/a%2Fb")
    assert status(gateway, "GET", f"{path}/a%2Fb") == 404
    assert status(gateway, "PUT", f"/workflows/{name}x/variables/n", {"value": 1}) == 404


def test_what_an_editor_needs(gateway):
    assert "http" in {module["type"] for module in gateway.api("GET", "/modules")["modules"]}
    assert "bearer" in {kind["type"] for kind in gateway.api("GET", "/credential-types")["types"]}
    assert "modules" in gateway.api("GET", "/schema")["properties"]
    data = {"input": {"a": BIG}, "steps": {"s": 1}, "labels": {"s": "First"}, "item": 2, "index": 0}
    assert gateway.api("POST", "/preview", data | {"template": "{{a + @First + _item}}"})["value"] == BIG + 3
    assert "typo" in gateway.api("POST", "/preview", data | {"template": "{{typo}}"})["error"]


def test_schedules_have_their_next_times(gateway):
    name = gateway.deploy(chain(schedule="0 9 1 1 *", timezone="Asia/Tokyo"))
    (schedule,) = (each for each in gateway.api("GET", "/schedules")["schedules"] if each["workflow"] == name)
    assert [time[4:] for time in schedule["nextTimes"]] == ["-01-01T00:00:00Z"] * 5


def test_a_schedule_that_is_off_is_listed_on_request_with_its_last_run(gateway):
    def listed(**query):
        found = gateway.api("GET", "/schedules", params=query)["schedules"]
        return next((each for each in found if each["workflow"] == name), None)

    definition = chain(schedule="* * * * * *", missedRuns="SKIP")
    name = gateway.deploy(definition)
    wait_for(lambda: listed()["lastRun"])
    gateway.deploy(definition | {"active_schedule": "false"})
    assert listed() is None
    off = listed(includeInactive="true")
    assert (off["active"], off["nextTimes"], off["missedRuns"], off["timezone"]) == (False, [], "skip", "UTC")
    run = gateway.api("GET", f"/runs/{off['lastRun']['workflowId']}")
    assert (run["trigger"], run["scheduledAt"]) == ("schedule", off["lastAt"])


def test_a_time_past_the_calendar_reads_as_its_last_instant(gateway):
    name = gateway.deploy(chain(node("delay", until="9999-12-31T23:59:59-05:00")))
    run = gateway.start(name)["workflowId"]
    assert gateway.api("GET", f"/runs/{run}")["waitingOn"][0]["dueAt"] == "9999-12-31T23:59:59.999000Z"
    shown = WorkflowServiceStub(gateway.channel).GetRun(
        GetRunRequest(workflow_id=run), metadata=[("authorization", f"Bearer {ADMIN_TOKEN}")]
    )
    assert shown.waiting_on[0].due_at.ToDatetime().year == 9999


def test_cluster_status_and_log_paging(gateway):
    gateway.hook()
    cluster = gateway.api("GET", "/cluster")
    assert {each["owner"] for each in cluster["partitions"]} == {each["owner"] for each in cluster["engines"]}
    wait_for(lambda: not any(each["historyLag"] for each in gateway.api("GET", "/cluster")["partitions"]))
    page = gateway.api("GET", "/partitions/1/log?fromIndex=1&limit=1")
    assert {record["index"] for record in page["records"]} <= {page["nextIndex"] - 1}
    assert status(gateway, "GET", "/partitions/9/log") == 404


def test_reseal_lets_an_old_key_be_dropped(gateway, cluster):
    def key_id():
        (entry,) = (each for each in all_pages(gateway, "/credentials", "credentials") if each["name"] == name)
        return entry["keyId"]

    old, current = Keyring.generate(), cluster.secret("credential-keys").strip()
    with Gateway(cluster, credential_keys=old, ignore_lost_keys=True) as before:
        name = before.credential(type="header", name="X-Door", value="open")
    hook = gateway.hook(webhook={"auth": "header", "credential": name})
    assert (key_id(), gateway.http.post(hook, headers={"X-Door": "open"}).status_code) == (old.partition(":")[0], 401)
    assert status(gateway, "POST", "/credentials:reseal") == 409
    with Gateway(cluster, credential_keys=f"{current},{old}") as during:
        assert during.api("POST", "/credentials:reseal") == {"keyId": key_id(), "resealed": 1}
    assert gateway.http.post(hook, headers={"X-Door": "open"}).status_code == 200


def test_the_root_serves_probes_and_the_console_without_a_token(gateway):
    gateway.api("GET", "/whoami")
    assert 'cauce_gateway_requests_total{status="200",surface="api"}' in gateway.anonymous.get("/metrics").text
    assert gateway.anonymous.get("/healthz").status_code == 200
    page = gateway.anonymous.get("/runs/any")
    assert (page.status_code, page.text) == (200, gateway.anonymous.get("/").text)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert gateway.anonymous.get("/assets/%2e%2e/%2e%2e/main.py").status_code == 404
    assert gateway.anonymous.get("/assets/%00").status_code == 404


def test_runs_start_while_history_is_down(cluster):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with Gateway(cluster, history=f"127.0.0.1:{deaf.getsockname()[1]}") as gateway:
            name = gateway.deploy(chain())
            for request in ({"workflowId": unique("r")}, {}):
                run = gateway.start(name, input={"n": 1}, wait=True, **request)
                assert (run["status"], run["output"], run["steps"]) == ("success", {"n": 1}, None)
            assert status(gateway, "POST", f"/workflows/{name}/runs", {"workflowId": run["workflowId"]}) == 503
            assert status(gateway, "POST", "/workflows/missing/runs", {"workflowId": unique("r")}) == 404

"""Operations, migration and backfill, through REST, the client and the command line."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from cauce.client import Conflict, InvalidRequest, NotFound
from tests.support.definitions import chain, node, unique
from tests.support.local import PATIENCE_S, wait_for


def waiting(cluster, client, workflow, count):
    name = cluster.deploy(workflow)
    return name, [cluster.wait_for_run(client.start(name, {"n": n}), {"waiting"})["workflowId"] for n in range(count)]


def test_open_approvals_move_to_a_mended_version_and_an_answered_one_is_spared(cluster, client, cauce):
    def flow(*more, **top):
        return chain(node("approval", title="ok?"), *more, node("delay", duration="1h"), **top)

    name, runs = waiting(cluster, client, flow(), 3)
    cluster.deploy(flow(node("transform", output="mended"), name=name))
    assert "Would migrate 3 runs" in cauce("runs", "migrate", "-w", name, "--dry-run").stderr
    assert client.get_run(runs[0]).version == 1
    assert client.migrate(runs[0]) == 2
    moved = cauce("runs", "migrate", "-w", name, "--json")
    assert (json.loads(moved.stdout)["migrated"], "Skipped 1 run" in moved.stderr) == (runs[1:], True)

    operation = client.start_operation("cancel", {"workflow": name, "status": "waiting"}, rate=0.001)
    wait_for(lambda: client.get_operation(operation.id).done)
    assert "stopped" in cauce("operations", "stop", operation.id).stdout
    assert [run.outcome for run in client.list_operation_runs(operation.id)] == ["done", "pending", "pending"]
    assert operation.id in cauce("operations", "list").stdout

    [wait] = client.get_run(runs[1]).waiting_on
    cluster.http.post(f"/api/v1/approvals/{wait.key}", json={"approved": True}).raise_for_status()
    assert [step.output for step in client.list_steps(runs[1]) if step.node_id == "n2"] == ["mended"]
    id = cauce("runs", "cancel", "-w", name, "--waiting-at", "n1", "--detach").stdout.strip()
    assert "1 of 1 done" in cauce("operations", "show", id, "--wait").stdout
    assert [client.get_run(run).status for run in runs] == ["cancelled", "waiting", "cancelled"]


def test_runs_that_do_not_fit_are_counted_by_reason(cluster, client, cauce):
    name, runs = waiting(cluster, client, chain(node("delay", duration="1h")), 2)
    cluster.deploy(chain(node("wait", message="m", key="k"), name=name))
    reason = "the run does not fit version 2: node 'n1' is under way, and its type has changed"
    operation = client.start_operation("migrate", {"workflow": name}, dry_run=True)
    assert client.get_operation(operation.id, wait_s=PATIENCE_S).refusals == {reason: 2}
    assert next(client.list_operations()).id == operation.id
    assert cauce("runs", "migrate", "-w", name, code=1).stdout == "Migrated 0 runs, 2 refused.\n"
    assert reason in cauce("runs", "migrate", runs[0], "--dry-run").stderr
    with pytest.raises(Conflict, match="its type has changed"):
        client.migrate(runs[0])
    client.cancel(runs[0])
    with pytest.raises(Conflict, match="cancelled"):
        client.migrate(runs[0])
    with pytest.raises(NotFound):
        client.migrate(unique("r"))


def test_a_family_is_one_but_a_detached_child_and_a_draft_are_not_part_of_it(cluster, client):
    tags, nap = {"case": (case := unique("c"))}, node("delay", duration="1h")
    child = cluster.deploy(chain(nap, tags=tags))
    calls = [node("subworkflow", workflow=child, wait=wait) for wait in (False, True)]
    name, _ = waiting(cluster, client, chain(*calls, tags=tags), 1)
    draft = cluster.http.post("/api/v1/draft-runs", json={"definition": chain(nap, name=name, tags=tags)}).json()
    wait_for(lambda: client.count_runs(tags=tags, status="waiting") == 4)
    request = {"id": unique("op"), "action": "cancel", "filter": {"tag": f"case:{case}"}}
    for _ in range(2):
        assert cluster.http.post("/api/v1/operations", json=request).json()["id"] == request["id"]
    client.get_operation(request["id"], wait_s=PATIENCE_S)
    ended = cluster.http.get(f"/api/v1/operations/{request['id']}").json()
    assert (ended["matched"], ended["leftOut"], ended["done"], ended["filter"]) == (2, 1, 2, request["filter"])
    wait_for(lambda: [run.id for run in client.list_runs(tags=tags, status="waiting")] == [draft["workflowId"]])


@pytest.mark.parametrize(
    ("asked", "path"),
    [
        ({"action": "cancel"}, ""),
        ({"action": "delete", "filter": {}}, "action"),
        ({"action": "cancel", "filter": {"workflow": ""}}, "filter.workflow"),
        ({"action": "cancel", "filter": {"workflowIds": []}}, "filter.workflowIds"),
        ({"action": "cancel", "filter": {"worflow": "w"}}, "filter"),
        ({"action": "cancel", "filter": {"workflow": None}}, "filter.workflow"),
        ({"action": "cancel", "filter": {"status": "error"}}, "filter.status"),
        ({"action": "retry", "filter": {"status": "waiting"}}, "filter.status"),
        ({"action": "migrate", "filter": {}, "version": 2}, "version"),
        ({"action": "cancel", "filter": {"workflow": "w"}, "rate": 0}, "rate"),
    ],
)
def test_a_doubtful_operation_is_refused(cluster, asked, path):
    answer = cluster.http.post("/api/v1/operations", json=asked | {"dryRun": True})
    assert (answer.status_code, answer.json()["errors"][0]["path"]) == (422, path)


def test_the_client_lets_no_empty_value_widen_an_operation(client):
    with pytest.raises(InvalidRequest, match="workflow"):
        client.start_operation("cancel", {"workflow": ""}, dry_run=True)


def test_an_operation_stays_in_its_namespace(cluster, client):
    name, [outside] = waiting(cluster, client, workflow := chain(node("delay", duration="1h")), 1)
    cluster.http.put(f"/api/v1/namespaces/{(space := unique('n'))}", json={}).raise_for_status()

    def inside(method, path, json=None):
        return cluster.http.request(method, f"/api/v1{path}", json=json, headers={"Cauce-Namespace": space}).json()

    inside("PUT", f"/workflows/{name}", workflow | {"schedule": "0 0 1 1 *", "active_schedule": False})
    period = {"from": "2020-01-01T00:00:00Z", "to": "2021-01-01T00:00:00Z"}
    assert [inside("POST", f"/workflows/{name}/backfill", period)["runs"] for _ in range(2)] == [2, 0]
    id = inside("POST", "/operations", {"action": "cancel", "filter": {}})["id"]
    wait_for(lambda: inside("GET", f"/operations/{id}")["done"] == 2)
    assert [each["id"] for each in inside("GET", "/operations")["operations"]] == [id]
    assert inside("GET", f"/runs/{inside('GET', f'/operations/{id}/runs')['runs'][0]['workflowId']}")["endedAt"]
    assert cluster.http.get(f"/api/v1/operations/{id}").status_code == 404
    assert client.get_run(outside).status == "waiting"


def test_a_backfill_queues_each_instant_once_and_in_order(cluster, client, cauce):
    limit = {"limit": 1, "onLimit": "skip"}
    night = {"type": "schedule", "schedule": "30 2 * * *", "timezone": "Europe/Madrid", "input": {"full": True}}
    say = node("transform", output=["{{_run.scheduledAt}}", "{{full}}"])
    name = cluster.deploy(chain(node("delay", duration="5ms"), say, concurrency=limit, triggers={"night": night}))
    first, last = datetime(2025, 3, 29, tzinfo=UTC), datetime(2025, 3, 31, 0, 30, tzinfo=UTC)
    assert client.backfill(name, first, last, dry_run=True) == 3
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: client.backfill(name, first, last), range(3))) == 3
    wait_for(lambda: client.count_runs(workflow=name, status="success", trigger="night") == 3)
    outputs = [client.result(run.id) for run in client.list_runs(workflow=name, ended_since=first)][::-1]
    assert outputs == [[f"2025-03-{at}:00.000Z", True] for at in ("29T01:30", "30T01:00", "31T00:30")]
    wider = "backfill", name, "--from", first.isoformat(), "--to", (last + timedelta(days=1)).isoformat()
    assert cauce(*wider, "--dry-run").stdout == "Would start 1 run, for a period with 4 instants.\n"
    assert json.loads(cauce(*wider, "--rerun", "--json").stdout)["runs"] == 4
    assert "(night)" in cauce(*wider, "--trigger", "day", code=1).stderr
    assert "before" in cauce("backfill", name, "--from", "1d", "--to", "2d", code=1).stderr
    assert "no schedule" in cauce("backfill", cluster.deploy(chain()), "--from", "1d", code=1).stderr


def test_a_backfill_leaves_out_what_the_schedule_runs_itself_and_is_bounded(cluster, client, cauce):
    name = cluster.deploy(workflow := chain(schedule="* * * * * *", missedRuns="all"))
    wait_for(lambda: client.count_runs(workflow=name) >= 2)
    now = datetime.now(UTC)
    assert client.backfill(name, now - timedelta(minutes=2), now + timedelta(days=1)) > 0
    cluster.deploy(workflow | {"active_schedule": False})
    instants = [cluster.wait_for_run(run.id)["scheduledAt"] for run in client.list_runs(workflow=name)]
    assert len(instants) == len(set(instants))
    assert "10,000 instants" in cauce("backfill", name, "--from", "1d", code=1).stderr


def test_each_backfilled_instant_has_a_batch_of_its_own(cluster, client):
    name = cluster.deploy(chain(schedule="0 0 1 1 *", batch={"size": 10, "wait": "1h"}))
    assert client.backfill(name, datetime(2020, 1, 1, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC)) == 2
    wait_for(lambda: client.count_runs(workflow=name, status="success") == 2)
    assert [client.result(run.id) for run in client.list_runs(workflow=name)] == [[{}], [{}]]

"""Two teams use the same names on one cluster, and neither meets the other's things."""

import threading
from urllib.parse import quote

import httpx
import psycopg
import pytest

from tests.support.definitions import chain, definition, node, unique
from tests.support.local import wait_for
from tests.support.mock_api import reply
from tests.support.namespaces import Space

SEPARATOR = "\x1f"
TICK = {"type": "schedule", "schedule": "* * * * * *"}


@pytest.fixture
def team(cluster):
    return Space.make(cluster)


@pytest.fixture
def default(cluster):
    return Space(cluster, "default")


@pytest.fixture
def api(api):
    api.route("/x")
    return api


def test_the_same_name_id_and_key_are_different_things(cluster, team, default):
    name, spaces = unique("w"), [default, team, Space.make(cluster)]
    for space in spaces:
        flow = chain(node("transform", output=[space.name, "{{_run.id}}", "{{_run.workflow}}"]))
        assert space.json("PUT", f"/workflows/{name}", flow | {"name": name})["version"] == 1
        assert space.start(name, workflowId=name, wait=True)["output"] == [space.name, name, name]
        first, again = (space.hook(name, headers={"Idempotency-Key": "k"}) for _ in range(2))
        assert first.json() == again.json() == [space.name, first.headers["Cauce-Run-Id"], name]
        wait_for(lambda space=space: len(space.json("GET", f"/runs?workflow={name}")["runs"]) == 2)
    assert [each["name"] for each in team.json("GET", "/workflows")["workflows"]] == [name]
    assert len(team.json("GET", "/runs")["runs"]) == team.json("GET", "/overview")["total"]["runs"] == 2


def test_lists_are_paged_within_their_namespace(team):
    names = sorted(team.deploy(chain(node("end"))) for _ in range(3))
    first = team.json("GET", "/workflows?pageSize=2")
    rest = team.json("GET", f"/workflows?pageToken={first['nextPageToken']}")
    assert [each["name"] for each in first["workflows"] + rest["workflows"]] == names


def test_another_namespace_finds_nothing_even_by_the_stored_name(cluster, team, default):
    name = team.deploy(chain(node("approval", title="ok?"), schedule="0 0 1 1 *"))
    run = team.start(name)["workflowId"]
    [approval] = wait_for(lambda: team.json("GET", "/approvals")["approvals"])
    team.json("PUT", f"/credentials/{name}", {"type": "bearer", "token": "made-up"})
    team.json("POST", f"/workflows/{name}/pause")
    file = team.api("POST", "/files", content=b"x").json()["id"]
    asked = [
        ("GET", "/workflows/{}", name), ("DELETE", "/workflows/{}", name), ("GET", "/workflows/{}/versions", name),
        ("POST", "/workflows/{}/runs", name), ("GET", "/workflows/{}/variables", name),
        ("POST", "/workflows/{}/resume", name), ("GET", "/credentials/{}", name), ("DELETE", "/credentials/{}", name),
        ("GET", "/runs/{}", run), ("GET", "/runs/{}/steps", run), ("POST", "/runs/{}/cancel", run),
        ("GET", "/approvals/{}", approval["id"]), ("GET", "/files/{}", file),
    ]  # fmt: skip
    for other in (default, Space.make(cluster)):
        for method, path, id in asked:
            for spelling in (id, quote(team.name + SEPARATOR + id)):
                assert other.api(method, path.format(spelling)).status_code == 404, (other.name, path, spelling)
        for path in (
            "/workflows",
            "/credentials",
            "/runs",
            "/approvals",
            "/inbox",
            "/schedules",
            "/holds",
            "/overview",
        ):
            assert name not in other.api("GET", path).text, path
        assert other.api("GET", "/workflows", params={"pageToken": team.name + SEPARATOR}).status_code == 404
        assert other.hook(quote(team.name + SEPARATOR + name)).status_code == 404
    assert [each["workflow"] for each in team.json("GET", "/schedules")["schedules"]] == [name]
    assert [each["name"] for each in team.json("GET", "/holds")["holds"]] == [name]
    assert team.json("POST", f"/approvals/{approval['id']}", {"approved": True})["workflowId"] == run


def test_every_run_that_the_engine_starts_stays_in_the_namespace(team, default, api):
    api.route("/items", reply([{"id": 1}]))
    poll = {"type": "poll", "every": "1h", "request": {"url": api.url + "/items"}, "key": "{{id}}", "backlog": "all"}
    child, handler = (team.deploy(chain(node("transform", output="{{_input}}"))) for _ in range(2))
    gathering = team.deploy(chain(node("end"), batch={"size": 2, "wait": "1h"}))
    timed = [
        team.deploy(chain(node("end"), **top)) for top in ({"schedule": TICK["schedule"]}, {"triggers": {"t": TICK}})
    ]
    polled = team.deploy(chain(node("end"), triggers={"p": poll}))
    calls = [node("subworkflow", workflow=child), node("subworkflow", workflow=gathering, wait=False)]
    calls += [node("subworkflow", workflow=child, wait=False, id="named"), node("fail", message="no")]
    team.hook(gathering)
    failed = team.start(parent := team.deploy(chain(*calls, errorWorkflow=handler)), wait=True)["workflowId"]
    for name in (child, handler, gathering, polled, *timed):
        id = wait_for(lambda name=name: team.json("GET", f"/runs?workflow={name}&status=success")["runs"])[0][
            "workflowId"
        ]
        assert team.json("GET", f"/runs/{id}")["workflow"] == name
        assert default.api("GET", f"/runs/{id}").status_code == 404
        if name == handler:
            assert team.json("GET", f"/runs/{id}")["output"]["workflowId"] == failed
    for name in (polled, *timed):
        team.json("DELETE", f"/workflows/{name}")
    assert team.json("GET", f"/runs/{failed}")["steps"][3]["data"] == {"workflowId": "named", "existing": False}
    assert team.json("GET", "/runs/named")["parent"] == failed
    assert team.json("POST", "/rehearse", {"definition": chain(*calls) | {"name": parent}})["same"] == 1


def test_a_workflow_cannot_name_its_way_out(team, default, api):
    team.json("PUT", "/credentials/theirs", {"type": "bearer", "token": "made-up"})
    waiting = team.start(team.deploy(chain(node("wait", message="paid"))))["workflowId"]
    reaching = {
        "theirs": node("http", url=api.url + "/x", credential="{{name}}", retries=0),
        "paid": node("publish", message="{{name}}"),
        team.deploy(chain(node("end"))): node("subworkflow", workflow="{{name}}"),
    }
    for name, entry in reaching.items():
        asked = {"definition": chain(entry), "input": {"name": team.name + SEPARATOR + name}, "wait": True}
        answer = default.api("POST", "/draft-runs", asked)
        assert answer.status_code == 422 or answer.json()["status"] == "error", answer.text
    assert not api.requests
    default.json("POST", "/messages", {"message": "paid", "data": "wrong", "ttl": 1})
    team.json("POST", "/messages", {"message": "paid", "data": "right"})
    assert team.ended(waiting)["output"] == "right"


def test_credentials_variables_and_env_are_the_namespaces_own(cluster, api):
    team = Space.make(cluster, env={"REGION": "south"})
    team.json("PUT", "/credentials/shop", {"type": "bearer", "token": "made-up"})
    team.json("PUT", "/credentials/door", {"type": "header", "name": "X-Key", "value": "made-up"})
    call = node("http", url=api.url + "/x?r={{_env.REGION}}", credential="shop")
    name = team.deploy(flow := chain(call, webhook={"auth": "header", "credential": "door"}))
    assert team.hook(name).status_code == 401
    assert team.hook(name, headers={"X-Key": "made-up"}).is_success
    assert team.json("POST", "/credentials/shop/test", {"url": api.url + "/x"})["ok"]
    assert [each.headers["authorization"] for each in api.requests] == ["Bearer made-up"] * 2
    assert "south" in str(api.requests[0].query)
    assert team.json("POST", "/validate", flow)["warnings"] == []
    wait_for(lambda: team.json("POST", "/rehearse", {"definition": flow | {"name": name}})["same"] == 1)
    team.json("PUT", f"/workflows/{name}/variables/v", {"value": 1})
    assert team.json("GET", f"/workflows/{name}/variables")["variables"] == [{"key": "v", "value": 1}]


def test_links_and_forms_have_the_namespace_in_their_address(cluster, team, api):
    api.route("/mail")
    mail = node("http", method="POST", url=api.url + "/mail", body="{{_input}}")
    flow = definition({"ask": node("approval", title="ok?", notifyPath="mail"), "mail": mail})
    name = team.deploy(flow | {"triggers": {"f": {"type": "form", "auth": "none"}}})
    assert cluster.http.get(f"/forms/{name}").status_code == 404
    assert cluster.http.post(f"/forms/{team.name}/{name}", data={"_submission": "s"}).is_success
    link = httpx.URL(wait_for(lambda: api.requests)[0].json()["url"]).path
    assert link.startswith(f"/approvals/{team.name}/")
    for elsewhere in ("default", Space.make(cluster).name):
        assert cluster.http.get(link.replace(team.name, elsewhere)).status_code == 404
    assert "Approved" in cluster.http.post(link, data={"_decision": "approve", "_by": "x"}).text


def test_sql_views_show_one_namespace_each(cluster, team):
    name = team.deploy(chain(node("logger", message="seen")))
    run = team.start(name, wait=True)["workflowId"]
    schema = f'"cauce_ns_{team.name}"'
    with psycopg.connect(cluster.database_url, autocommit=True) as database:
        rows = lambda query, *values: database.execute(query, values).fetchall()  # noqa: E731
        wait_for(lambda: rows("SELECT to_regclass(%s)", f"{schema}.workflows") != [(None,)])
        assert wait_for(lambda: rows(f"SELECT name FROM {schema}.workflows")) == [(name,)]
        assert rows(f"SELECT DISTINCT workflow_id, workflow FROM {schema}.workflowstates") == [(run, name)]
        assert rows(f"SELECT workflow_id, message FROM {schema}.workflow_traces") == [(run, "seen")]
        for view, column in (("workflows", "name"), ("workflowstates", "workflow")):
            assert not rows(f"SELECT 1 FROM {view} WHERE {column} LIKE %s", f"%{name}")
        wait_for(lambda: rows("SELECT to_regclass('cauce_history.runs_by_namespace')") != [(None,)])


def test_only_an_empty_namespace_is_deleted(cluster, team):
    run = team.start(name := team.deploy(chain(node("wait", message="never"))))["workflowId"]
    address = f"/api/v1/namespaces/{team.name}"
    assert name in cluster.http.delete(address).json()["detail"]
    team.json("DELETE", f"/workflows/{name}")
    wait_for(lambda: team.json("GET", "/runs")["runs"])
    assert run in cluster.http.delete(address).json()["detail"]
    team.json("POST", f"/runs/{run}/cancel")
    team.ended(run)
    failing = team.deploy(chain(node("fail", message="no")))
    for _ in range(2):
        team.ended(team.start(failing)["workflowId"])
    team.json("DELETE", f"/workflows/{failing}")
    retry = team.json("POST", "/operations", {"action": "retry", "filter": {}, "rate": 0.001})["id"]
    wait_for(lambda: team.json("GET", f"/operations/{retry}")["done"])
    wait_for(lambda: retry in cluster.http.delete(address).json()["detail"])
    team.json("POST", f"/operations/{retry}/stop")
    assert cluster.http.delete(address).status_code == 204
    assert team.api("GET", "/workflows").status_code == team.hook(name).status_code == 404


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("Billing", {}, 422),
        ("a.b", {}, 422),
        ("fine", {"limits": {"runsPerSecond": 0}}, 422),
        ("fine", {"limits": {"allowedNetworks": ["nowhere"]}}, 422),
        ("fine", {"limits": {"retention": "5000d"}}, 422),
        ("default", {"limits": {"runsPerSecond": 1}}, 409),
    ],
)
def test_mistaken_settings_are_refused(cluster, name, body, status):
    assert cluster.http.put(f"/api/v1/namespaces/{name}", json=body).status_code == status


def test_starts_past_the_rate_are_refused(cluster):
    team = Space.make(cluster, limits={"runsPerSecond": 1})
    name = team.deploy(chain(node("end")))
    assert team.hook(name).is_success
    assert "1 runs a second" in wait_for(lambda: (answer := team.hook(name)).status_code == 429 and answer.text)


def test_a_backfill_leaves_the_rate_to_live_callers(cluster):
    team = Space.make(cluster, limits={"runsPerSecond": 1})
    name = team.deploy(chain(schedule="0 0 * * *", active_schedule=False))
    period = {"from": "2025-01-01T00:00:00Z", "to": "2025-03-01T00:00:00Z"}
    assert team.json("POST", f"/workflows/{name}/backfill", period)["runs"] == 60
    assert team.hook(name).is_success


def test_a_poll_says_that_its_credential_is_paused(team, api):
    team.json("PUT", "/credentials/shop", {"type": "bearer", "token": "made-up", "baseUrl": api.url})
    team.json("POST", "/credentials/shop/pause")
    request = {"url": api.route("/items", reply([])), "credential": "shop"}
    team.deploy(chain(triggers={"p": {"type": "poll", "every": "1h", "request": request, "key": "{{id}}"}}))
    said = wait_for(lambda: team.json("GET", "/triggers")["triggers"][0]["lastError"])
    assert (said, api.requests) == ('waiting until the credential "shop" is resumed', [])
    team.json("POST", "/credentials/shop/resume")
    assert (
        wait_for(lambda: (found := team.json("GET", "/triggers")["triggers"][0])["lastAt"] and found)["lastError"]
        is None
    )


def test_a_failed_family_is_one_cause(team):
    child = team.deploy(chain(node("fail", message="no")))
    team.ended(team.start(team.deploy(chain(node("subworkflow", workflow=child))))["workflowId"])
    wait_for(lambda: team.json("GET", "/run-count?status=error")["count"] == 2)
    assert [each["workflow"] for each in team.json("GET", "/failures")["causes"]] == [child]


def test_effects_past_the_limit_wait_and_hold_up_nobody_else(cluster, default, api):
    team, release = Space.make(cluster, limits={"concurrentEffects": 2}), threading.Event()
    api.route("/slow", reply(hold=release))
    name = team.deploy(chain(node("http", url=api.url + "/slow")))
    runs = [team.start(name)["workflowId"] for _ in range(6)]
    wait_for(lambda: len(api.requests) == 2)
    assert default.start(default.deploy(chain(node("http", url=api.url + "/x"))), wait=True)["status"] == "success"
    assert len(api.requests) == 3
    team.json("POST", f"/workflows/{name}/pause")
    release.set()
    assert team.start(team.deploy(chain(node("http", url=api.url + "/x"))), wait=True)["status"] == "success"
    assert len(api.requests) == 4, "those that waited for their turn must heed the pause"
    team.json("POST", f"/workflows/{name}/resume")
    assert {team.ended(run)["status"] for run in runs} == {"success"}


def test_a_namespace_reaches_only_its_own_networks(cluster, default, api):
    flow = chain(node("http", url=api.url + "/x", retries=0))
    opened, closed = (Space.make(cluster, limits={"allowedNetworks": each}) for each in (["127.0.0.1"], []))
    outcomes = [space.start(space.deploy(flow), wait=True)["status"] for space in (default, opened, closed)]
    assert (outcomes, len(api.requests)) == (["success", "success", "error"], 2)


@pytest.mark.parametrize("networks", [["127.0.0.1"], []])
def test_databases_and_mail_servers_are_within_its_networks_too(cluster, networks):
    team = Space.make(cluster, limits={"allowedNetworks": networks})
    team.json("PUT", "/credentials/db", {"type": "postgres", "url": cluster.database_url})
    for entry in (
        node("sql", credential="db", query="SELECT 1", retries=0),
        node("sendmail", to="a@example.com", subject="s", body="b", retries=0),
    ):
        error = team.start(team.deploy(chain(entry)), wait=True)["error"]
        assert error is None if networks else "allowedNetworks" in error["message"], error


def test_tools_and_chats_are_the_namespaces_own(cluster, team):
    triggers = {"tool": {"type": "mcp"}, "talk": {"type": "chat", "auth": "none"}}
    name = team.deploy(chain(node("transform", output="heard"), description="d", triggers=triggers))
    asking = {"json": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, "headers": {"Accept": "application/json"}}
    assert name in cluster.http.post(f"/mcp/{team.name}", **asking).text
    assert name not in cluster.http.post("/mcp", **asking).text
    turn = {"message": "hello", "session": "s" * 32}
    assert "heard" in cluster.http.post(f"/chat/{team.name}/{name}", json=turn).text
    assert cluster.http.post(f"/chat/{name}", json=turn).status_code == 404


def test_a_search_finds_only_the_namespaces_runs(cluster, team, default):
    flow, value = chain(node("fail", message="no {{n}}"), tags={"n": "{{n}}"}), unique("v")
    runs = {each: each.start(each.deploy(flow), input={"n": value}, wait=True) for each in (team, default)}
    for space, run in runs.items():
        space.ended(run["workflowId"])
    for space, run in runs.items():
        for query in (f"search={value}", f"tag=n:{value}", f"search={run['workflowId'][-8:]}"):
            assert [each["workflowId"] for each in space.json("GET", f"/runs?{query}")["runs"]] == [run["workflowId"]]
        assert space.api("GET", f"/failures?tag=n:{value}").text.count(run["workflow"]) == 1
    assert runs[default]["workflow"] not in team.api("GET", "/failures").text
    assert not default.json("GET", f"/runs?search={team.name}%1F{runs[team]['workflowId']}")["runs"]


def test_stored_files_count_against_the_limit(cluster):
    team = Space.make(cluster, limits={"storedBytes": 1_000})
    assert team.api("POST", "/files", content=b"x" * 1_500).is_success
    assert wait_for(lambda: team.json("GET", f"/namespaces/{team.name}")["storedBytes"]) == 1_500
    wait_for(lambda: team.api("POST", "/files", content=b"").status_code == 507)


def test_a_full_namespace_starts_nothing_until_its_runs_expire(cluster):
    team = Space.make(cluster, limits={"storedBytes": 100})
    name = team.deploy(chain(node("end")))
    assert "limit is 100" in wait_for(lambda: (answer := team.hook(name)).status_code == 507 and answer.text)
    team.json("PUT", f"/namespaces/{team.name}", {"limits": {"storedBytes": 100, "retention": "1ms"}})
    wait_for(lambda: team.hook(name).is_success)

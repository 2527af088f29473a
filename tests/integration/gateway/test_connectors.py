"""Connectors that users add, through REST and the command line."""

import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.workflow.definition.load import load_file
from cauce.workflow.limits import Limits
from tests.support.connectors import INTEGER, openapi, param
from tests.support.definitions import chain, node, unique
from tests.support.gateway import bearer
from tests.support.local import wait_for
from tests.support.mock_api import reply

EXAMPLES = Path(__file__).parents[3] / "examples/workflows"


@pytest.fixture
def cauce(cluster):
    def run(*arguments, code=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--url", cluster.url], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


def shop(server, path="/orders"):
    listing = {"operationId": "orders/list", "summary": "Find purchases", "parameters": [param("n", schema=INTEGER)]}
    return openapi({path: {"get": listing, "delete": {}}}, servers=[{"url": server}])


def listing(connector, **config):
    return node("api", connector=connector, operation="orders/list", **config)


def test_a_run_and_a_version_keep_the_operation_that_they_began_with(gateway, cluster, api):
    name = unique("shop")
    for path in ("/old", "/new"):
        api.route(path, reply(path))
    assert gateway.api("PUT", f"/connectors/{name}", shop(api.url, "/old"))["operationCount"] == 2
    workflow = chain(node("wait", message=name, key="{{key}}"), listing(name))
    gateway.deploy(workflow)
    early = gateway.start(workflow["name"], input={"key": "early"})["workflowId"]
    added = [gateway.api("PUT", f"/connectors/{name}", shop(api.url, "/new")) for _ in range(2)]
    assert [(each["version"], each["changed"]) for each in added] == [(2, True), (2, False)]
    assert gateway.api("PUT", f"/workflows/{workflow['name']}", workflow)["version"] == 2
    gateway.api("DELETE", f"/connectors/{name}")
    late = gateway.start(workflow["name"], input={"key": "late"})["workflowId"]
    for key in ("early", "late"):
        gateway.api("POST", "/messages", {"message": name, "key": key})
    assert [cluster.wait_for_run(run)["output"] for run in (early, late)] == ["/old", "/new"]
    for route in (f"/workflows/{workflow['name']}", f"/runs/{early}/definition"):
        assert gateway.api("GET", route)["definition"] == workflow
    assert "there is no connector" in gateway.api("POST", "/validate", workflow)["errors"][0]["message"]
    assert gateway.api("PUT", f"/connectors/{name}", shop(api.url))["version"] == 3


def test_pages_come_from_the_credentials_address(gateway, api):
    name = unique("shop")
    gateway.api("PUT", f"/connectors/{name}", shop(api.url))
    api.route("/eu/orders", reply([1], headers={"Link": "<?n=2>; rel=next"}), reply([2]))
    credential = gateway.credential(type="bearer", token="made-up-token", baseUrl=f"{api.url}/eu")
    assert gateway.http.post(gateway.hook(listing(name, credential=credential, paginate=True)), json={}).json() == [
        1,
        2,
    ]
    assert [request.target for request in api.requests] == ["/eu/orders", "/eu/orders?n=2"]


def test_the_example_takes_each_new_row_of_a_sheet_to_slack(gateway, api):
    rows = [["Name", "Email"], ["Early", "early@example.test"]]
    api.route("/spreadsheets/your-spreadsheet-id/values/%27Leads%27", lambda _: reply({"values": rows}))
    api.route("/chat.postMessage")
    workflow = load_file(EXAMPLES / "sheet-to-slack.yaml", Limits()) | {"name": unique("w")}
    credential = gateway.credential(type="bearer", token="made-up-token", baseUrl=api.url)
    poll = workflow["triggers"]["new_row"]
    poll["api"]["credential"] = workflow["modules"]["tell"]["config"]["credential"] = credential
    poll["every"] = "1s"

    def told():
        return [request.json()["text"] for request in list(api.requests) if request.method == "POST"]

    gateway.deploy(workflow)
    wait_for(lambda: len(api.requests) >= 2)
    rows.append(["<!here>", "ana@example.test"])
    wait_for(told)
    polls = len(api.requests)
    wait_for(lambda: len(api.requests) >= polls + 2)
    gateway.api("DELETE", f"/workflows/{workflow['name']}")
    assert told() == ["New lead in row 3: &lt;!here&gt; (ana@example.test)"]


def test_a_poll_outlives_the_connector_that_it_was_deployed_with(gateway, api):
    name = unique("shop")
    gateway.api("PUT", f"/connectors/{name}", shop(api.url))
    api.route("/orders", reply([]))
    poll = {"type": "poll", "every": "1s", "api": listing(name)["config"], "key": "{{id}}"}
    workflow = gateway.deploy(chain(triggers={"orders": poll}))
    gateway.api("DELETE", f"/connectors/{name}")
    api.route("/orders", reply([]), reply([{"id": 1}]))
    wait_for(lambda: gateway.api("GET", "/runs", params={"workflow": workflow})["runs"])
    gateway.api("DELETE", f"/workflows/{workflow}")


def test_a_users_connector_hides_a_shipped_one_until_it_is_deleted(gateway, api):
    def is_shipped():
        return next(each for each in gateway.api("GET", "/connectors")["connectors"] if each["name"] == "hubspot")[
            "shipped"
        ]

    assert gateway.http.delete("/api/v1/connectors/hubspot").status_code == 409
    gateway.api("PUT", "/connectors/hubspot", shop(api.url))
    assert not is_shipped() and gateway.api("POST", "/validate", chain(listing("hubspot")))["errors"] == []
    gateway.api("DELETE", "/connectors/hubspot")
    assert is_shipped() and gateway.api("POST", "/validate", chain(listing("hubspot")))["errors"]


def test_refusals(gateway):
    route = f"/api/v1/connectors/{unique('shop')}"
    refused = gateway.http.put(route, content=b"openapi: 3.0.0\npaths:\n\tx")
    assert refused.status_code == 422 and "line 3" in refused.json()["detail"]
    assert gateway.http.put("/api/v1/connectors/a%20b", json=shop("")).status_code == 422
    assert gateway.http.put(route, json=shop(""), headers=bearer(gateway.token("read", "run"))).status_code == 403
    assert [gateway.http.request(method, route).status_code for method in ("GET", "DELETE")] == [404, 404]
    assert "postMessage" in gateway.http.get("/api/v1/connectors/slack/operations/postMesage").json()["detail"]


def test_the_commands(cauce, gateway, api, tmp_path):
    name, file = unique("shop"), tmp_path / "shop.yml"
    file.write_text(yaml.safe_dump(shop("/v1")))
    output = cauce("connectors", "add", name, file)
    assert f"Added {name}, version 1, with 2 operations" in output and "baseUrl" in output
    assert name in cauce("connectors", "list")
    found = cauce("connectors", "show", name, "--search", "purchase")
    assert "orders/list" in found and "delete_orders" not in found
    assert "params.n" in cauce("connectors", "show", name, "orders/list")
    assert "body.channel" in cauce("connectors", "show", "slack", "postMessage")
    everywhere = gateway.api("GET", "/connector-operations", params={"search": f"{name} purchases"})["operations"]
    assert [(each["connector"], each["id"]) for each in everywhere] == [(name, "orders/list")]
    cauce("connectors", "delete", name)
    assert "there is no connector" in cauce("connectors", "show", name, code=1)


def test_deploying_a_folder_then_rehearsing_and_trying_an_edit(cauce, cluster, api, tmp_path):
    name, file = unique("shop"), tmp_path / "orders.json"
    api.route("/orders", reply("listed"))
    (tmp_path / f"{name}.openapi.json").write_text(json.dumps(shop(api.url)))
    file.write_text(json.dumps(workflow := chain(listing(name, params={"n": 1}))))
    assert "there is no connector" in cauce("deploy", tmp_path, "--dry-run", code=1)
    cauce("deploy", tmp_path)
    (tmp_path / f"{name}.openapi.json").unlink()
    cluster.wait_for_run(cauce("start", workflow["name"]).strip())
    assert "all the same" in cauce("rehearse", file)
    file.write_text(json.dumps(chain(listing(name, params={"n": 2}), name=workflow["name"])))
    assert "orders?n=2" in cauce("rehearse", file, code=1)
    assert '"listed"' in cauce("start", file, "--draft", "--wait")
    assert [request.target for request in api.requests] == ["/orders?n=1", "/orders?n=2"]

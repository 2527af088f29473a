"""A team's folder, commands and workers, in a namespace of its own."""

import json

import pytest
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.client import Client, NotFound, Worker
from tests.support.definitions import chain, node, unique
from tests.support.namespaces import Space

GREET = "# A comment.\nname: greet\nstart: a\nmodules:\n  a: {type: transform, config: {output: hello}}\n"


@pytest.fixture
def team(cluster):
    return Space.make(cluster)


@pytest.fixture
def cauce(cluster, team, monkeypatch):
    monkeypatch.setenv("CAUCE_URL", cluster.url)
    monkeypatch.setenv("CAUCE_NAMESPACE", team.name)

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


def shop(url, path="/orders", id="list"):
    return json.dumps({"openapi": "3.0.0", "servers": [{"url": url}], "paths": {path: {"get": {"operationId": id}}}})


@pytest.fixture
def api(api):
    api.route("/orders")
    return api


@pytest.fixture
def folder(tmp_path, api):
    (folder := tmp_path / "flows" / "sales").mkdir(parents=True)
    (folder.parent / "greet.yaml").write_text(GREET)
    (folder / "shop.openapi.json").write_text(shop(api.url))
    (folder / "orders.json").write_text(
        json.dumps(chain(node("api", connector="shop", operation="list"), name="orders"))
    )
    return folder.parent


def versions(space):
    return {each["name"]: each["version"] for each in space.json("GET", "/workflows")["workflows"]}


def test_a_dry_run_shows_differences_and_a_rehearsal_and_changes_nothing(cauce, team, folder, api):
    assert "3 changes to make" in cauce("apply", folder, "--dry-run")
    assert (versions(team), team.api("GET", "/connectors/shop").status_code) == ({}, 404)
    assert "3 changes made" in cauce("apply", folder)
    assert "0 changes made, 3 unchanged" in cauce("apply", folder)
    for name in ("greet", "orders"):
        team.ended(team.start(name)["workflowId"])
    (folder / "greet.yaml").write_text(GREET.replace("hello", "bye"))
    (folder / "sales" / "shop.openapi.json").write_text(shop(api.url, "/v2/orders"))
    shown = cauce("apply", folder, "--dry-run")
    for part in ('-        "output": "hello"', '+        "output": "bye"', "shop.list has changed", "/v2/orders"):
        assert part in shown
    assert "1 run of greet: 0 the same, 1 differ" in shown
    assert (versions(team), len(api.requests)) == ({"greet": 1, "orders": 1}, 1)
    assert [each["done"] for each in json.loads(cauce("apply", folder, "--json"))["changes"]] == [True] * 3
    assert versions(team) == {"greet": 2, "orders": 2}


def test_one_mistake_changes_nothing_and_deleting_must_be_asked_for(cauce, team, folder, api, tmp_path):
    cauce("apply", folder)
    (folder / "greet.yaml").unlink()
    (document := folder / "sales" / "shop.openapi.json").write_text(shop(api.url, id="other"))
    assert "orders.json" in cauce("apply", folder, "--delete", code=1)
    document.write_text("{}")
    assert "shop.openapi.json" in cauce("apply", folder, "--delete", code=1)
    document.unlink()
    assert "orders.json" in cauce("apply", folder, "--delete", code=1)
    (empty := tmp_path / "empty").mkdir()
    cauce("apply", empty, "--delete", code=1)
    assert "lacks the workflow greet" in cauce("apply", folder)
    assert (versions(team), team.json("GET", "/connectors/shop")["version"]) == ({"greet": 1, "orders": 1}, 1)
    (empty / "greet.yaml").write_text(GREET)
    assert "deleted workflow orders\ndeleted connector shop" in cauce("apply", empty, "--delete")
    assert versions(team) == {"greet": 1}


def test_what_is_exported_applies_as_it_is(cauce, cluster, team, folder, tmp_path):
    cauce("apply", folder)
    for name in ("Greet", "a.test.b", ".hidden", "x.openapi", "é" * 200):
        team.json("PUT", f"/workflows/{name}", chain(node("transform", output=[2**70, "no", "ñ"]), name=name))
    copy = tmp_path / "copy"
    assert "8 files written" in cauce("export", copy)
    assert "0 changes made, 8 unchanged" in cauce("apply", copy, "--delete")
    other = Space.make(cluster)
    cauce("apply", copy, "--namespace", other.name)
    assert versions(other) == versions(team)
    assert "5 files written, 3 unchanged" in cauce("export", folder)
    assert (folder / "greet.yaml").read_text() == GREET
    team.json("PUT", "/workflows/greet", chain(node("transform", output=["no", "1e3", "010"]), name="greet"))
    assert "1 file written" in cauce("export", folder)
    assert "0 changes made" in cauce("apply", folder)


def test_namespaces_are_managed_from_the_command_line(cauce, monkeypatch):
    assert 'no namespace "nowhere"' in cauce("runs", "list", "--namespace", "nowhere", code=1)
    monkeypatch.delenv("CAUCE_NAMESPACE")
    cauce("namespaces", "set", name := unique("team"), '{"limits": {"retention": "36h"}, "env": {"A": "b"}}')
    cauce("namespaces", "set", name)
    assert json.loads(cauce("namespaces", "show", name))["env"] == {"A": "b"}
    assert "1d12h" in cauce("namespaces", "list")
    cauce("namespaces", "delete", name)
    assert name not in cauce("namespaces", "list")


def test_a_worker_gets_only_its_namespaces_tasks(cluster, team, client):
    flow = chain(node("task", taskType=(kind := unique("task"))), name=unique("w"))
    worker = Worker(cluster.grpc_address, namespace=team.name)
    worker.task(kind)(lambda task: [task.workflow, task.run_id])
    client.deploy(flow)
    waiting = client.start(flow["name"])
    with Client(cluster.grpc_address, namespace=team.name) as theirs, worker:
        theirs.deploy(flow)
        assert theirs.run(flow["name"], run_id="own") == [flow["name"], "own"]
        with pytest.raises(NotFound):
            theirs.get_run(waiting)
    assert client.get_run(waiting).status == "running"

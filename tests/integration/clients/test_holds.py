"""Pausing, in each way that there is to ask for it."""

import json

import pytest
from typer.testing import CliRunner

from cauce.cli.main import app
from tests.support.definitions import chain, node, unique
from tests.support.mock_api import MockApi


@pytest.mark.parametrize("kind", ["workflow", "credential"])
@pytest.mark.parametrize("way", ["rest", "grpc", "cli"])
def test_a_pause_holds_a_call_until_it_is_resumed(cluster, client, way, kind):
    def cauce(*arguments):
        result = CliRunner().invoke(app, [*arguments, "--url", cluster.url], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def change(action):
        if way == "rest":
            assert cluster.http.post(f"/api/v1/{kind}s/{name}/{action}").status_code == 204
        elif way == "grpc":
            getattr(client, action)(name, credential=kind == "credential")
        else:
            cauce(action, *["--credential"] * (kind == "credential"), name)

    def held():
        return [each["kind"] for each in json.loads(cauce("holds", "--json"))["holds"] if each["name"] == name]

    with MockApi() as api:
        name = unique("held")
        assert cluster.http.put(f"/api/v1/credentials/{name}", json={"type": "bearer", "token": "t"}).is_success
        cluster.deploy(chain(node("http", url=api.route("/"), credential=name), name=name))
        change("pause")
        assert held() == [kind]
        run = cluster.http.post(f"/api/v1/workflows/{name}/runs", json={}).json()["workflowId"]
        # A run that was started later has made its call, so this one has had its chance.
        other = cluster.deploy(chain(node("http", url=api.route("/other"))))
        cluster.http.post(f"/api/v1/workflows/{other}/runs", json={"wait": True})
        assert [each.path for each in api.requests] == ["/other"]
        assert ("Paused" in cauce("runs", "show", run)) == (kind == "workflow")
        change("resume")
        assert cluster.wait_for_run(run)["status"] == "success"
        assert (held(), len(api.requests)) == ([], 2)

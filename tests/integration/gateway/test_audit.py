import json

import pytest

from cauce.v1.workflow_pb2 import DeployWorkflowRequest, ListVersionsRequest
from cauce.v1.workflow_pb2_grpc import WorkflowServiceStub
from tests.support.definitions import chain, node, unique
from tests.support.gateway import bearer
from tests.support.local import wait_for


def trail(gateway, **query):
    return gateway.api("GET", "/audit", params=query)["events"]


def told(events):
    return [(each["action"], each["outcome"]) for each in events]


@pytest.fixture
def editor(gateway):
    return gateway.api("POST", "/tokens", {"name": unique("ci"), "role": "editor"})


def test_each_change_is_told_at_once_with_its_actor_and_outcome(gateway, editor):
    flow, headers = chain(node("delay", duration="1h")), bearer(editor["token"])
    path = f"/workflows/{flow['name']}"
    gateway.api("PUT", path, flow, headers=headers)
    run = gateway.api("POST", f"{path}/runs", {}, headers=headers)["workflowId"]
    gateway.api("POST", f"/runs/{run}/cancel", headers=headers)
    assert gateway.http.put(f"/api/v1{path}", json=flow | {"start": "none"}, headers=headers).status_code == 422
    assert gateway.http.delete("/api/v1/credentials/ours", headers=headers).status_code == 403
    events = trail(gateway, actor=editor["name"])
    assert [(e["action"], e["target"], e["outcome"], e["details"]) for e in events] == [
        ("credential.delete", "ours", "denied", {}),
        ("workflow.deploy", flow["name"], "failed", {"status": 422}),
        ("run.cancel", run, "done", {}),
        ("workflow.deploy", flow["name"], "done", {"version": 1, "changed": True}),
    ]
    assert {(e["via"], e["actorId"], e["namespace"]) for e in events} == {("token", editor["id"], "default")}
    assert trail(gateway, actor=editor["name"], action="workflow") == events[1::2]
    assert trail(gateway, target=run) == [events[2]]
    assert trail(gateway, actor=editor["name"], since="2200-01-01T00:00:00Z") == []
    first = gateway.api("GET", "/audit", params={"actor": editor["name"], "pageSize": 3})
    assert first["events"] + trail(gateway, actor=editor["name"], pageToken=first["nextPageToken"]) == events


def test_versions_show_who_first_deployed_them(gateway, editor):
    flow, stub = chain(), WorkflowServiceStub(gateway.channel)
    metadata = [("authorization", f"Bearer {editor['token']}")]
    stub.DeployWorkflow(DeployWorkflowRequest(definition=json.dumps(flow)), metadata=metadata)
    gateway.deploy(flow)
    gateway.deploy(flow | {"description": "changed"})
    versions = gateway.api("GET", f"/workflows/{flow['name']}/versions")["versions"]
    by_grpc = stub.ListVersions(ListVersionsRequest(name=flow["name"]), metadata=metadata).versions
    assert [each["author"] for each in versions] == [each.author for each in by_grpc] == ["admin", editor["name"]]
    assert [each["actor"] for each in trail(gateway, target=flow["name"])] == ["admin", "admin", editor["name"]]


def test_no_secret_and_no_data_reaches_the_trail(gateway):
    secret, workflow = unique("secret"), gateway.deploy(chain())
    name = gateway.credential(type="bearer", token=secret)
    assert gateway.http.put(f"/api/v1/credentials/{name}", json={"type": secret, secret: secret}).status_code == 422
    gateway.api("PUT", f"/workflows/{workflow}/variables/k", {"value": secret})
    token = gateway.token("read")
    text = json.dumps(trail(gateway))
    assert told(trail(gateway, target=name)) == [("credential.put", "failed"), ("credential.put", "done")]
    assert "variable.put" in text
    assert secret not in text
    assert token[-43:] not in text


def test_a_target_that_postgres_cannot_hold_does_not_stop_history(gateway):
    assert gateway.http.delete("/api/v1/workflows/a%00" + "é" * 900).status_code == 404
    assert trail(gateway, action="workflow.delete")[0]["target"] == "a\0" + "é" * 298


def test_a_token_expires_and_tells_when_it_was_last_used(gateway):
    def listed():
        return next(t for t in gateway.api("GET", "/tokens?pageSize=1000")["tokens"] if t["id"] == lasting["id"])

    def who(token):
        return gateway.anonymous.get("/api/v1/whoami", headers=bearer(token["token"]))

    brief, lasting = (
        gateway.api("POST", "/tokens", {"name": "t", "scopes": ["read"], "expiresIn": life}) for life in ("1ms", "1h")
    )
    wait_for(lambda: who(brief).json().get("detail") == "the API token has expired")
    unused = listed()
    assert (unused["lastUsedAt"], who(lasting).status_code) == (None, 200)
    used_at = wait_for(lambda: listed()["lastUsedAt"])
    assert listed() == unused | {"lastUsedAt": used_at}
    assert who(lasting).status_code == 200

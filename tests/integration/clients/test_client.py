import asyncio
import inspect
import pickle
from datetime import datetime, timedelta

import pytest

from cauce.client import (
    AccessDenied,
    AsyncClient,
    Client,
    Conflict,
    InvalidRequest,
    NotFound,
    RunFailed,
    Tls,
    Unavailable,
    WaitTimeout,
    operations,
)
from tests.support.definitions import chain, node, unique
from tests.support.local import PATIENCE_S, free_port, wait_for

DATA = {"big": 2**200 + 1, "seven": 7, "half": 0.5, "text": "ñ\u0000😀"}


def waiting(client):
    """A workflow that waits for the message of its own name."""
    name = unique("w")
    return client.deploy(chain(node("wait", message=name), name=name)).name


def counting(client):
    return client.deploy(chain(node("variable", action="increment", key="n"))).name


def test_both_clients_have_the_same_methods():
    def surface(kind):
        return {name: inspect.signature(value) for name, value in vars(kind).items() if name[0] != "_"}

    assert surface(Client) == surface(AsyncClient)
    assert inspect.signature(Client) == inspect.signature(AsyncClient)


def test_data_comes_back_exactly(client):
    output = client.run(client.deploy(chain()).name, DATA)
    assert repr(output) == repr(DATA)


def test_data_may_be_larger_than_grpcs_default_and_the_limit_is_named(client):
    workflow = client.deploy(chain()).name
    assert len(client.run(workflow, {"text": "x" * 5_000_000})["text"]) == 5_000_000
    with pytest.raises(InvalidRequest, match="CAUCE_MAX_PAYLOAD_BYTES"):
        client.start(workflow, {"text": "x" * 2**24})


def test_a_file_deploys_as_an_editor_saved_it(client, tmp_path):
    path = tmp_path / "flow.YML"
    path.write_bytes(f"\ufeffname: {unique('w')}\r\nstart: a\r\nmodules: {{a: {{type: end}}}}\r\n".encode())
    assert [(each.version, each.changed) for each in (client.deploy(path), client.deploy(str(path)))] == [
        (1, True),
        (1, False),
    ]


def test_a_deployment_has_its_warnings(client):
    (warning,) = client.deploy(chain(node("sendmail", to="a@example.test", body="hi"), errorWorkflow="nobody")).warnings
    assert (warning.path, warning.message) == ("errorWorkflow", 'there is no workflow "nobody"')


def test_refusals_have_their_own_types(client):
    workflow = client.deploy(chain()).name
    with pytest.raises(InvalidRequest, match=r"(?s)modules\.n1\.type.*modules\.n2\.type"):
        client.deploy(chain(node("htp"), node("edn")))
    with pytest.raises(InvalidRequest, match="JSON"):
        client.start(workflow, {"at": object()})
    with pytest.raises(InvalidRequest, match="success"):
        next(client.list_runs(status="done"))
    with pytest.raises(NotFound):
        client.start(unique("w"))
    with pytest.raises(NotFound):
        next(client.watch_run(unique("r")))
    client.run(workflow, run_id=(run_id := unique("r")))
    with pytest.raises(Conflict):
        client.retry(run_id)


def test_a_failed_run_says_why_and_can_be_mended(client):
    workflow = client.deploy(chain(node("transform", output="{{missing}}"))).name
    with pytest.raises(RunFailed, match="failed at n1 with TEMPLATE_ERROR") as raised:
        client.run(workflow)
    failed = pickle.loads(pickle.dumps(raised.value))
    client.deploy(chain(node("transform", output="mended"), name=workflow))
    client.retry(failed.run_id, latest=True)
    assert client.result(failed.run_id) == "mended"


def test_a_retry_names_its_version(client):
    workflow = client.deploy(chain(node("transform", output="{{missing}}"))).name
    with pytest.raises(RunFailed) as raised:
        client.run(workflow)
    run_id = raised.value.run_id
    for output in ("second", "third"):
        client.deploy(chain(node("transform", output=output), name=workflow))
    with pytest.raises(Conflict, match="no version 4"):
        client.retry(run_id, version=4)
    with pytest.raises(ValueError, match="either"):
        client.retry(run_id, latest=True, version=2)
    client.retry(run_id, version=2)
    assert client.result(run_id) == "second"


def test_a_run_outlasts_the_wait_for_it(client):
    workflow = waiting(client)
    with pytest.raises(WaitTimeout) as raised:
        client.run(workflow, timeout_s=0.1)
    run_id = raised.value.run_id
    with pytest.raises(WaitTimeout):
        client.result(run_id, timeout_s=0.1)
    seen = client.watch_run(run_id)
    assert [(wait.kind, wait.name) for wait in next(seen).waiting_on] == [("message", workflow)]
    client.publish(workflow, data=DATA)
    assert list(seen)[-1].output == DATA
    assert [(step.node_id, step.output) for step in client.list_steps(run_id)] == [("n0", {}), ("n1", DATA)]


def test_cancelling_twice_does_no_harm(client):
    run_id = client.start(waiting(client))
    client.cancel(run_id)
    client.cancel(run_id)
    with pytest.raises(RunFailed, match="cancelled"):
        client.result(run_id)


async def test_the_async_client_lists_more_than_a_page(cluster):
    async with AsyncClient(cluster.grpc_address, timeout_s=PATIENCE_S) as client:
        workflow = (await client.deploy(chain())).name
        ids = await asyncio.gather(*(client.start(workflow, {"n": n}) for n in range(120)))
        assert await asyncio.gather(*map(client.result, ids)) == [{"n": n} for n in range(120)]
        runs = client.list_runs(workflow=workflow, status="success", since=datetime.now() - timedelta(hours=1))
        assert sorted([run.id async for run in runs]) == sorted(ids)


async def test_a_long_wait_survives_the_workflows_deletion(cluster, client, relay, monkeypatch):
    monkeypatch.setattr(operations, "_LONGEST_HOLD_S", 0.1)
    workflow = waiting(client)
    async with AsyncClient(relay.address, timeout_s=PATIENCE_S) as patient:
        running = asyncio.create_task(patient.run(workflow))
        await asyncio.to_thread(wait_for, lambda: relay.calls["StartRun"] > 2)
        assert cluster.http.delete(f"/api/v1/workflows/{workflow}").is_success
        asked = relay.calls["StartRun"]
        await asyncio.to_thread(wait_for, lambda: relay.calls["StartRun"] > asked + 1)
        # The blocking client also works inside an event loop.
        client.publish(workflow, data={"late": True})
        assert await running == {"late": True}


def test_a_start_whose_answer_is_lost_runs_once(client, relay):
    workflow = counting(client)
    relay.lose["StartRun"] = 2
    with Client(relay.address, timeout_s=PATIENCE_S) as unlucky:
        assert unlucky.run(workflow)["value"] == 1
    assert relay.calls["StartRun"] == 3
    assert client.run(workflow)["value"] == 2


def test_a_message_is_sent_again_only_if_nothing_was_done(relay):
    relay.overload["PublishMessage"], relay.lose["PublishMessage"] = 2, 1
    with Client(relay.address, timeout_s=PATIENCE_S) as client, pytest.raises(Unavailable, match="lost"):
        client.publish(unique("m"))
    assert relay.calls["PublishMessage"] == 3


def test_a_watch_outlives_its_gateway(client, relay):
    workflow = waiting(client)
    with Client(relay.address, timeout_s=PATIENCE_S) as watcher:
        seen = watcher.watch_run(client.start(workflow))
        assert next(seen).status == "waiting"
        relay.stop()
        client.publish(workflow)
        relay.start()
        assert [run.status for run in seen] == ["success"]


def test_an_absent_gateway_is_named():
    address = f"127.0.0.1:{free_port()}"
    with Client(address, timeout_s=0.2) as client, pytest.raises(Unavailable, match=address) as raised:
        client.start("any", run_id="mine")
    assert "'mine'" in raised.value.__notes__[0]
    with pytest.raises(ValueError, match="host:port"):
        Client(f"http://{address}")


def test_tls_and_tokens(secured, monkeypatch):
    workflow = secured.deploy(chain())
    monkeypatch.setenv("CAUCE_GRPC_ADDRESS", secured.grpc_address)
    monkeypatch.setenv("CAUCE_TOKEN", secured.token("run") + "\n")
    with Client(tls=Tls(ca=secured.ca, server_name="gateway.test"), timeout_s=PATIENCE_S) as client:
        assert client.run(workflow, DATA) == DATA
        with pytest.raises(AccessDenied, match="admin"):
            client.deploy(chain())
    with Client(tls=Tls(), timeout_s=0.5) as distrustful, pytest.raises(Unavailable):
        distrustful.start(workflow)

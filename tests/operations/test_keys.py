from cauce.credentials.keyring import Keyring
from tests.operations.services import Stack, variables
from tests.support.definitions import chain, node
from tests.support.mock_api import MockApi


def restart(stack, **settings):
    """The engine, and then the gateway, each on its own."""
    for service in (*stack.engines, *stack.gateways):
        service.stop()
        service.env |= variables(**settings)
        service.start()
        service.wait_until_ready()
        yield


def test_the_credential_key_is_rotated_in_steps_that_each_keep_runs_working(database_url):
    with Stack(database_url) as stack, MockApi() as shop:
        old, new = stack.keys, Keyring.generate()
        old_id, new_id = (key.partition(":")[0] for key in (old, new))
        stack.api.put("/api/v1/credentials/shop", json={"type": "bearer", "token": "hunter2"})
        call = node("http", url=shop.route("/orders"), credential="shop")
        workflow = stack.deploy(chain(call))
        waiting = stack.deploy(chain(node("wait", message="rotated"), call))
        waiter = stack.run(waiting)["workflowId"]

        def roll(keys):
            for _ in restart(stack, credential_keys=keys):
                assert stack.run(workflow, wait=True)["status"] == "success"

        roll(f"{old},{new}")
        roll(f"{new},{old}")
        assert f"needs the key '{old_id}'" in stack.launch("engine", credential_keys=new).refusal()
        assert stack.api.post("/api/v1/credentials:reseal").json() == {"keyId": new_id, "resealed": 1}
        roll(new)

        stack.api.post("/api/v1/messages", json={"message": "rotated", "data": {}})
        stack.wait_for_success(waiting, [waiter])
    assert [request.headers["Authorization"] for request in shop.requests] == ["Bearer hunter2"] * 7

"""`cauce dev` with the examples, on a data directory that the last release made with its own."""

from email import message_from_bytes, policy
from pathlib import Path

import pytest

from cauce.logstream.records import NEWEST_LEVEL
from tests.support.cluster import DevCluster
from tests.support.local import wait_for
from tests.support.mock_api import MockApi, reply
from tests.support.release import release_dir, release_environment

EXAMPLES = Path(__file__).parents[2] / "examples" / "workflows"
EXPENSE = {"employee": "employee@example.com", "manager": "manager@example.com", "amount": 12, "purpose": "Tea"}
ORDER = {"customer": "c1", "lines": [{"price": 2, "count": 3}], "address": "here"}


@pytest.mark.timeout(400)  # Postgres and the services start twice.
def test_the_examples_run():
    with MockApi() as shop, DevCluster(release_dir() / "examples" / "workflows", env=release_environment()) as cluster:
        http = cluster.http

        def call(workflow, body):
            return http.post(f"/webhooks/{workflow}", json=body).raise_for_status().json()

        def subjects():
            files = cluster.data.glob("mail/*.eml")
            return [message_from_bytes(file.read_bytes(), policy=policy.default)["subject"] for file in files]

        for path in ("/reservations", "/charges", "/shipments"):
            shop.route(path, reply({"id": "r1", "tracking": "T1"}))
        for name in ("warehouse", "payments", "carrier"):
            credential = {"type": "bearer", "token": "not-a-real-token", "baseUrl": shop.url}
            http.put(f"/api/v1/credentials/{name}", json=credential).raise_for_status()
        shipped = call("order-saga", ORDER | {"id": "old"})
        expense = call("expense-approval", EXPENSE)["workflowId"]
        cluster.wait_for_run(expense, {"waiting"})
        assert cluster.stop() == 0

        del cluster.env["PYTHONPATH"]
        cluster.command[-1] = EXAMPLES
        cluster.start()

        deployed = {workflow["name"] for workflow in http.get("/api/v1/workflows").json()["workflows"]}
        assert deployed >= {file.stem for file in EXAMPLES.glob("*.*") if ".test." not in file.name}
        assert call("hello", {"name": "again"}) == {"greeting": "Hello, again!"}
        assert call("order-saga", ORDER | {"id": "old"}) == shipped == {"order": "old", "tracking": "T1"}
        assert call("order-saga", ORDER | {"id": "new"}) == {"order": "new", "tracking": "T1"}
        assert [request.path for request in shop.requests].count("/charges") == 2
        approval = {"message": "approval", "key": expense, "data": {"choice": "approved"}}
        http.post("/api/v1/messages", json=approval).raise_for_status()
        assert cluster.wait_for_run(expense)["status"] == "success"
        assert sorted(wait_for(subjects)) == ["Please approve an expense", "Your expense was approved"]
        wait_for(lambda: http.get("/api/v1/cluster").json()["formatLevel"] == NEWEST_LEVEL)

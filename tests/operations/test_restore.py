import subprocess

from tests.operations.services import Stack
from tests.support.definitions import chain, node
from tests.support.files import MIB, download, noise, upload
from tests.support.mock_api import MockApi

RUNS = 10


def sleeper(url):
    """Sleeps, again and again, until the variable `awake` is set. Only a restored timer can make it notice."""
    workflow = chain(
        node("delay", duration="500ms"),
        node("variable", action="get", key="awake"),
        node("decision", condition="{{value}}", truePath="n4", falsePath="n1"),
        node("http", method="POST", url=url, credential="shop", body={"order": "{{steps.n0.order}}"}),
        variables={"awake": False},
    )
    del workflow["modules"]["n3"]["config"]["nextModule"]
    return workflow


def test_runs_that_slept_in_a_dump_finish_after_its_restore(postgres, database_url, tmp_path):
    dump, restored_url = tmp_path / "cauce.dump", postgres.create_database()
    with MockApi() as shop:
        with Stack(database_url) as old:
            old.api.put("/api/v1/credentials/shop", json={"type": "bearer", "token": "hunter2"})
            sleeping = old.deploy(sleeper(shop.route("/orders")))
            waiting = old.deploy(chain(node("wait", message="paid", key="7")))
            sleepers = [old.run(sleeping, input={"order": order})["workflowId"] for order in range(RUNS)]
            waiter = old.run(waiting)["workflowId"]
            finished = old.run(old.deploy(chain()), input={"kept": True}, wait=True)["workflowId"]
            file = upload(old.api, noise(3 * MIB))
            subprocess.run([postgres.bin / "pg_dump", "--format=custom", f"--file={dump}", database_url], check=True)
            too_late = old.run(sleeping, input={"order": RUNS})["workflowId"]

        flags = ["--single-transaction", "--no-owner", f"--dbname={restored_url}"]
        subprocess.run([postgres.bin / "pg_restore", *flags, dump], check=True)

        with Stack(restored_url, keys=old.keys) as new:
            assert not shop.requests
            new.api.put(f"/api/v1/workflows/{sleeping}/variables/awake", json={"value": True})
            new.api.post("/api/v1/messages", json={"message": "paid", "key": "7", "data": {}})
            new.wait_for_success(sleeping, sleepers)
            new.wait_for_success(waiting, [waiter])
            assert too_late not in new.statuses(sleeping)
            assert new.api.get(f"/api/v1/runs/{finished}").json()["output"] == {"kept": True}
            assert download(new.api, file) == noise(3 * MIB)

    assert sorted(request.json()["order"] for request in shop.requests) == list(range(RUNS))
    assert {request.headers["Authorization"] for request in shop.requests} == {"Bearer hunter2"}

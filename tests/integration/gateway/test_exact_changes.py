"""Changes that name what they expect: atomic at format level 2, and still checked at level 1."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cluster import DevCluster
from tests.support.definitions import chain, node
from tests.support.local import wait_for


@pytest.fixture(scope="module")
def old_cluster():
    with DevCluster("--partitions=1", env={"CAUCE_FORMAT_LEVEL": "1"}) as running:
        running.deploy(chain())
        wait_for(lambda: running.http.get("/api/v1/cluster").json()["formatLevel"] == 1)
        yield running


def create(cluster, workflow, value):
    path = f"/api/v1/workflows/{workflow}/variables/key"
    return cluster.http.put(path, json={"value": value, "ifAbsent": True}).status_code


def test_one_of_many_callers_creates_a_variable(cluster):
    workflow = cluster.deploy(chain())
    with ThreadPoolExecutor(16) as threads:
        statuses = list(threads.map(lambda value: create(cluster, workflow, value), range(16)))
    assert sorted(statuses) == [200] + [412] * 15
    assert cluster.http.get(f"/api/v1/workflows/{workflow}/variables/key").json()["value"] == statuses.index(200)


def test_level_1_creates_a_variable_once(old_cluster):
    workflow = old_cluster.deploy(chain())
    assert [create(old_cluster, workflow, value) for value in (None, 2)] == [200, 412]


def test_level_1_retries_on_the_latest_version_and_refuses_one_between(old_cluster):
    workflow = old_cluster.deploy(chain(node("transform", output="{{typo}}")))
    run = old_cluster.http.post(f"/api/v1/workflows/{workflow}/runs", json={"wait": True}).json()["workflowId"]
    for output in ("second", "third"):
        old_cluster.deploy(chain(node("transform", output=output), name=workflow))
    refused, done = (old_cluster.http.post(f"/api/v1/runs/{run}/retry", json={"version": n}) for n in (2, 3))
    assert (refused.status_code, done.status_code) == (409, 200)
    assert "CAUCE_FORMAT_LEVEL=2" in refused.text
    assert old_cluster.wait_for_run(run)["output"] == "third"

"""What a gateway can still tell while other services are down."""

import psycopg
import pytest

from tests.support.cluster import DevCluster
from tests.support.definitions import chain
from tests.support.gateway import Gateway, bearer
from tests.support.local import wait_for


@pytest.fixture(scope="module")
def own_cluster():
    with DevCluster("--partitions=2") as running:
        yield running


@pytest.fixture(scope="module")
def gateway(own_cluster):
    with Gateway(own_cluster) as running:
        yield running


def ailing(gateway):
    services = gateway.anonymous.get("/statusz").json()["services"]
    assert [each["name"] for each in services] == ["gateway", "journal", "engine", "history", "scheduler"]
    return {each["name"]: each["state"] for each in services if each["state"] != "up"}


@pytest.mark.parametrize("name", ["history", "scheduler", "journal"])
def test_a_service_is_down_and_then_up(own_cluster, gateway, name):
    wait_for(lambda: not ailing(gateway))
    with own_cluster.frozen(name):
        wait_for(lambda: ailing(gateway).get(name) == "down")
    wait_for(lambda: not ailing(gateway))


def test_history_that_answers_but_stores_nothing_is_degraded(own_cluster, gateway):
    name = gateway.deploy(chain())
    with psycopg.connect(own_cluster.database_url, autocommit=True) as database:
        database.execute("ALTER TABLE cauce_history.runs ADD CONSTRAINT refuse CHECK (false) NOT VALID")
        gateway.start(name)
        wait_for(lambda: ailing(gateway) == {"history": "degraded"})
        database.execute("ALTER TABLE cauce_history.runs DROP CONSTRAINT refuse")
    wait_for(lambda: not ailing(gateway))


def test_tokens_are_checked_while_no_partition_has_an_owner(own_cluster, gateway):
    def answer(token, path):
        return gateway.anonymous.get(f"/api/v1{path}", headers=bearer(token))

    def two_tokens():
        kept, revoked = (gateway.api("POST", "/tokens", {"name": "t", "scopes": ["read"]}) for _ in range(2))
        gateway.api("DELETE", f"/tokens/{revoked['id']}")
        return kept["token"], revoked["token"]

    for _ in range(2):  # The second outage must not be answered from what the first one read.
        kept, revoked = two_tokens()
        with own_cluster.frozen("engine"):
            assert answer(kept, "/whoami").status_code == 200
            assert answer(revoked, "/whoami").status_code == 401
            assert {each["owner"] for each in answer(kept, "/cluster").json()["partitions"]} == {None}
            wait_for(lambda: ailing(gateway).get("engine") == "down")
        wait_for(lambda: not ailing(gateway))

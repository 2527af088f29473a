"""A database written by an earlier release opens whole, and its runs finish."""

import gzip

import psycopg
import pytest

from cauce.logstream.records import NEWEST_LEVEL
from tests.formats.level_2 import Team
from tests.formats.recorded import ENVIRONMENT, GENERATIONS, HERE, LARGE_INPUT, PASSWORD, RECORDED_AT
from tests.support.cluster import DevCluster
from tests.support.mock_api import MockApi


@pytest.mark.parametrize("version", range(1, NEWEST_LEVEL + 1))
def test_its_runs_finish(version, database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute(gzip.decompress((HERE / f"version-{version}.sql.gz").read_bytes()))
        positions = connection.execute("SELECT checkpoint_index, last_index FROM journal.heads").fetchall()
        assert connection.execute("SELECT max(ends_at) FROM journal.leases").fetchone() == (RECORDED_AT,)
    assert all(0 < checkpoint < last for checkpoint, last in positions)

    with DevCluster("--database-url", database_url, env=ENVIRONMENT) as cluster:
        http = cluster.http

        def output(run):
            finished = cluster.wait_for_run(run, {"success"})
            assert finished["input"] == LARGE_INPUT
            assert finished["startedAt"].startswith(RECORDED_AT.date().isoformat())
            return finished["output"]

        mended = http.get("/api/v1/workflows/failed").json()["definition"]
        mended["modules"]["n1"]["config"]["output"] = "mended"
        cluster.deploy(mended)
        for turn, generation in enumerate(GENERATIONS, 1):
            assert cluster.wait_for_run(f"failed-{generation}")["error"]["type"] == "TEMPLATE_ERROR"
            http.post(f"/api/v1/runs/failed-{generation}/retry", json={"version": "latest"}).raise_for_status()
            for name in ("waiting", "queued", "looping"):
                message = {"message": "go", "key": f"{name}-{generation}", "data": "sent"}
                http.post("/api/v1/messages", json=message).raise_for_status()

            slept = {"input": LARGE_INPUT, "last": LARGE_INPUT}
            assert output(f"sleeping-{generation}") == output(f"parent-{generation}") == slept
            assert output(f"waiting-{generation}") == {"input": LARGE_INPUT, "last": "sent"}
            assert output(f"failed-{generation}") == {"input": LARGE_INPUT, "last": "mended"}
            assert output(f"queued-{generation}") == {"key": "n", "value": turn}
            assert output(f"looping-{generation}") == [*range(66), "sent", 67, 68, 69]
            assert output(f"offered-{generation}")["error"]["type"] == "TIMEOUT"
            assert output(f"finished-{generation}") == LARGE_INPUT

        assert http.get("/api/v1/workflows/finished/variables/n").json()["value"] == 7
        calls = [http.post("/webhooks/finished", auth=("hook", password)) for password in (PASSWORD, "wrong")]
        assert [call.status_code for call in calls] == [200, 401]

        if version >= 2:
            with MockApi() as mock:
                Team(cluster, mock).finish()

"""Records a database with runs under way: `python -m tests.formats.record VERSION`, with the last release's code.

Its services believe that it is 2020, so that its timers are due by the clock of any machine that opens it.
"""

import gzip
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg

from tests.formats.recorded import ENVIRONMENT, GENERATIONS, HERE, LARGE_INPUT, PASSWORD, RECORDED_AT
from tests.support.cluster import DevCluster
from tests.support.definitions import chain, definition, node
from tests.support.local import wait_for
from tests.support.postgres import running_postgres
from tests.support.release import release_dir

ECHO = node("transform", output={"input": "{{steps.n0}}", "last": "{{_input}}"})
WAIT = node("wait", message="go", key="{{_run.id}}")
WORKFLOWS = [
    chain(node("delay", duration="2m"), ECHO, name="sleeping"),
    chain(WAIT, ECHO, name="waiting"),
    chain(node("transform", output="{{missing}}"), ECHO, name="failed"),
    chain(node("subworkflow", workflow="sleeping"), name="parent"),
    chain(node("task", taskType="recorded", timeout="2m", retries=0, continueOnError=True), name="offered"),
    chain(WAIT, node("variable", action="increment", key="n"), name="queued", concurrency={"limit": 1}),
    chain(node("end"), name="finished", variables={"n": 7}, webhook={"auth": "basic", "credential": "hook"}),
    definition(
        {
            "each": node("iterator", "pause", items=list(range(70))),
            "pause": node("decision", condition="{{_item == 66}}", truePath="wait", falsePath="all"),
            "wait": WAIT | {"config": WAIT["config"] | {"nextModule": "all"}},
            "all": node("merge", "out"),
            "out": node("transform", output="{{mergedResult}}"),
        },
        name="looping",
    ),
]


EARLY_CLOCK = "import time\ntime.time_ns = lambda real=time.time_ns: real() - {shift_s} * 10**9\n"


def record(version, site):
    (site / "sitecustomize.py").write_text(EARLY_CLOCK.format(shift_s=int(time.time() - RECORDED_AT.timestamp())))
    env = ENVIRONMENT | {"PYTHONPATH": f"{site}{os.pathsep}{release_dir()}"}
    with running_postgres() as postgres, DevCluster("--database-url", postgres.url, env=env) as cluster:
        credential = {"type": "basic", "username": "hook", "password": PASSWORD}
        cluster.http.put("/api/v1/credentials/hook", json=credential).raise_for_status()
        for workflow in WORKFLOWS:
            cluster.deploy(workflow)

        def tails():
            partitions = cluster.http.get("/api/v1/cluster").json()["partitions"]
            return [partition["lastIndex"] - partition["checkpointIndex"] for partition in partitions]

        for generation in GENERATIONS:
            wait_for(lambda: not any(tails()))
            for workflow in WORKFLOWS:
                body = {"workflowId": f"{workflow['name']}-{generation}", "input": LARGE_INPUT}
                cluster.http.post(f"/api/v1/workflows/{workflow['name']}/runs", json=body).raise_for_status()
        psutil.Process(cluster.pids("engine")[0]).send_signal(signal.SIGSTOP)
        assert all(tails()), "a checkpoint came too soon: record again"
        with psycopg.connect(postgres.url) as connection:  # These go by Postgres's clock.
            for table in ("leases", "members"):
                connection.execute(f"UPDATE journal.{table} SET ends_at = %s", [RECORDED_AT])
        options = ["--no-owner", "--no-privileges", "--inserts"]
        dump = subprocess.run([postgres.bin / "pg_dump", *options, postgres.url], capture_output=True, check=True)
        cluster.kill_everything()
    # Lines for psql alone start with a backslash.
    statements = b"".join(line for line in dump.stdout.splitlines(keepends=True) if not line.startswith(b"\\"))
    (HERE / f"version-{version}.sql.gz").write_bytes(gzip.compress(statements, mtime=0))


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        record(int(sys.argv[1]), Path(directory))

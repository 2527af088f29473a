"""Records a database with runs under way: `python -m tests.formats.record LEVEL`.

The newest level is recorded with today's code, and an older one with the last release's.
Its services believe that it is 2020, so that its timers are due by the clock of any machine that opens it.
"""

import gzip
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg

from cauce.logstream.records import NEWEST_LEVEL
from tests.formats.level_2 import Team
from tests.formats.recorded import ENVIRONMENT, GENERATIONS, HERE, LARGE_INPUT, PASSWORD, RECORDED_AT
from tests.support.cluster import DevCluster
from tests.support.definitions import chain, definition, node
from tests.support.mock_api import MockApi
from tests.support.postgres import running_postgres
from tests.support.release import release_dir

ECHO = node("transform", output={"input": "{{steps.n0}}", "last": "{{_input}}"})
WAIT = node("wait", message="go", key="{{_run.id}}")
WORKFLOWS = [
    chain(node("delay", duration="1h"), ECHO, name="sleeping"),
    chain(WAIT, ECHO, name="waiting"),
    chain(node("transform", output="{{missing}}"), ECHO, name="failed"),
    chain(node("subworkflow", workflow="sleeping"), name="parent"),
    chain(node("task", taskType="recorded", timeout="1h", retries=0, continueOnError=True), name="offered"),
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
# The engine then takes one only as it stops, so that all of a generation is on one side of it.
NO_CHECKPOINTS = """
from cauce.stream.config import StreamConfig
StreamConfig.__init__.__kwdefaults__["checkpoint_interval_ms"] = 10**9
"""


def set_up(cluster):
    credential = {"type": "basic", "username": "hook", "password": PASSWORD}
    cluster.http.put("/api/v1/credentials/hook", json=credential).raise_for_status()
    for workflow in WORKFLOWS:
        cluster.deploy(workflow)


def start(cluster, generation):
    for workflow in WORKFLOWS:
        body = {"workflowId": f"{workflow['name']}-{generation}", "input": LARGE_INPUT}
        cluster.http.post(f"/api/v1/workflows/{workflow['name']}/runs", json=body).raise_for_status()


def record(version, site):
    shift_s = int(time.time() - RECORDED_AT.timestamp())
    (site / "sitecustomize.py").write_text(EARLY_CLOCK.format(shift_s=shift_s) + NO_CHECKPOINTS)
    code = [] if version == NEWEST_LEVEL else [release_dir()]
    env = ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, [site, *code]))}
    with ExitStack() as running:
        postgres, mock = running.enter_context(running_postgres()), running.enter_context(MockApi())
        cluster = running.enter_context(DevCluster("--database-url", postgres.url, env=env))
        team = Team(cluster, mock) if version >= 2 else None
        set_up(cluster)
        if team:
            team.set_up()
        for generation in GENERATIONS:
            cluster.stop()
            cluster.start()
            start(cluster, generation)
            if team:
                team.start(generation)
        assert cluster.http.get("/api/v1/cluster").json().get("formatLevel", 1) == version
        psutil.Process(cluster.pids("engine")[0]).send_signal(signal.SIGSTOP)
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

"""Other people's programs, as servers on loopback."""

import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.support.local import PATIENCE_S, open_directory, wait_for


@contextmanager
def serving(command, url, **options):
    """From when `url` answers."""

    def answers():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False).status_code < 500

    with open_directory() as home, (log := home / "log").open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
        try:
            wait_for(answers)
            yield
        finally:
            process.terminate()
            process.wait(PATIENCE_S)
            print(log.read_text(errors="replace")[-4000:])


def credential(cluster, name, **fields):
    cluster.http.put(f"/api/v1/credentials/{name}", json=fields).raise_for_status()
    return name


def outcome(cluster, workflow, data=None):
    started = cluster.http.post(f"/api/v1/workflows/{workflow}/runs", json={"input": data or {}})
    assert started.is_success, started.text
    return cluster.wait_for_run(started.json()["workflowId"])


def output(cluster, workflow, data=None):
    run = outcome(cluster, workflow, data)
    assert run["status"] == "success", run["error"]
    return run["output"]

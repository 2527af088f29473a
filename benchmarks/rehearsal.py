"""How long rehearsing recorded ten-node runs takes, from the request to the report.

    python -m benchmarks.rehearsal [RUNS]

It starts its own `cauce dev`, so the time includes reading history and starting the engine's worker process.
"""

import copy
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.usage import cpu_seconds
from tests.support.cluster import DevCluster
from tests.support.local import wait_for
from tests.support.mock_api import MockApi


def ten_nodes(url: str) -> dict[str, Any]:
    step = {"type": "transform", "config": {"output": {"n": "{{n + 1}}", "id": "{{uuid()}}", "at": "{{now()}}"}}}
    call = {"type": "http", "config": {"url": url, "method": "POST", "body": "{{_input}}"}}
    nodes: list[Any] = [copy.deepcopy(node) for node in [*[step] * 8, call, call]]
    for number, node in enumerate(nodes[:-1], 1):
        node["config"]["nextModule"] = f"n{number}"
    return {"name": "ten", "start": "n0", "modules": {f"n{number}": node for number, node in enumerate(nodes)}}


def cpu_s(cluster: DevCluster) -> float:
    """With that of the processes which the services have started."""
    return sum(map(cpu_seconds, cluster.pids()))


def main(runs: int) -> None:
    with MockApi() as api, DevCluster() as cluster, ThreadPoolExecutor(8) as pool:
        workflow = ten_nodes(api.route("/"))
        cluster.deploy(workflow)
        list(pool.map(lambda n: cluster.http.post("/webhooks/ten", json={"n": n}).raise_for_status(), range(runs)))
        wait_for(lambda: cluster.http.get("/api/v1/overview").json()["total"]["runs"] == runs)
        edited = copy.deepcopy(workflow)
        edited["modules"]["n9"]["config"]["method"] = "PUT"
        for name, draft in (("unchanged", workflow), ("last node edited", edited)):
            began_s, began_cpu_s = time.perf_counter(), cpu_s(cluster)
            answer = cluster.http.post("/api/v1/rehearse", json={"definition": draft, "last": runs}, timeout=300)
            if not answer.is_success:
                sys.exit(f"{answer.text}\n{cluster.output[-3000:]}")
            report = answer.json()
            took = f"{time.perf_counter() - began_s:.2f} s, {cpu_s(cluster) - began_cpu_s:.2f} s of the services' CPU"
            print(f"{name}: {report['same']} same, {report['different']} differ, {took}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000)

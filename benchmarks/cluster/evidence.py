"""What callers and the mock saw, and what the cluster says happened, through its public API and SQL views."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from benchmarks.cluster.load import Load, Ticket
from benchmarks.cluster.mock import Call, Mock
from benchmarks.cluster.process import Spell
from benchmarks.cluster.rig import DEFAULT, Cluster
from benchmarks.cluster.workflows import COUNTERS, Traces

_STALL_S = 60
_LIVE = ("queued", "running", "waiting")


@dataclass(slots=True)
class Run:
    id: str
    namespace: str
    workflow: str
    status: str
    error_type: str | None
    steps: defaultdict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    """The output of each of a node's successes."""


@dataclass(frozen=True)
class Evidence:
    traces: Mapping[str, Traces]
    tickets: Mapping[str, Ticket]
    calls: Mapping[tuple[str, str], Sequence[Call]]
    runs: Sequence[Run]
    counters: Counter[tuple[str, str]]
    """By namespace and workflow."""
    delays: Sequence[tuple[str, Spell]]
    """With the address of the engine whose sends may have been held back."""
    skews: Sequence[Spell]
    """Of the engines' clocks."""
    per_second: int
    latency_s: float


async def gather(cluster: Cluster, load: Load, mock: Mock) -> Evidence:
    runs, counters, engines = [], Counter[tuple[str, str]](), cluster.all("engine")
    for namespace in load.namespaces:
        await until_runs_end(cluster, namespace)
        runs += await runs_with_steps(cluster, namespace)
        for name in COUNTERS:  # From the engines, not from history.
            variables = (await cluster.api("GET", f"/workflows/{name}/variables", namespace=namespace))["variables"]
            counters[namespace, name] = sum(variable["value"] for variable in variables)
    delays = [(engine.host.address, delay) for engine in engines for delay in engine.delays]
    skews = [skew for engine in engines for skew in engine.skews]
    return Evidence(
        load.traces, load.tickets, mock.calls, runs, counters, delays, skews, load.per_second, mock.latency_s
    )


async def until_runs_end(cluster: Cluster, namespace: str = DEFAULT) -> None:
    """Also returns once no run has ended for a minute, and leaves those that are stuck for the caller to find."""
    await until_history_is_current(cluster)
    get = partial(cluster.api, "GET", namespace=namespace)
    seen, progress_s = None, time.monotonic()
    while time.monotonic() - progress_s < _STALL_S:
        live = [(await get(f"/runs?status={status}&pageSize=1"))["runs"] for status in _LIVE * 2]
        if not any(live):
            return
        if (ended := (await get("/overview"))["total"]) != seen:
            seen, progress_s = ended, time.monotonic()
        await asyncio.sleep(0.5)


async def until_history_is_current(cluster: Cluster) -> None:
    """Until it holds everything that is committed now."""
    wanted = [each["lastIndex"] for each in (await cluster.api("GET", "/cluster"))["partitions"]]
    while True:
        partitions = (await cluster.api("GET", "/cluster"))["partitions"]
        if all(each["lastIndex"] - each["historyLag"] >= index for each, index in zip(partitions, wanted, strict=True)):
            return
        await asyncio.sleep(0.2)


async def list_runs(cluster: Cluster, namespace: str = DEFAULT) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    page = await cluster.api("GET", "/runs?pageSize=1000", namespace=namespace)
    while True:
        for run in page["runs"]:
            id = run["workflowId"]
            runs[id] = Run(id, namespace, run["workflow"], run["status"], (run["error"] or {}).get("type"))
        if not page.get("nextPageToken"):
            return runs
        page = await cluster.api("GET", f"/runs?pageSize=1000&pageToken={page['nextPageToken']}", namespace=namespace)


async def runs_with_steps(cluster: Cluster, namespace: str = DEFAULT) -> list[Run]:
    runs = await list_runs(cluster, namespace)
    view = "workflowstates" if namespace == DEFAULT else f"cauce_ns_{namespace}.workflowstates"
    sql = f"SELECT workflow_id, node_id, data FROM {view} WHERE status = 'success' ORDER BY step_id"
    for id, node, output in await cluster.query(sql):
        if id in runs:
            runs[id].steps[node].append(output)
    return list(runs.values())

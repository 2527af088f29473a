"""What a quiet workflow notices of another that takes all it can get."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from benchmarks.cluster.load import at_rate
from benchmarks.cluster.mock import running_mock
from benchmarks.cluster.overload import Flood, capacity_of, costly_workflow, percentile_99, percentiles
from benchmarks.cluster.report import Report
from benchmarks.cluster.rig import Cluster
from benchmarks.cluster.sleepers import watching_memory
from benchmarks.cluster.workflows import Document, chain, effect
from cauce.dev.ports import HOST

_QUIET_CALLS_A_SECOND = 10
_LEAD_S = 3
"""For the noise to fill every queue that it can."""
_GOAL_S = 0.25
_GOAL_TIMES_IDLE = 10

Noise = Callable[[str, list[str]], AbstractAsyncContextManager[None]]
"""Lasts as long as its block. It gets the mock's URL, and adds its own figures to the list."""


async def flood(cluster: Cluster, *, factor: int, seconds: int, items: int) -> Report:
    @asynccontextmanager
    async def noise(mock_url: str, figures: list[str]) -> AsyncIterator[None]:
        await cluster.deploy(costly_workflow(mock_url, items))
        capacity, callers = await capacity_of(cluster), Flood(cluster)
        async with at_rate(factor * capacity, callers.call):
            yield
        answers = ", ".join(f"{len(times):,} of {status}" for status, times in sorted(callers.latencies_s.items()))
        figures.append(f"the flood offered {factor} times {capacity:.0f} runs/s, and got {answers}")

    return await _beside(cluster, noise, seconds)


async def dead_downstream(cluster: Cluster, *, calls: int, seconds: int) -> Report:
    @asynccontextmanager
    async def noise(*_: object) -> AsyncIterator[None]:
        with socket.create_server((HOST, 0), backlog=calls) as silent:
            nodes: dict[str, Document] = {
                "each": {"type": "iterator", "items": list(range(calls)), "concurrency": calls},
                "call": {"type": "http", "url": f"http://{HOST}:{silent.getsockname()[1]}/", "timeout": "1h"},
                "join": {"type": "merge"},
            }
            await _start(cluster, chain("hanging", nodes))
            yield

    return await _beside(cluster, noise, seconds)


async def runaway(cluster: Cluster, *, seconds: int) -> Report:
    @asynccontextmanager
    async def noise(_: str, figures: list[str]) -> AsyncIterator[None]:
        again = {"type": "subworkflow", "workflow": "twice", "wait": False}
        await _start(cluster, chain("twice", {"once": again, "again": again}))
        yield
        ((runs,),) = await cluster.query("SELECT count(DISTINCT workflow_id) FROM workflowstates")
        figures.append(f"history held {runs:,} runs by then")

    return await _beside(cluster, noise, seconds)


async def _start(cluster: Cluster, workflow: Document) -> None:
    await cluster.deploy(workflow)
    await cluster.api("POST", f"/workflows/{workflow['name']}/runs", {"input": {}})


async def _beside(cluster: Cluster, noise: Noise, seconds: int) -> Report:
    figures: list[str] = []
    async with running_mock(latency_s=0) as mock:
        await cluster.deploy(chain("quiet", {"call": effect(mock.url, "call")}))
        await _call_quietly(cluster, 1)  # The first calls import and connect.
        idle = await _call_quietly(cluster, seconds)
        async with noise(mock.url, figures), watching_memory(cluster.all("engine")[0]) as engine_mib:
            await asyncio.sleep(_LEAD_S)
            beside = await _call_quietly(cluster, seconds)
            lag = max(each["historyLag"] for each in (await cluster.api("GET", "/cluster"))["partitions"])
    figures.append(f"the engine held at most {max(engine_mib):.0f} MiB, and history ended {lag:,} entries behind")
    if failed := [f"{len(times)} quiet calls ended in {status}" for status, times in beside.items() if status != "200"]:
        return Report(figures, failed)
    goal_s = max(_GOAL_S, _GOAL_TIMES_IDLE * percentile_99(idle["200"]))
    verdict = "within" if percentile_99(beside["200"]) < goal_s else "PAST"
    return Report(
        [
            f"quiet calls alone: {percentiles(idle['200'])}",
            f"beside it: {percentiles(beside['200'])}, {verdict} the goal of {goal_s * 1000:,.0f} ms; none refused",
            *figures,
        ]
    )


async def _call_quietly(cluster: Cluster, seconds: int) -> dict[str, list[float]]:
    """The time until each run's end, by the answer's status."""
    callers = Flood(cluster, "quiet")
    async with at_rate(_QUIET_CALLS_A_SECOND, lambda: callers.call(prefer="")):
        await asyncio.sleep(seconds)
    return callers.latencies_s

"""How long a partition goes unserved when its engine is lost, and whether a planned restart is noticed."""

import asyncio
import time
from random import Random

from benchmarks.cluster.load import Load, at_rate
from benchmarks.cluster.mock import running_mock
from benchmarks.cluster.process import Process
from benchmarks.cluster.reconcile import reckon
from benchmarks.cluster.report import Report
from benchmarks.cluster.rig import Cluster
from benchmarks.cluster.workflows import chain, mixed_workflows
from cauce.records.routing import new_run_id_on
from cauce.service.clock import now_ms

PROBE = chain("probe", {"end": {"type": "end"}})

_MOCK_LATENCY_S = 0.1
_HICCUP_S = 0.8
"""Too short for a takeover, so no caller should see more than a delay."""


async def run_on(cluster: Cluster, partition: int) -> None:
    """Start a run on that partition as any caller would, and wait for its end."""
    id = new_run_id_on(partition, cluster.shape.partitions, now_ms(), Random())
    run = await cluster.api("POST", "/workflows/probe/runs", {"input": {}, "workflowId": id, "wait": True})
    if run["status"] != "success":
        raise RuntimeError(f"a run on partition {partition} has the status {run['status']}")


async def takeover(cluster: Cluster, *, rounds: int, rate: int) -> Report:
    load, random = Load(cluster, seed=0), Random(0)
    engines = cluster.all("engine")
    killed_s, frozen_s = [], []
    async with running_mock(_MOCK_LATENCY_S) as mock:
        await cluster.deploy(PROBE, *mixed_workflows(mock.url))
        async with at_rate(rate, load.call):
            for engine in engines:
                await load.more(rate)
                engine.freeze()
                await asyncio.sleep(_HICCUP_S)
                engine.thaw()
            await load.more(rate)
            failed_by_hiccups = load.failures.total()
            for round in range(rounds):
                victim = engines[round % len(engines)]
                orphans = await _settled_share(cluster, victim, random)
                victim.freeze()
                frozen_s.append(await _time_to_serve(cluster, orphans))
                victim.thaw()
                orphans = await _settled_share(cluster, victim, random)
                killed_s.append((await asyncio.gather(victim.kill(), _time_to_serve(cluster, orphans)))[1])
                await victim.start()
        reckoning = await reckon(cluster, load, mock)
    figures = [
        f"from the signal until a new run has ended on each of the engine's partitions, at {rate} runs/s",
        f"kill -9: {_spread(killed_s)}",
        f"SIGSTOP: {_spread(frozen_s)}",
        f"freezing each engine for only {_HICCUP_S} s failed {failed_by_hiccups} requests",
        f"{load.acknowledged:,} runs acknowledged, failed requests: {dict(load.failures)}",
        reckoning.describe()[-1],
    ]
    return Report(figures, reckoning.problems)


async def _settled_share(cluster: Cluster, engine: Process, random: Random) -> list[int]:
    await cluster.until_spread()
    await asyncio.sleep(random.uniform(2, 4))  # to fall anywhere between two heartbeats, and two checkpoints
    await cluster.until_spread()
    return [partition for partition, address in (await cluster.owners()).items() if address == engine.address]


async def _time_to_serve(cluster: Cluster, partitions: list[int]) -> float:
    began_s = time.monotonic()
    await asyncio.gather(*(run_on(cluster, partition) for partition in partitions))
    return time.monotonic() - began_s


def _spread(times_s: list[float]) -> str:
    return f"{min(times_s):.1f} to {max(times_s):.1f} s in {len(times_s)} rounds"


async def rolling(cluster: Cluster, *, rounds: int, rate: int) -> Report:
    load = Load(cluster, seed=0)
    restarted = [*cluster.all("engine"), *cluster.all("journal")] * rounds
    async with running_mock(_MOCK_LATENCY_S) as mock:
        await cluster.deploy(*mixed_workflows(mock.url))
        async with at_rate(rate, load.call):
            for process in restarted:
                await load.more(rate)
                await process.terminate()
                await process.start()
                await cluster.until_spread()
        reckoning = await reckon(cluster, load, mock)
    figures = [
        f"{len(restarted)} restarts of engines and journal replicas at {rate} runs/s",
        f"{load.acknowledged:,} runs acknowledged, {load.failures.total()} failed requests",
        f"slowest answer: {load.slowest_s:.1f} s",
        *reckoning.describe(),
    ]
    failed = [f"{times} requests failed: {how}" for how, times in load.failures.items()]
    return Report(figures, [*failed, *reckoning.problems])

"""Very many calls that wait for a credential's rate limit, beside as many runs that sleep."""

import asyncio
import time

from benchmarks.cluster import evidence
from benchmarks.cluster.failover import PROBE, run_on
from benchmarks.cluster.mock import running_mock
from benchmarks.cluster.report import Report
from benchmarks.cluster.rig import Cluster
from benchmarks.cluster.sleepers import start_runs, watching_memory
from benchmarks.cluster.workflows import chain

_NOISE = 1.1
"""Allows for the allocator, since a resident size is never the same twice."""
_DRAINING_RATE = 1_000
_STALL_S = 30


async def limited(cluster: Cluster, *, runs: int) -> Report:
    async with running_mock(0) as mock:
        key = {"type": "bearer", "token": "of-no-worth", "baseUrl": mock.url}
        call = {"type": "http", "credential": "key", "query": {"ticket": "{{n}}", "effect": "call", "previous": 0}}
        await cluster.api("PUT", "/credentials/key", key | {"rateLimit": {"limit": 1, "per": "1d"}})
        await cluster.deploy(
            PROBE, chain("sleeper", {"sleep": {"type": "delay", "duration": "7d"}}), chain("caller", {"call": call})
        )
        asleep_mib, asleep_restarted_mib = await _fill(cluster, "sleeper", runs)
        waiting_mib, waiting_restarted_mib = await _fill(cluster, "caller", runs)
        early = len(mock.calls)

        await cluster.api("PUT", "/credentials/key", key | {"rateLimit": {"limit": _DRAINING_RATE, "per": "1s"}})
        async with watching_memory(cluster.all("engine")[0]) as draining_mib:
            idle_s, began_s = 0, time.monotonic()
            while (made := len(mock.calls)) < runs and idle_s < _STALL_S:
                await asyncio.sleep(1)
                idle_s = idle_s + 1 if len(mock.calls) == made else 0
            drained_s = time.monotonic() - began_s
    once = sum(len(calls) == 1 for calls in mock.calls.values())
    figures = [
        f"RSS with {runs:,} sleepers: at most {asleep_mib:.0f} MiB, and {asleep_restarted_mib:.0f} after kill -9",
        f"with {runs:,} waiting calls: at most {waiting_mib:.0f} MiB, and {waiting_restarted_mib:.0f} after kill -9",
        f"at {_DRAINING_RATE:,} a second, {once:,} went once in {drained_s:.0f} s, in {max(draining_mib):.0f} MiB",
    ]
    problems = {
        "the waiting calls took more memory than the sleepers": waiting_mib > asleep_mib * _NOISE,
        f"{early} calls were made under a limit of one": early > 1,
        f"{runs - once:,} calls were not made exactly once": once != runs,
    }
    return Report(figures, [problem for problem, found in problems.items() if found])


async def _fill(cluster: Cluster, workflow: str, runs: int) -> tuple[float, float]:
    """The engine's greatest size in MiB, and its size once it has been killed and serves again."""
    (engine,) = cluster.all("engine")
    async with watching_memory(engine) as samples_mib:
        await start_runs(cluster, workflow, runs, lambda number: {"n": number})
        await evidence.until_history_is_current(cluster)
    await engine.kill()
    await engine.start()
    await asyncio.gather(*(run_on(cluster, partition + 1) for partition in range(cluster.shape.partitions)))
    return max(samples_mib), engine.memory_mib

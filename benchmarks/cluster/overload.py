"""Find how many runs a second the cluster can finish, and then offer it many times that."""

import asyncio
import statistics
import time
from collections import defaultdict

import aiohttp

from benchmarks.cluster import evidence
from benchmarks.cluster.load import at_rate
from benchmarks.cluster.mock import running_mock
from benchmarks.cluster.report import Report
from benchmarks.cluster.rig import Cluster
from benchmarks.cluster.sleepers import watching_memory
from benchmarks.cluster.workflows import Document, chain, effect

_CALIBRATION_CALLERS = 32
_CALIBRATION_S = 5


def costly_workflow(mock_url: str, items: int) -> Document:
    """So costly that this one process can offer ten times what the engine takes."""
    nodes: dict[str, Document] = {
        "each": {"type": "iterator", "items": list(range(items))},
        "square": {"type": "transform", "output": {"square": "{{_item * _item}}"}},
        "join": {"type": "merge", "collect": False},
        "report": effect(mock_url, "report"),
    }
    return chain("costly", nodes)


class Flood:
    def __init__(self, cluster: Cluster, workflow: str = "costly") -> None:
        self.accepted: list[str] = []
        self.latencies_s: defaultdict[str, list[float]] = defaultdict(list)
        """By the answer's status."""
        self._http = cluster.http
        self._url = f"http://{cluster.all('gateway')[0].address}/webhooks/{workflow}"

    async def call(self, prefer: str = "respond-async") -> None:
        began_s = time.monotonic()
        try:
            async with self._http.post(self._url, json={"ticket": "flood"}, headers={"Prefer": prefer}) as answer:
                await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            self.latencies_s[type(error).__name__].append(time.monotonic() - began_s)
            return
        self.latencies_s[str(answer.status)].append(time.monotonic() - began_s)
        if answer.ok:
            self.accepted.append(answer.headers["Cauce-Run-Id"])


async def capacity_of(cluster: Cluster) -> float:
    """Runs finished a second, for callers who each wait for their run's end."""
    flood, began_s = Flood(cluster), time.monotonic()

    async def keep_calling() -> None:
        while time.monotonic() - began_s < _CALIBRATION_S:
            await flood.call(prefer="")

    await asyncio.gather(*(keep_calling() for _ in range(_CALIBRATION_CALLERS)))
    return len(flood.latencies_s["200"]) / (time.monotonic() - began_s)


async def overload(cluster: Cluster, *, factor: int, seconds: int, items: int) -> Report:
    flood, (engine,), (gateway,) = Flood(cluster), cluster.all("engine"), cluster.all("gateway")
    async with running_mock(latency_s=0) as mock:
        await cluster.deploy(costly_workflow(mock.url, items))
        capacity = await capacity_of(cluster)
        async with (
            at_rate(factor * capacity, flood.call),
            watching_memory(engine) as engine_mib,
            watching_memory(gateway) as gateway_mib,
        ):
            await asyncio.sleep(seconds)
        calm_s = time.monotonic()
        await evidence.until_runs_end(cluster)
        drained_s = time.monotonic() - calm_s
    runs = await evidence.list_runs(cluster)
    unfinished = sum(id not in runs or runs[id].status != "success" for id in flood.accepted)
    offered = sum(map(len, flood.latencies_s.values()))
    figures = [
        f"it can finish {capacity:.0f} runs/s, and was offered {offered / seconds:,.0f} a second for {seconds} s",
        *(f"{status}: {percentiles(times_s)}" for status, times_s in sorted(flood.latencies_s.items())),
        f"most RSS in each quarter, in MiB: engine {_quarters(engine_mib)}, gateway {_quarters(gateway_mib)}",
        f"{len(flood.accepted) - unfinished:,} accepted runs had finished {drained_s:.0f} s after the last answer",
    ]
    problems = [f"requests ended in {status}" for status in flood.latencies_s.keys() - {"202", "429"}]
    return Report(figures, problems + ([f"{unfinished:,} accepted runs did not finish"] if unfinished else []))


async def holding(cluster: Cluster, *, factor: int, seconds: int, items: int) -> Report:
    """An engine that is merely busy must keep its partitions."""
    flood, count_epochs = Flood(cluster), "SELECT sum(epoch) FROM journal.heads"
    async with running_mock(latency_s=0) as mock:
        await cluster.deploy(costly_workflow(mock.url, items))
        await cluster.until_spread()
        [(before,)] = await cluster.query(count_epochs)
        capacity = await capacity_of(cluster)
        async with at_rate(factor * capacity, flood.call):
            await asyncio.sleep(seconds)
        [(after,)] = await cluster.query(count_epochs)
    offered = sum(map(len, flood.latencies_s.values()))
    figures = [
        f"it can finish {capacity:.0f} runs/s, and was offered {offered / seconds:,.0f} a second for {seconds:,} s",
        *(f"{status}: {percentiles(times_s)}" for status, times_s in sorted(flood.latencies_s.items())),
        f"partitions were taken anew {after - before} times",
    ]
    problems = [f"requests ended in {status}" for status in flood.latencies_s.keys() - {"202", "429"}]
    return Report(figures, problems + (["a busy engine lost a partition"] if after != before else []))


def percentile_99(times_s: list[float]) -> float:
    return sorted(times_s)[len(times_s) * 99 // 100]


def percentiles(times_s: list[float]) -> str:
    median_s, p99_s = statistics.median(times_s), percentile_99(times_s)
    return f"{len(times_s):,} answers, median {median_s * 1000:,.0f} ms, 99th percentile {p99_s * 1000:,.0f} ms"


def _quarters(samples: list[float]) -> str:
    size = len(samples) / 4
    return " ".join(f"{max(samples[int(n * size) : int((n + 1) * size)]):.0f}" for n in range(4))

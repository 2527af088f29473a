"""Kill, freeze, cut off and mislead every kind of process under load, and then account for every run."""

import asyncio
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from random import Random

from benchmarks.cluster import network
from benchmarks.cluster.faults import Fault, draw_faults
from benchmarks.cluster.feature_load import FeatureLoad
from benchmarks.cluster.load import at_rate
from benchmarks.cluster.mock import running_mock
from benchmarks.cluster.reconcile import reckon
from benchmarks.cluster.report import BrokenPromise, Report
from benchmarks.cluster.rig import Cluster
from benchmarks.cluster.workflows import scheduled_workflow

_MOCK_LATENCY_S = 0.1
_STALL_S = 120


class _Saboteur:
    def __init__(self, overlap: int) -> None:
        self._room = asyncio.Semaphore(overlap)
        self._healthy: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def make_room_for(self, fault: Fault) -> None:
        await self._healthy[fault.victim.name, fault.layer].acquire()
        await self._room.acquire()

    async def inflict(self, fault: Fault) -> None:
        await fault.inflict()
        self._healthy[fault.victim.name, fault.layer].release()
        self._room.release()


async def chaos(cluster: Cluster, *, faults: int, runs_per_fault: int, rate: int, overlap: int, seed: int) -> Report:
    plan = list(islice(draw_faults(cluster, Random(seed)), faults))
    saboteur, began_s = _Saboteur(overlap), time.monotonic()
    async with running_mock(_MOCK_LATENCY_S, cluster.outside.address) as mock:
        load = FeatureLoad(cluster, seed, mock, rate)
        await load.deploy()
        await cluster.deploy(scheduled_workflow(active=True))
        async with at_rate(rate, load.call), asyncio.TaskGroup() as tasks:
            for number, fault in enumerate(plan, 1):
                try:
                    async with asyncio.timeout(_STALL_S):
                        await load.until_acknowledged(runs_per_fault * number)
                        await saboteur.make_room_for(fault)
                except TimeoutError:
                    raise BrokenPromise(f"the cluster has not recovered in {_STALL_S} s") from None
                print(f"{time.strftime('%X')} {load.acknowledged:>7,} runs, fault {number}: {fault}", file=sys.stderr)
                tasks.create_task(saboteur.inflict(fault))
        await cluster.until_serving()
        await cluster.deploy(scheduled_workflow(active=False))
        await load.until_polled()
        reckoning = await reckon(cluster, load, mock)
    figures = [
        f"seed {seed}: {faults:,} faults in {time.monotonic() - began_s:.0f} s",
        f"kinds: {dict(Counter(fault.kind for fault in plan))}",
        *_left_out(cluster),
        f"victims: {dict(Counter(fault.victim.service for fault in plan))}",
        f"callers: {load.acknowledged:,} starts acknowledged, {load.in_doubt:,} left in doubt",
        f"workflows: {dict(Counter(ticket.workflow for ticket in load.tickets.values()))}",
        f"failed requests: {dict(load.failures)}",
        *reckoning.describe(),
    ]
    return Report(figures, reckoning.problems)


def _left_out(cluster: Cluster) -> Iterator[str]:
    if not cluster.network:
        yield f"left out: partitions and packet loss, as {network.obstacle()}"
    if not all(process.clock for process in cluster.processes):
        yield "left out: skew of Postgres's clock, as it needs libfaketime"

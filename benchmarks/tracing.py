"""What telemetry costs the engine, in CPU time. The journal is in memory, so a cluster pays a smaller share.

The baseline is the same engine with an observer that does nothing.
"""

import asyncio
import gc
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from operator import truediv
from statistics import median
from typing import NamedTuple
from unittest import mock

import typer

from benchmarks import report, workloads
from benchmarks.peers.running import mock_api
from cauce.engine.state.values import Job
from cauce.engine.telemetry.monitor import Monitor
from cauce.engine.telemetry.observer import Observer
from cauce.offline.cluster import LocalCluster
from cauce.records.commands import PutEntry, StartRun, Until
from cauce.records.routing import new_run_id
from cauce.records.values import EntryKind
from cauce.service.process import GC_THRESHOLDS
from cauce.service.tracing.api import Tracer
from cauce.service.tracing.otlp import OtlpTracer
from cauce.service.tracing.setup import open_tracer
from cauce.workflow.values import dumps

_RUNS_A_ROUND = 200
"""Their spans about fill a batch."""
_WORKLOADS = (workloads.chain(), workloads.http3("http://mock.invalid"))


def main(rounds: int = 31) -> None:
    gc.set_threshold(*GC_THRESHOLDS)
    rows = []
    with mock_api() as endpoint, _tracer(endpoint, "0.01") as few, _tracer(endpoint, "1") as every:
        for name, tracer in (("metrics, no exporter", None), ("1% sampled", few), ("all sampled", every)):
            for workload in _WORKLOADS:
                rows.append((name, workload.name, *asyncio.run(_compare(workload, tracer, rounds))))
    print(report.machine())
    print(report.table(("Telemetry", "Workload", "µs a run, unobserved", "Added on its thread", "Added in all"), rows))


@contextmanager
def _tracer(endpoint: str, ratio: str) -> Iterator[Tracer | None]:
    variables = {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": endpoint,
        "OTEL_TRACES_SAMPLER": "traceidratio",
        "OTEL_TRACES_SAMPLER_ARG": ratio,
    }
    with mock.patch.dict(os.environ, variables), open_tracer("engine") as tracer:
        yield tracer


class Cost(NamedTuple):
    """Of a run."""

    own_us: float
    """On the engine's thread."""
    all_us: float
    """With encoding the spans and sending them, which another thread does."""


async def _compare(workload: workloads.Workload, tracer: Tracer | None, rounds: int) -> tuple[str, ...]:
    """Short turns in random order, so that a machine's changing load falls on both sides alike."""
    without: list[Cost] = []
    observed: list[Cost] = []
    sides = [(Observer(), without), (Monitor(tracer), observed)]
    async with LocalCluster(_answer) as cluster:
        await cluster.call(1, PutEntry(EntryKind.WORKFLOW, workload.name, dumps(workload.definition)), 1)
        for _ in range(rounds):
            for observer, costs in random.sample(sides, 2):
                cluster.environment.observer = observer
                costs.append(await _cost(cluster, workload, tracer))
    ratios = (map(truediv, *pair) for pair in zip(observed, without, strict=True))
    added = (f"{median(each) - 1:+.1%}" for each in zip(*ratios, strict=True))
    return f"{median(each.all_us for each in without):.0f}", *added


async def _cost(cluster: LocalCluster, workload: workloads.Workload, tracer: Tracer | None) -> Cost:
    data = dumps(workload.request)
    ids = [new_run_id(cluster.clock(), cluster.environment.random) for _ in range(_RUNS_A_ROUND)]
    thread_began_s, process_began_s = time.thread_time(), time.process_time()
    await asyncio.gather(
        *(cluster.call(1, StartRun(id, workload.name, 0, data, until=Until.FINISHED), 60) for id in ids)
    )
    own_s = time.thread_time() - thread_began_s
    if isinstance(tracer, OtlpTracer):
        tracer.flush()
    return Cost(own_s / _RUNS_A_ROUND * 1e6, (time.process_time() - process_began_s) / _RUNS_A_ROUND * 1e6)


async def _answer(job: Job, *_: object) -> bytes:
    return workloads.MOCK_ANSWER.encode()


if __name__ == "__main__":
    typer.run(main)

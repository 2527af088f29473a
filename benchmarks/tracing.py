"""What telemetry costs the engine, in CPU time. The journal is in memory, so a cluster pays a smaller share.

The baseline is the same engine with an observer that does nothing.
"""

import asyncio
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from operator import truediv
from statistics import median
from unittest import mock

import typer

from benchmarks import report, workloads
from cauce.engine.state.values import Job
from cauce.engine.telemetry.monitor import Monitor
from cauce.engine.telemetry.observer import Observer
from cauce.offline.cluster import LocalCluster
from cauce.records.commands import PutEntry, StartRun, Until
from cauce.records.routing import new_run_id
from cauce.records.values import EntryKind
from cauce.service.tracing.api import Tracer
from cauce.service.tracing.setup import open_tracer
from cauce.workflow.values import dumps
from tests.support.mock_api import MockApi, reply

_RUNS_A_ROUND = 10
_WORKLOADS = (workloads.chain(), workloads.http3("http://mock.invalid"))


def main(rounds: int = 301) -> None:
    rows = []
    with MockApi() as collector:
        endpoint = collector.route("/v1/traces", reply(b""))
        with _tracer(endpoint, "0.01") as few, _tracer(endpoint, "1") as every:
            for name, tracer in (("metrics, no exporter", None), ("1% sampled", few), ("all sampled", every)):
                for workload in _WORKLOADS:
                    rows.append((name, workload.name, *asyncio.run(_compare(workload, Monitor(tracer), rounds))))
    print(report.machine())
    print(report.table(("Telemetry", "Workload", "µs a run, unobserved", "Added"), rows))


@contextmanager
def _tracer(endpoint: str, ratio: str) -> Iterator[Tracer | None]:
    variables = {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": endpoint,
        "OTEL_TRACES_SAMPLER": "traceidratio",
        "OTEL_TRACES_SAMPLER_ARG": ratio,
    }
    with mock.patch.dict(os.environ, variables), open_tracer("engine") as tracer:
        yield tracer


async def _compare(workload: workloads.Workload, monitor: Monitor, rounds: int) -> tuple[str, str]:
    """Short turns in random order, so that a machine's changing load falls on both sides alike."""
    without: list[float] = []
    observed: list[float] = []
    sides = [(Observer(), without), (monitor, observed)]
    async with LocalCluster(_answer) as cluster:
        await cluster.call(1, PutEntry(EntryKind.WORKFLOW, workload.name, dumps(workload.definition)), 1)
        for _ in range(rounds):
            for observer, costs_us in random.sample(sides, 2):
                cluster.environment.observer = observer
                costs_us.append(await _cost_us(cluster, workload))
    return f"{median(without):.0f}", f"{median(map(truediv, observed, without)) - 1:+.1%}"


async def _cost_us(cluster: LocalCluster, workload: workloads.Workload) -> float:
    """On the engine's thread. The SDK encodes and sends spans on another."""
    data = dumps(workload.request)
    ids = [new_run_id(cluster.clock(), cluster.environment.random) for _ in range(_RUNS_A_ROUND)]
    began_s = time.thread_time()
    await asyncio.gather(
        *(cluster.call(1, StartRun(id, workload.name, 0, data, until=Until.FINISHED), 60) for id in ids)
    )
    return (time.thread_time() - began_s) / _RUNS_A_ROUND * 1e6


async def _answer(job: Job, *_: object) -> bytes:
    return workloads.MOCK_ANSWER.encode()


if __name__ == "__main__":
    typer.run(main)

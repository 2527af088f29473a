"""`python -m benchmarks.cluster TRIAL`: each trial gets a cluster of its own, and prints one block of figures."""

import argparse
import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace

from benchmarks.cluster import neighbours
from benchmarks.cluster.chaos import chaos
from benchmarks.cluster.failover import rolling, takeover
from benchmarks.cluster.limited import limited
from benchmarks.cluster.overload import holding, overload
from benchmarks.cluster.report import BrokenPromise, Report
from benchmarks.cluster.rig import Shape, running_cluster
from benchmarks.cluster.sleepers import keys, sleepers, timers
from cauce.service.process import allow_all_open_files

_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Trial:
    run: Callable[..., Awaitable[Report]]
    summary: str
    shape: Shape
    sizes: Mapping[str, int]


TRIALS = {
    "chaos": Trial(
        chaos,
        "kill, freeze, cut off and skew every process under load, OVERLAP faults at a time, and account for every run",
        Shape(journals=2, gateways=2, schedulers=1, apart=True),
        {"faults": 100, "runs_per_fault": 10, "rate": 20, "overlap": 4, "seed": 1},
    ),
    "takeover": Trial(takeover, "time the loss of an engine", Shape(), {"rounds": 5, "rate": 100}),
    "rolling": Trial(
        rolling, "restart engines and journal replicas under load", Shape(journals=2), {"rounds": 3, "rate": 100}
    ),
    "sleepers": Trial(
        sleepers, "fill an engine with sleeping runs", Shape(engines=1), {"runs": 1_000_000, "data_bytes": 1_024}
    ),
    "keys": Trial(
        keys,
        "compare the memory that debounce and throttle keys take with that of as many sleeping runs",
        Shape(engines=1),
        {"keys": 1_000_000, "data_bytes": 1_024},
    ),
    "limited": Trial(
        limited,
        "compare RUNS calls that wait for a rate limit with as many sleepers",
        Shape(engines=1),
        {"runs": 100_000},
    ),
    "timers": Trial(
        timers, "have many timers come due in one second", Shape(engines=1), {"runs": 20_000, "lead_s": 20}
    ),
    "overload": Trial(
        overload,
        "offer FACTOR times what it can take, in runs that each loop over ITEMS",
        Shape(engines=1),
        {"factor": 10, "seconds": 60, "items": 200},
    ),
    "holding": Trial(
        holding,
        "overload two engines for a long time, and count the partitions that either loses",
        Shape(),
        {"factor": 10, "seconds": 3_600, "items": 1_000},
    ),
    "flood": Trial(
        neighbours.flood,
        "time a quiet workflow beside one that is offered FACTOR times what the engine can take",
        Shape(engines=1),
        {"factor": 10, "seconds": 30, "items": 200},
    ),
    "dead-downstream": Trial(
        neighbours.dead_downstream,
        "time a quiet workflow beside a loop of CALLS to a server that never answers",
        Shape(engines=1),
        {"calls": 5_000, "seconds": 30},
    ),
    "runaway": Trial(
        neighbours.runaway,
        "time a quiet workflow beside one that starts itself twice",
        Shape(engines=1),
        {"seconds": 30},
    ),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster")
    commands = parser.add_subparsers(dest="trial", required=True)
    for name, trial in TRIALS.items():
        command = commands.add_parser(name, help=trial.summary, description=trial.summary)
        for size, default in {"partitions": trial.shape.partitions, **trial.sizes}.items():
            command.add_argument(f"--{size.replace('_', '-')}", type=int, default=default, help=f"default {default:,}")
    return parser


async def _run(trial: str, partitions: int, **sizes: int) -> None:
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    async with running_cluster(replace(TRIALS[trial].shape, partitions=partitions)) as cluster:
        report = await TRIALS[trial].run(cluster, **sizes)
        print(f"{trial} ({os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f})", *report.figures, sep="\n  ")
        if report.problems:
            raise BrokenPromise("\n".join(report.problems[:_PROBLEMS_SHOWN]))


if __name__ == "__main__":
    allow_all_open_files()
    try:
        # Not uvloop: it accepts one connection a turn, so a busy mock would keep the engines waiting.
        asyncio.run(_run(**vars(_parser().parse_args())))
    except BrokenPromise as error:
        sys.exit("\n".join([str(error), *error.__notes__]))

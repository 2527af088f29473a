"""How Cauce's cost grows with nodes, payloads, partitions and items. Run it with `make bench-growth`."""

import argparse
import base64
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from random import Random
from statistics import median

import msgspec

from benchmarks.report import machine, spread, table
from benchmarks.systems import Cauce, cauce_dev, measure
from benchmarks.usage import stored_bytes, wal_bytes
from benchmarks.workloads import Workload, chain, looping, passing

ROUNDS = 3


def nodes(seconds: int) -> str:
    workloads = {length: chain(length) for length in (10, 100, 1000)}
    with cauce_dev(list(workloads.values())) as cauce:
        measure(cauce, chain(), 16, seconds)
        taken = {length: measure(cauce, workload, 16, seconds) for length, workload in workloads.items()}
    rows = [(n, f"{each.load.rate:,.0f}", f"{sum(each.cpu_us.values()) / n:.0f}") for n, each in taken.items()]
    return table(["Nodes", "Runs/s", "µs of CPU a node"], rows)


def payloads(_: int) -> str:
    rows = []
    for size, runs in ((1_000, 500), (100_000, 200), (10_000_000, 8)):
        # Random text, so that compression cannot hide a second copy.
        workload = passing(base64.b64encode(Random(0).randbytes(size * 3 // 4)).decode())
        with cauce_dev([workload]) as cauce:
            _seconds_for(cauce, workload)
            before = _spent(cauce)
            each_ms = median(_seconds_for(cauce, workload) for _ in range(runs)) * 1000
            cpu_s, written, kept = ((now - then) / runs for now, then in zip(_spent(cauce), before, strict=True))
        rows.append((f"{size:,}", f"{each_ms:,.1f}", f"{cpu_s * 1000:,.1f}", f"{written:,.0f}", f"{kept:,.0f}"))
    return table(["Payload bytes", "ms a run", "ms of CPU a run", "Bytes of WAL a run", "Bytes of history a run"], rows)


def partitions(seconds: int) -> str:
    with cauce_dev([chain()], "--partitions=2") as few, cauce_dev([chain()], "--partitions=64") as many:
        rounds = [[measure(each, chain(), 64, seconds) for each in (few, many)] for _ in range(1 + 2 * ROUNDS)][1:]
    rows = [
        (
            count,
            spread(taken[place].load.rate for taken in rounds),
            spread((taken[place].load.rate / taken[0].load.rate for taken in rounds), ".2f"),
            f"{median(taken[place].load.p50_ms for taken in rounds):.0f}",
        )
        for place, count in enumerate((2, 64))
    ]
    return table(["Partitions", "Runs/s at 64 connections", "To that of 2", "p50 ms"], rows)


def items(_: int) -> str:
    workloads = [looping(10_000), looping(100_000)]
    with cauce_dev([chain(), *workloads], "--partitions=1") as cauce:
        rounds = [[_loop_beside_others(cauce, workload) for workload in workloads] for _ in range(ROUNDS)]
    rows = [
        (f"{len(workload.request):,}", f"{median(s for s, _ in taken):.2f}", f"{max(ms for _, ms in taken):.0f}")
        for workload, taken in zip(workloads, zip(*rounds, strict=True), strict=True)
    ]
    return table(["Items", "Seconds", "Slowest other run on the partition, ms"], rows)


def pruning(seconds: int) -> str:
    with cauce_dev([chain()], env={"CAUCE_HISTORY_RETENTION_SECONDS": "5"}) as cauce:
        measure(cauce, chain(), 64, seconds)
        load = measure(cauce, chain(), 64, 30).load
    row = (f"{load.rate:,.0f}", f"{load.p50_ms:.1f}", f"{load.p99_ms:.1f}")
    return table(["Runs/s, pruned as fast as they come", "p50 ms", "p99 ms"], [row])


def _spent(cauce: Cauce) -> tuple[float, int, int]:
    """So far: seconds of CPU, bytes that Postgres has written ahead, and bytes in history's tables."""
    cauce.catch_up()
    url = cauce.cluster.database_url
    return sum(cauce.cpu().values()), wal_bytes(url), stored_bytes(url, "cauce_history")


def _loop_beside_others(cauce: Cauce, workload: Workload) -> tuple[float, float]:
    """The loop's seconds, and the most milliseconds that a short run took meanwhile."""
    slowest_s = 0.0
    with ThreadPoolExecutor(1) as pool:
        loop = pool.submit(_seconds_for, cauce, workload)
        while not loop.done():
            slowest_s = max(slowest_s, _seconds_for(cauce, chain()))
            time.sleep(0.02)
    cauce.catch_up()
    return loop.result(), slowest_s * 1000


def _seconds_for(cauce: Cauce, workload: Workload) -> float:
    body, began = msgspec.json.encode(workload.request), time.perf_counter()
    answer = cauce.cluster.http.post(cauce.url(workload), content=body, headers={"Content-Type": "application/json"})
    if answer.json() != workload.answer:
        raise SystemExit(f"{workload.name} answered {answer.text[:200]}")
    return time.perf_counter() - began


def main() -> None:
    studies: dict[str, Callable[[int], str]] = {
        each.__name__: each for each in (nodes, payloads, partitions, items, pruning)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=studies, default=list(studies))
    parser.add_argument("--seconds", type=int, default=5, help="for each measurement")
    options = parser.parse_args()
    print(machine(), end="\n\n")
    for name in options.only:
        print(studies[name](options.seconds), flush=True)


if __name__ == "__main__":
    main()

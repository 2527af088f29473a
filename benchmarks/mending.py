"""What live traffic notices of an operation that retries 100,000 failed runs.

    python -m benchmarks.mending [--runs N] [--rate N] [--most SECONDS]

It starts its own `cauce dev`, and has real runs fail. Callers then start `chain10` at a steady rate and wait for each
run's end: before the operation, from its start to its end, and afterwards.
"""

import argparse
import asyncio
import statistics
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from benchmarks import workloads
from benchmarks.cluster.load import at_rate
from benchmarks.report import machine, table
from benchmarks.systems import Cauce, cauce_dev
from tests.support.definitions import chain, node

LIVE = workloads.chain()
LIVE_CALLS_A_SECOND = 50
ORDERS = "orders"

_CONNECTIONS = 64
_POLL_S = 0.5


@dataclass
class Calls:
    times_ms: list[float] = field(default_factory=list)
    wrong: Counter[str] = field(default_factory=Counter)

    def row(self, phase: str) -> list[object]:
        cuts = statistics.quantiles(self.times_ms, n=100, method="inclusive")
        times = [f"{ms:,.0f} ms" for ms in (cuts[49], cuts[98], max(self.times_ms))]
        return [phase, f"{len(self.times_ms):,}", self.wrong.total(), *times]


@asynccontextmanager
async def live_traffic(http: aiohttp.ClientSession) -> AsyncIterator[Calls]:
    calls = Calls()

    async def call() -> None:
        began_s = time.perf_counter()
        async with http.post(f"/webhooks/{LIVE.name}", json=LIVE.request) as answer:
            if await answer.json() != LIVE.answer:
                calls.wrong[str(answer.status)] += 1
        calls.times_ms.append((time.perf_counter() - began_s) * 1000)

    async with at_rate(LIVE_CALLS_A_SECOND, call):
        yield calls


async def alone(http: aiohttp.ClientSession, seconds: float) -> Calls:
    async with live_traffic(http) as calls:
        await asyncio.sleep(seconds)
    return calls


async def api(http: aiohttp.ClientSession, method: str, path: str, body: object = None) -> Any:
    async with http.request(method, f"/api/v1{path}", json=body, raise_for_status=True) as answer:
        return await answer.json()


async def start_orders(http: aiohttp.ClientSession, runs: int) -> None:
    numbers, unwaited = iter(range(runs)), {"Prefer": "respond-async"}

    async def start_some() -> None:
        for number in numbers:
            while True:
                async with http.post(f"/webhooks/{ORDERS}", json={"order": number}, headers=unwaited) as answer:
                    await answer.read()
                if answer.status != 429:
                    break
                await asyncio.sleep(_POLL_S)

    await asyncio.gather(*(start_some() for _ in range(_CONNECTIONS)))


async def expect_orders(cauce: Cauce, http: aiohttp.ClientSession, status: str, runs: int) -> None:
    await asyncio.to_thread(cauce.catch_up)
    counted = (await api(http, "GET", f"/run-count?workflow={ORDERS}&status={status}&upTo={runs + 1}"))["count"]
    if counted != runs:
        raise SystemExit(f"{counted:,} runs have the status {status}, and {runs:,} should")


async def measure(cauce: Cauce, runs: int, rate: float, seconds: float, most_s: float) -> None:
    async with aiohttp.ClientSession(cauce.cluster.url, connector=aiohttp.TCPConnector(limit=0)) as http:
        cauce.cluster.deploy(chain(node("transform", output="{{misspelt}}"), name=ORDERS))
        await start_orders(http, runs)
        await expect_orders(cauce, http, "error", runs)
        cauce.cluster.deploy(chain(node("transform", output="{{order}}"), name=ORDERS))

        await alone(http, 1)  # The first calls import and connect.
        phases = {"before": await alone(http, seconds)}
        async with live_traffic(http) as phases["beside the operation"]:
            began_s = time.perf_counter()
            request = {"action": "retry", "filter": {"workflow": ORDERS}, "version": "latest", "rate": rate}
            operation = await api(http, "POST", "/operations", request)
            while not operation["endedAt"]:
                await asyncio.sleep(_POLL_S)
                method, end = ("POST", "/stop") if time.perf_counter() - began_s > most_s else ("GET", "")
                operation = await api(http, method, f"/operations/{operation['id']}{end}")
            took_s = time.perf_counter() - began_s
        phases["afterwards"] = await alone(http, seconds)

        print(f"{machine()}\n{LIVE_CALLS_A_SECOND} calls of {LIVE.name} a second\n")
        print(table(["", "Calls", "Wrong", "Median", "99%", "Slowest"], (c.row(name) for name, c in phases.items())))
        done = operation["done"]
        print(f"It retried {done:,} of {runs:,} runs in {took_s:.0f} s, or {done / took_s:,.0f} a second.")
        await expect_orders(cauce, http, "success", done if operation["status"] == "stopped" else runs)
        if wrong := sum((calls.wrong for calls in phases.values()), Counter()):
            raise SystemExit(f"live calls got wrong answers, by status: {dict(wrong)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--rate", type=float, default=1_000, help="of the operation; five times its default")
    parser.add_argument("--seconds", type=float, default=10, help="of live traffic alone, before and afterwards")
    parser.add_argument("--most", type=float, default=150, help="seconds after which the operation is stopped")
    arguments = parser.parse_args()
    with cauce_dev([LIVE]) as cauce:
        asyncio.run(measure(cauce, arguments.runs, arguments.rate, arguments.seconds, arguments.most))


if __name__ == "__main__":
    main()

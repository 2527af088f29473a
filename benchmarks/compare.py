"""Cauce against DBOS and Node-RED, in interleaved rounds on one machine. Run it with `make bench`."""

import argparse
import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil

from benchmarks.load import Load
from benchmarks.peers.running import dbos, mock_api, node_red_server
from benchmarks.report import bar_chart, machine, spread, table
from benchmarks.systems import SERVICES, Cauce, Measurement, System, cauce_dev, measure
from benchmarks.usage import private_mib
from benchmarks.workloads import Workload, chain, http3, order

CONNECTIONS = 64
_WARM_UP_S = 3
_IDLE_S = 15

Results = dict[tuple[str, str, int], list[Measurement]]
"""A measurement for each round, by system, workload and connections."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=10, help="for each system and workload in each round")
    parser.add_argument("--chart", type=Path, default=Path("docs/throughput.svg"))
    options = parser.parse_args()
    print(f"{machine()}; load average {os.getloadavg()[0]:.1f} at the start\n")
    with ExitStack() as running:
        mock_url = running.enter_context(mock_api())
        workloads = [chain(), http3(mock_url)]
        cauce = running.enter_context(cauce_dev(workloads))
        print(_idle(cauce))
        cauce.prepare_orders(mock_url)
        cauce.cluster.deploy(order().definition)
        systems: list[System] = [cauce, *(running.enter_context(peer(mock_url)) for peer in (dbos, node_red_server))]
        stored = {system.name: _warm_up(system, workloads, options.seconds) for system in systems}
        results: Results = defaultdict(list)
        cases = [(workloads[0], CONNECTIONS), (workloads[1], CONNECTIONS), (order(), CONNECTIONS), (workloads[0], 1)]
        for system in systems[:2]:
            measure(system, order(), CONNECTIONS, _WARM_UP_S)
        psutil.cpu_times_percent()
        for round in range(options.rounds):
            for workload, connections in cases:
                seconds = options.seconds if connections > 1 else max(options.seconds // 3, 1)
                for system in systems[round % 3 :] + systems[: round % 3]:
                    if (system.name, workload.name) != ("Node-RED", "order"):  # It comes with no node for SQL.
                        taken = measure(system, workload, connections, seconds)
                        results[system.name, workload.name, connections].append(taken)
        stolen = psutil.cpu_times_percent().steal
    print(f"Median (range) of {options.rounds} rounds; the hypervisor took {stolen:.0f}% of the processor's time\n")
    print(_figures(results), _ratios(results, stored), _cpu(results), sep="\n")
    rates: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for (name, job, connections), rounds in results.items():
        if connections == CONNECTIONS:
            rates[f"{job}: runs a second at {CONNECTIONS} connections"][name] = [each.load.rate for each in rounds]
    options.chart.write_text(bar_chart(rates))


def _idle(cauce: Cauce) -> str:
    time.sleep(_WARM_UP_S)
    before = cauce.cpu()
    time.sleep(_IDLE_S)
    percent = {name: (used - before[name]) / _IDLE_S * 100 for name, used in cauce.cpu().items()}
    memory = cauce.memory_mib()
    private = {name: sum(map(private_mib, cauce.cluster.pids(name))) for name in SERVICES}
    columns = ((memory, ".0f"), (private, ".0f"), (percent, ".1f"))
    rows = [(name, *(format(column[name], style) for column, style in columns)) for name in SERVICES]
    total = ("all five", *(format(sum(column[name] for name in SERVICES), style) for column, style in columns))
    return table(["Idle", "MiB resident", "MiB without libraries", "% of a core"], [*rows, total])


def _warm_up(system: System, workloads: Sequence[Workload], seconds: int) -> float:
    """Returns the bytes that one more run of the first workload leaves in Postgres.

    The first load is not counted: the journal always keeps a tail of entries, however many runs there have been.
    """
    measure(system, workloads[0], CONNECTIONS, seconds)
    before = system.stored()
    runs = measure(system, workloads[0], CONNECTIONS, seconds).load.runs
    stored = (system.stored() - before) / runs
    measure(system, workloads[1], CONNECTIONS, _WARM_UP_S)
    return stored


def _figures(results: Results) -> str:
    rows = [
        (
            *case,
            spread(each.load.rate for each in rounds),
            spread((each.load.p50_ms for each in rounds), ".1f"),
            spread((each.load.p99_ms for each in rounds), ".1f"),
        )
        for case, rounds in results.items()
    ]
    return table(["System", "Workload", "Connections", "Runs/s", "p50 ms", "p99 ms"], rows)


def _ratios(results: Results, stored: dict[str, float]) -> str:
    def against(peer: str, job: str, connections: int, figure: Callable[[Load], float]) -> str:
        pairs = zip(results["Cauce", job, connections], results[peer, job, connections], strict=True)
        return spread((figure(ours.load) / figure(theirs.load) for ours, theirs in pairs), ".2f")

    rows = []
    for job in ("chain10", "http3"):
        for peer in ("DBOS", "Node-RED"):
            rows.append((f"{job} rate, to {peer}'s", against(peer, job, CONNECTIONS, lambda load: load.rate)))
        tails = (each.load.p99_ms / each.load.p50_ms for each in results["Cauce", job, CONNECTIONS])
        rows.append((f"{job} p99, to its own median", spread(tails, ".1f")))
    rows.append(("order rate, to DBOS's", against("DBOS", "order", CONNECTIONS, lambda load: load.rate)))
    rows.append(("chain10 median at 1 connection, to DBOS's", against("DBOS", "chain10", 1, lambda load: load.p50_ms)))
    ours, theirs = stored["Cauce"], stored["DBOS"]
    rows.append(("chain10 Postgres bytes a run, to DBOS's", f"{ours / theirs:.2f} ({ours:,.0f} to {theirs:,.0f})"))
    return table(["Cauce", "Ratio"], rows)


def _cpu(results: Results) -> str:
    names = [*SERVICES, "postgres"]
    rows = []
    for job in ("chain10", "http3", "order"):
        costs = [median(each.cpu_us[name] for each in results["Cauce", job, CONNECTIONS]) for name in names]
        rows.append((job, *(f"{cost:.0f}" for cost in (*costs, sum(costs)))))
    return table(["µs of CPU a run", *names, "all"], rows)


if __name__ == "__main__":
    main()

"""What a benchmark needs of the system that it measures, and Cauce as one."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import psycopg

from benchmarks.load import Load, drive
from benchmarks.usage import cpu_seconds, rss_mib, stored_bytes
from benchmarks.workloads import ORDERS_TABLE, SECRET, Workload
from tests.support.cluster import DevCluster

SERVICES = ("gateway", "engine", "journal", "history", "scheduler")
_COMPACTION_S = 6


class System(Protocol):
    name: str

    def url(self, workload: Workload) -> str: ...

    def catch_up(self) -> None:
        """Return once every finished run can be queried."""

    def cpu(self) -> dict[str, float]:
        """Seconds so far, by process."""

    def stored(self) -> int:
        """Bytes in Postgres, once it has cleaned up."""


@dataclass(frozen=True)
class Measurement:
    load: Load
    cpu_us: dict[str, float]
    """For each run, by process."""


def measure(system: System, workload: Workload, connections: int, seconds: int) -> Measurement:
    """The clock runs on until the system has caught up."""
    before = system.cpu()
    load = drive(system.url(workload), workload, connections, seconds)
    stopped = time.perf_counter()
    system.catch_up()
    load.seconds += time.perf_counter() - stopped
    return Measurement(load, {name: (used - before[name]) * 1e6 / load.runs for name, used in system.cpu().items()})


def vacuumed_bytes(database_url: str) -> int:
    """A plain VACUUM keeps free space in the files, and the journal's swings by more than a load adds to history."""
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute("VACUUM FULL")
    return stored_bytes(database_url)


def with_orders_table(database_url: str) -> str:
    with psycopg.connect(database_url) as connection:
        connection.execute(ORDERS_TABLE)
    return database_url


class Cauce:
    name = "Cauce"

    def __init__(self, cluster: DevCluster) -> None:
        self.cluster = cluster

    def url(self, workload: Workload) -> str:
        return f"{self.cluster.url}/webhooks/{workload.name}"

    def catch_up(self) -> None:
        # The audit trail waits for history to reach the end of every partition.
        while (answer := self.cluster.http.get("/api/v1/audit")).status_code == 503:
            time.sleep(0.1)
        answer.raise_for_status()

    def cpu(self) -> dict[str, float]:
        used: Counter[str] = Counter()
        for service in self.cluster.services():
            used.update({service["name"]: cpu_seconds(service["pid"])})
        return dict(used)

    def prepare_orders(self, mock_url: str) -> None:
        credentials = {
            "hook": {"type": "secret", "value": SECRET},
            "api": {"type": "bearer", "token": SECRET, "baseUrl": mock_url},
            "shop": {"type": "postgres", "url": with_orders_table(self.cluster.database_url)},
        }
        for name, fields in credentials.items():
            self.cluster.http.put(f"/api/v1/credentials/{name}", json=fields).raise_for_status()

    def memory_mib(self) -> dict[str, float]:
        return {name: sum(map(rss_mib, self.cluster.pids(name))) for name in SERVICES}

    def stored(self) -> int:
        time.sleep(_COMPACTION_S)
        return vacuumed_bytes(self.cluster.database_url)


@contextmanager
def cauce_dev(workloads: Sequence[Workload], *flags: str, env: dict[str, str] | None = None) -> Iterator[Cauce]:
    """With its defaults, unless `flags` or `env` say otherwise."""
    with DevCluster(*flags, env=env) as cluster:
        for workload in workloads:
            cluster.deploy(workload.definition)
        yield Cauce(cluster)

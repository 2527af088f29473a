"""A large CSV goes into Postgres and back out, through Cauce and through a plain script that sends the same batches.

python -m benchmarks.files [--megabytes 1000] [--kill]
"""

import argparse
import csv
import filecmp
import json
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from threading import Event, Thread

import psutil
import psycopg

from benchmarks.usage import MIB, cpu_seconds
from tests.support.cluster import DevCluster
from tests.support.definitions import chain, node

BATCH_ROWS = 5_000
COLUMNS = ("id", "day", "customer", "total", "note")
TABLE = "create table orders (id bigint primary key, day date, customer text, total numeric, note text)"
INSERT = "insert into orders select * from json_populate_recordset(null::orders, {}) on conflict do nothing"
SELECT = "select * from orders order by id"


def write_sample(path: Path, size_bytes: int) -> int:
    """Returns its rows. They pack about as well as prose does."""
    random = Random(0)
    words = [random.randbytes(random.randint(1, 4)).hex() for _ in range(5_000)]
    with path.open("w", newline="") as file:
        writer, rows = csv.writer(file), 0
        writer.writerow(COLUMNS)
        while rows % 1_000 or file.tell() < size_bytes:
            rows += 1
            customer, note = ", ".join(random.choices(words, k=2)), " ".join(random.choices(words, k=26))
            writer.writerow((rows, f"2030-01-{rows % 28 + 1:02}", customer, f"{random.random() * 1000:.2f}", note))
    return rows


def plain_script(url: str, source: Path, target: Path) -> None:
    with psycopg.connect(url, autocommit=True) as database:
        with source.open(newline="") as file:
            rows = csv.DictReader(file)
            while batch := list(islice(rows, BATCH_ROWS)):
                database.execute(INSERT.format("%s"), [json.dumps(batch)])
        with target.open("w", newline="") as file, database.transaction(), database.cursor("out") as cursor:
            cursor.execute(SELECT)
            (writer := csv.writer(file)).writerow(COLUMNS)
            while fetched := cursor.fetchmany(BATCH_ROWS):
                writer.writerows(fetched)


def through_cauce(cluster: DevCluster, url: str, source: Path, target: Path) -> None:
    cluster.http.put("/api/v1/credentials/shop", json={"type": "postgres", "url": url}).raise_for_status()
    workflow = chain(
        node("csv", stream=True),
        node("iterator", batchSize=BATCH_ROWS),
        node("sql", credential="shop", query=INSERT.format("{{_item}}")),
        node("merge", collect=False),
        node("sql", credential="shop", query=SELECT, stream=True),
        node("csv", action="write"),
    )
    with source.open("rb") as file:
        stored = cluster.http.post("/api/v1/files", content=iter(partial(file.read, MIB), b"")).json()
    path, request = f"/api/v1/workflows/{cluster.deploy(workflow)}/runs", {"input": stored, "workflowId": "benchmark"}
    while (run := cluster.http.post(path, json=request | {"wait": 30}).json()).get("status") not in (
        "success",
        "error",
    ):
        time.sleep(0.1)
    if run["status"] == "error":
        raise SystemExit(f"the run failed: {run['error']}")
    with cluster.http.stream("GET", f"/api/v1/files/{run['output']['id']}") as answer, target.open("wb") as file:
        file.writelines(answer.iter_bytes())


class Watch(Thread):
    """Notes each service's most memory and, if asked, kills the engine and the journal once half the rows are in."""

    def __init__(self, cluster: DevCluster, url: str, kill_at_row: int | None) -> None:
        super().__init__(daemon=True)
        self.peaks: dict[str, int] = {}
        self.over = Event()
        self.spent_s = 0.0
        """Its own processor time, which is no part of the work."""
        self._cluster, self._url, self._kill_at_row = cluster, url, kill_at_row

    def run(self) -> None:
        with psycopg.connect(self._url, autocommit=True) as database:
            while not self.over.wait(0.5):
                with suppress(psutil.Error):
                    for name, process in self._processes():
                        self.peaks[name] = max(self.peaks.get(name, 0), process.memory_info().rss)
                self.spent_s = time.thread_time()
                half_way = "select from orders where id >= %s limit 1"
                if self._kill_at_row and database.execute(half_way, [self._kill_at_row]).rowcount:
                    self._kill_at_row = None
                    for pid in (*self._cluster.pids("engine"), *self._cluster.pids("journal")):
                        os.kill(pid, signal.SIGKILL)

    def _processes(self) -> Iterator[tuple[str, psutil.Process]]:
        for name in ("gateway", "engine", "journal", "history"):
            for process in map(psutil.Process, self._cluster.pids(name)):
                yield name, process
                yield from ((f"{name}'s worker", child) for child in process.children())


def new_database(cluster: DevCluster, name: str) -> str:
    with psycopg.connect(cluster.database_url, autocommit=True) as admin:
        admin.execute(f"create database {name}")
    url = f"{cluster.database_url.rpartition('/')[0]}/{name}"
    with psycopg.connect(url) as database:
        database.execute(TABLE)
    return url


def timed(work: Callable[[], object], source: Path, target: Path) -> tuple[float, float]:
    """Seconds on the clock, and of the processors in this process and all below it, Postgres among them."""
    began_s, spent_s = time.perf_counter(), cpu_seconds(os.getpid())
    work()
    seconds = time.perf_counter() - began_s, cpu_seconds(os.getpid()) - spent_s
    if not filecmp.cmp(source, target, shallow=False):
        raise SystemExit(f"{target.name} differs from the file that went in")
    target.unlink()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1_000)
    parser.add_argument("--kill", action="store_true", help="kill the engine and the journal half way through the loop")
    options = parser.parse_args()
    with DevCluster() as cluster:
        source, plain, ours = (cluster.home / f"{name}.csv" for name in ("orders", "plain", "cauce"))
        rows = write_sample(source, options.megabytes * 10**6)
        plain_s = timed(partial(plain_script, new_database(cluster, "plain"), source, plain), source, plain)
        url = new_database(cluster, "shop")
        (watch := Watch(cluster, url, rows // 2 if options.kill else None)).start()
        clock_s, spent_s = timed(partial(through_cauce, cluster, url, source, ours), source, ours)
        cauce_s = clock_s, spent_s - watch.spent_s
        watch.over.set()
        nodes = cluster.http.get("/api/v1/runs/benchmark/nodes").json()["nodes"]
        with psycopg.connect(cluster.database_url) as database:
            [(records,)] = database.execute("select sum(last_asqn) from journal.heads").fetchall()
            [(log_bytes,)] = database.execute("select sum(octet_length(data)) from journal.segments").fetchall()
    print(f"{options.megabytes:,} MB, {rows:,} rows, {-(-rows // BATCH_ROWS):,} batches; both outputs equal the input")
    for what, theirs_s, ours_s in zip(("time", "processor time"), plain_s, cauce_s, strict=True):
        print(f"{what}: plain script {theirs_s:.1f} s, Cauce {ours_s:.1f} s, {ours_s / theirs_s:.2f} times")
    print("seconds by node:", {each["nodeId"]: round(each["durationMs"] / 1000, 1) for each in nodes})
    print("most memory:", ", ".join(f"{name} {size / MIB:.0f} MiB" for name, size in watch.peaks.items()))
    print(f"the log: {records:,} records, of which those not yet compacted take {log_bytes or 0:,} bytes")


if __name__ == "__main__":
    main()

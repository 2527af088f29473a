"""Each entry is stored exactly once, whatever happens to history's replicas."""

import asyncio
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from functools import partial

import psycopg
import pytest
from prometheus_client import REGISTRY

from cauce.history.ingest.followers import Followers
from cauce.history.ingest.writer import Writer
from cauce.history.pruner import Pruner
from cauce.history.storage.rows import MIGRATIONS
from cauce.history_client.errors import HistoryUnavailable
from cauce.history_client.views import RunFilter
from cauce.journal_client.errors import JournalError
from cauce.journal_client.memory import MemoryJournal
from cauce.journal_client.remote import RemoteJournal
from cauce.logstream.codec import encode
from cauce.records.routing import partition_of
from cauce.records.run_events import BlobStored, RunResumed, Traced
from cauce.records.values import Failure, WaitKind
from cauce.service.clock import now_ms
from cauce.service.database import migrate, open_pool
from cauce.service.settings import ServiceSettings
from tests.support.history import PARTITIONS, T0, Log, chain, completed, ended, opened, running_history, started
from tests.support.local import free_port, until

ON_FIRST, ON_SECOND = (next(run for run in "abcdefgh" if partition_of(run, PARTITIONS) == p) for p in (1, 2))

TOTALS = """SELECT
    (SELECT count(*) FROM workflowstates), (SELECT count(*) FROM workflow_traces),
    (SELECT sum(runs) FROM cauce_history.activity), (SELECT count(*) FROM cauce_history.segments WHERE open)"""


@contextmanager
def service(name, *flags):
    with subprocess.Popen([sys.executable, "-m", "cauce.service", name, *flags]) as process:
        try:
            yield process
        finally:
            process.kill()


async def overlapping_runs(log, stop):
    """Runs of two steps, each of which ends twenty runs after it starts. Returns how many there were."""

    async def finish(run):
        await log.write(completed(run, 2, "call", started_ms=T0), Traced(run, 2, "call", "INFO", ""), ended(run))

    count = 0
    while not stop.is_set():
        await log.write(started(run := f"r{count}"), completed(run, 1), opened(run, 2, "call", WaitKind.EFFECT))
        if (count := count + 1) > 20:
            await finish(f"r{count - 21}")
        await asyncio.sleep(0.03)
    for number in range(max(count - 20, 0), count):
        await finish(f"r{number}")
    return count


async def confirmed(log):
    return all(head.consumers["history"] == head.last_index for head in (await log.journal.describe_cluster()).heads)


async def test_replicas_that_are_killed_under_load_lose_and_double_nothing(postgres):
    url, address = postgres.create_database(), f"127.0.0.1:{free_port()}"

    async def create():
        with suppress(JournalError):
            return await Log(journal).create()

    async def stored_more_than(runs):
        with suppress(psycopg.errors.UndefinedTable):
            [(count,)] = db.execute("SELECT count(*) FROM cauce_history.runs")
            return count if count > runs else 0

    def start_history():
        flags = ["--listen", "127.0.0.1:0", "--journal", address, "--database-url", url]
        return processes.enter_context(service("history", *flags))

    with ExitStack() as processes, psycopg.connect(url, autocommit=True) as db:
        processes.enter_context(service("journal", "--listen", address, "--database-url", url))
        replicas = [start_history(), start_history()]  # Before there is a cluster.
        async with RemoteJournal(ServiceSettings(), address) as journal:
            log, stop = await until(create), asyncio.Event()
            load = asyncio.create_task(overlapping_runs(log, stop))
            stored = 0
            for _ in range(2):
                stored = await until(partial(stored_more_than, stored + 15))
                replicas.pop(0).kill()
                replicas = replicas or [start_history()]
            await until(partial(stored_more_than, stored + 15))
            stop.set()
            runs = await load
            await until(partial(confirmed, log))
        assert db.execute(TOTALS).fetchall() == [(2 * runs, runs, runs, 0)]


async def test_two_replicas_answer_alike(log, history, database_url, sql):
    async with running_history(log.journal, database_url) as other:
        stop = asyncio.Event()
        load = asyncio.create_task(overlapping_runs(log, stop))
        for number in range(15):
            await log.write(*chain(run := f"c{number}", 2))
            one, two = await asyncio.gather(history.get_run(run), other.get_run(run))
            assert one == two and one.step_count == 2
        stop.set()
        runs = await load
        await until(partial(confirmed, log))
    assert sql(TOTALS) == [(2 * runs + 30, runs, runs + 15, 0)]


async def test_a_replica_stops_reading_what_another_is_storing(log, history, database_url, monkeypatch):
    stores, store = [], Writer.store

    async def noted(*arguments):
        stores.append(stored := await store(*arguments))
        return stored

    monkeypatch.setattr(Writer, "store", noted)
    async with running_history(log.journal, database_url):
        stop = asyncio.Event()
        load = asyncio.create_task(overlapping_runs(log, stop))

        def none_in_vain_lately():
            return len(stores) > 20 and all(each.found_index < each.last_index for each in stores[-12:])

        await until(none_in_vain_lately)
        stop.set()
        await load
        await until(partial(confirmed, log))


async def test_it_rides_out_lost_connections(log, history, sql):
    await log.write(*chain("before"))
    await history.get_run("before")
    others = "datname = current_database() AND application_name = 'cauce'"
    assert sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
    await log.write(*chain("after"))
    assert (await history.get_run("after")).step_count == 11


async def test_the_journal_is_compacted_behind_history_and_no_further(log, database_url):
    await log.write(*chain(ON_FIRST))
    assert (await log.compact(1)).held_by == "history"
    async with running_history(log.journal, database_url):
        await until(partial(confirmed, log))
    assert (await log.compact(1)).first_index == 3
    await log.write(*chain(ON_SECOND))
    async with running_history(log.journal, database_url) as history:
        assert await history.get_run(ON_FIRST) and await history.get_run(ON_SECOND)


async def test_a_new_database_starts_from_what_the_journal_still_has(log, database_url, caplog):
    await log.write(started(ON_FIRST))
    await log.journal.commit_cursor(1, "history", 1)
    await log.compact(1)
    await log.write(ended(ON_FIRST), *chain("new"), partition=1)
    async with running_history(log.journal, database_url) as history:
        assert await history.get_run(ON_FIRST) is None
        assert [run.run for run in (await history.list_runs(RunFilter())).items] == ["new"]
    assert "lacks entries 1 to 1 of partition 1" in caplog.text


@asynccontextmanager
async def following(journal, database_url, patience_s=0.2, **writer):
    async with open_pool(database_url) as pool:
        await migrate(pool, "history", MIGRATIONS)
        followers = Followers(journal, Writer(pool, **writer), patience_s)
        task = asyncio.create_task(followers.run())
        yield followers
        task.cancel()
        await asyncio.wait([task])


async def caught_up(followers, run):
    with suppress(HistoryUnavailable):
        await followers.catch_up(run)
        return True


async def test_an_unreadable_entry_stops_its_partition_alone(log, database_url, sql, caplog):
    await log.append(1, encode([(T0, ["Command"], [["EventOfALaterRelease"]])]))
    await log.write(*chain(ON_FIRST))
    await log.write(*chain(ON_SECOND))
    async with following(log.journal, database_url) as followers:
        await until(partial(caught_up, followers, ON_SECOND))
        await until(lambda: "partition 1 has stopped: entry 1 holds" in caplog.text)
        with pytest.raises(HistoryUnavailable, match="catch up"):
            await followers.catch_up(ON_FIRST)
        await followers.measure_lag()
    assert sql("SELECT id FROM cauce_history.runs") == [(ON_SECOND,)]
    assert [REGISTRY.get_sample_value("cauce_history_lag_entries", {"partition": p}) for p in "12"] == [2, 0]


async def test_no_answer_is_given_before_there_is_a_cluster(database_url):
    async with following(MemoryJournal(now_ms), database_url) as followers:
        with pytest.raises(HistoryUnavailable):
            await followers.catch_up("r")


async def test_a_replica_that_freezes_in_a_copy_loses_its_turn(log, database_url, sql):
    async with following(log.journal, database_url, frozen_after_s=1) as followers:
        await log.write(started(ON_FIRST))
        await until(partial(caught_up, followers, ON_FIRST))
        with closing(psycopg.connect(database_url)) as frozen:
            frozen.execute("SELECT FROM cauce_history.cursors WHERE partition = 1 FOR UPDATE")
            frozen.pgconn.exec_(b"COPY cauce_history.blobs FROM STDIN")
            await log.write(ended(ON_FIRST))
            await until(partial(caught_up, followers, ON_FIRST))
    assert sql("SELECT status FROM cauce_history.runs") == [("success",)]


async def test_runs_are_pruned_by_the_age_of_their_end(log, database_url, sql):
    day, now = 86_400_000, T0

    async def write(run, *more, at=T0):
        parts = [BlobStored(run, 0, b"1"), Traced(run, 1, "n", "INFO", ""), opened(run, 500, "nap", WaitKind.TIMER)]
        await log.write(started(run), *parts, *(completed(run, step) for step in range(300)))
        await log.write(*more, at=at, partition=partition_of(run, PARTITIONS))

    def kept():
        tables = {"runs": "id", "segments": "run", "blobs": "run", "traces": "run"}
        found = [{run for (run,) in sql(f"SELECT {key} FROM cauce_history.{table}")} for table, key in tables.items()]
        assert all(each == found[0] for each in found)
        return found[0]

    failure = Failure("TIMEOUT", "")
    await write("sleeping")
    await write("old", ended("old"))
    await write("ended late", ended("ended late"), at=T0 + 10 * day)
    await write("resumable", ended("resumable", failure=failure, keep_until_ms=T0 + 20 * day))
    await write("resumed", ended("resumed", failure=failure, keep_until_ms=T0 + 14 * day))
    for number in range(1_100):
        await log.write(*chain(f"r{number}", 1))
    async with following(log.journal, database_url, patience_s=60) as followers, open_pool(database_url) as pool:
        pruner = Pruner(pool, followers, lambda: now, 14 * day)
        now = T0 + 14 * day
        await pruner.prune()
        assert sql("SELECT count(*) FROM cauce_history.runs") == [(1_105,)]

        await log.write(RunResumed("resumed", 1, False, False), at=now)
        now = T0 + 15 * day
        await pruner.prune()
        assert kept() == {"sleeping", "ended late", "resumable", "resumed"}
        assert sql("SELECT sum(runs) FROM cauce_history.activity") == [(1,)]

        now = T0 + 300 * day
        await pruner.prune()
        assert kept() == {"sleeping", "resumed"}
    assert sql("SELECT count(*) FROM workflowstates WHERE workflow_id = 'sleeping'") == [(300,)]


async def test_it_goes_on_once_the_database_is_writable_again(log, history, sql, caplog):
    await log.write(*chain("before"))
    await history.get_run("before")
    [(database,)] = sql("SELECT current_database()")
    others = "datname = current_database() AND application_name = 'cauce'"
    sql(f"ALTER DATABASE {database} SET default_transaction_read_only = on")
    try:
        sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        await log.write(*chain("after"))
        await until(lambda: "read-only transaction" in caplog.text)
    finally:
        sql(f"ALTER DATABASE {database} RESET default_transaction_read_only")
    assert (await history.get_run("after")).step_count == 11


async def test_a_column_that_a_later_release_adds_does_no_harm(log, history, sql):
    await log.write(started("r"))
    await history.get_run("r")
    sql("ALTER TABLE cauce_history.runs ADD COLUMN later text")
    try:
        await log.write(ended("r"))
        assert (await history.get_run("r")).status == "success"
    finally:
        sql("ALTER TABLE cauce_history.runs DROP COLUMN later")

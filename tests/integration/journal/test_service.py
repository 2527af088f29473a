"""What only the service has: replicas, a database that fails, and a network."""

import asyncio
import gc
import logging
import os
import signal
import time
from contextlib import AsyncExitStack, aclosing
from itertools import count
from types import NoneType

import grpc
import psutil
import psycopg
import pytest
from prometheus_client import REGISTRY

from cauce.journal.database import Database
from cauce.journal.servicer import Servicer
from cauce.journal_client import errors
from cauce.journal_client.checksum import make_entry
from cauce.service.database import open_pool
from cauce.v1 import journal_pb2 as pb
from cauce.v1.journal_pb2_grpc import JournalServiceStub
from tests.support.journal import ANA, BEN, HOUR_MS, client, entries, read_all, replica, replica_process, take
from tests.support.local import until
from tests.support.postgres import running_postgres


@pytest.fixture
def sql(database_url):
    with psycopg.connect(database_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
async def journal(database_url):
    async with replica(database_url) as running, client(running.address, patience_s=0) as remote:
        await remote.acquire(1, ANA, HOUR_MS)
        yield remote


async def test_replicas_that_start_together_share_one_journal(database_url):
    async with AsyncExitStack() as stack:
        replicas = await asyncio.gather(*(stack.enter_async_context(replica(database_url)) for _ in range(3)))
        journals = [await stack.enter_async_context(client(each.address)) for each in replicas]
        await journals[0].acquire(1, ANA, HOUR_MS)
        with pytest.raises(errors.LeaseHeld):
            await journals[1].acquire(1, BEN, HOUR_MS)
        pages = journals[0].read(1, follow=True)
        following = asyncio.create_task(take(pages, 30))
        for entry in entries(1, 30):
            # One of the two is an exact retry, racing its original.
            await asyncio.gather(*(journals[(entry.index + n) % 3].append(1, 1, [entry]) for n in range(2)))
        assert await following == entries(1, 30)
        await journals[2].delete_after(1, 1, 29)
        await journals[2].append(1, 1, entries(30, 30, size=9))
        with pytest.raises(errors.StaleGeneration):
            await anext(pages)


async def _append_to_four(journal):
    """The third has been taken over."""
    for partition in (2, 3, 3, 4):
        await journal.acquire(partition, ANA, HOUR_MS)
    appends = (journal.append(partition, 1, entries(1, partition)) for partition in (4, 3, 2, 1))
    outcomes = await asyncio.gather(*appends, return_exceptions=True)
    assert [type(each) for each in outcomes] == [NoneType, errors.StaleEpoch, NoneType, NoneType]
    assert [await read_all(journal, partition) for partition in (1, 2, 3, 4)] == [entries(1, n) for n in (1, 2, 0, 4)]


async def test_partitions_share_a_commit_and_each_is_fenced_by_its_own_epoch(journal, sql):
    await _append_to_four(journal)
    assert sql.execute("SELECT count(DISTINCT xmin::text) FROM journal.segments").fetchone() == (1,)


async def test_appends_go_one_by_one_to_a_journal_that_cannot_share(database_url, monkeypatch):
    async def unknown(self, request, context):
        await context.abort(grpc.StatusCode.UNIMPLEMENTED)

    monkeypatch.setattr(Servicer, "AppendMany", unknown)
    async with replica(database_url) as running, client(running.address, patience_s=0) as journal:
        await journal.acquire(1, ANA, HOUR_MS)
        await _append_to_four(journal)


async def test_a_partition_that_is_stuck_holds_up_no_later_append(journal, sql):
    await journal.acquire(2, ANA, HOUR_MS)
    with sql.transaction():
        sql.execute("SELECT FROM journal.heads WHERE partition = 1 FOR UPDATE")
        stuck = asyncio.create_task(journal.append(1, 1, entries(1, 1)))
        await until(lambda: sql.execute("SELECT FROM pg_locks WHERE NOT granted").fetchall())
        await journal.append(2, 1, entries(1, 1))
        assert not stuck.done()
    await stuck


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP], ids=lambda each: each.name)
async def test_writer_and_follower_move_to_another_replica(database_url, ending):
    with replica_process(database_url) as (process, first):
        async with replica(database_url) as second, client(first, second.address) as journal:
            await journal.acquire(1, ANA, HOUR_MS)
            async with aclosing(journal.read(1, follow=True)) as pages:
                following = asyncio.create_task(take(pages, 40))
                for entry in entries(1, 40):
                    if entry.index == 20:
                        asyncio.get_running_loop().call_later(0.001, process.send_signal, ending)
                    await journal.append(1, 1, [entry])
                assert await following == entries(1, 40)
        if ending == signal.SIGTERM:
            assert process.wait() == 0


async def test_calls_and_followers_ride_out_a_postgres_crash():
    with running_postgres() as postgres:
        async with (
            replica(postgres.url) as running,
            client(running.address) as journal,
            aclosing(journal.read(1, follow=True)) as pages,
        ):
            await journal.acquire(1, ANA, HOUR_MS)
            await journal.append(1, 1, entries(1, 2))
            await take(pages, 2)
            postgres.stop()
            appending = asyncio.create_task(journal.append(1, 1, entries(3, 3)))
            await until(lambda: not running.lifecycle.ready)
            async with client(running.address, patience_s=0) as impatient:
                with pytest.raises(errors.JournalUnavailable, match="Postgres"):
                    await impatient.head(1)
            await asyncio.to_thread(postgres.start)
            await appending
            assert await take(pages, 1) == entries(3, 3)
            assert await read_all(journal) == entries(1, 3)
            await until(lambda: running.lifecycle.ready)


async def test_a_repeated_acquire_gets_the_same_epoch(database_url):
    async with replica(database_url) as running, grpc.aio.insecure_channel(running.address) as channel:
        acquire = JournalServiceStub(channel).Acquire
        heads = [await acquire(pb.AcquireRequest(partition=1, token=token)) for token in ("a", "a", "b", "", "")]
    assert [head.epoch for head in heads] == [1, 1, 2, 3, 4]


async def test_a_cancelled_append_still_commits_and_holds_up_no_heartbeat(journal, sql, database_url):
    with psycopg.connect(database_url) as blocker:
        blocker.execute("SELECT FROM journal.heads FOR UPDATE")
        appending = asyncio.create_task(journal.append(1, 1, entries(1, 1)))
        await until(
            lambda: sql.execute(
                "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
            ).fetchone()
        )
        appending.cancel()
        await asyncio.wait([appending])
        assert list((await journal.heartbeat(ANA, HOUR_MS, {1: 1})).members) == [ANA]
    await until(lambda: sql.execute("SELECT 1 FROM journal.segments").fetchone())
    assert await read_all(journal) == entries(1, 1)


async def test_a_statement_that_fails_after_its_caller_has_gone_is_no_error(database_url, caplog):
    async with open_pool(database_url) as pool:
        database = Database(pool)
        caller = asyncio.create_task(database.run("head", [1]))  # there is no schema yet
        await asyncio.sleep(0)
        caller.cancel()
        await database.finish(60)
    del caller
    gc.collect()
    assert [record.levelname for record in caplog.records if record.levelno >= logging.WARNING] == ["WARNING"]


async def test_commits_are_synchronous_whatever_the_default(sql, database_url):
    sql.execute(f"ALTER DATABASE {sql.info.dbname} SET synchronous_commit = off")
    async with replica(database_url) as running, client(running.address) as journal:
        sql.execute("""
            CREATE TABLE seen (setting text);
            CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
                $$ BEGIN INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
            CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE ON journal.heads
                INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()
        """)
        await journal.acquire(1, ANA, HOUR_MS)
        await journal.append(1, 1, entries(1, 1))
        await journal.commit_cursor(1, "audit", 1)
        await journal.reset(1, 1, 1)
    assert sql.execute("SELECT * FROM seen").fetchall() == [("on",)] * 4


async def test_a_read_only_database_is_named_and_outlived(journal, sql, database_url):
    sql.execute(f"ALTER DATABASE {sql.info.dbname} SET default_transaction_read_only = on")
    sql.execute("""SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
                   WHERE datname = current_database() AND pid <> pg_backend_pid()""")

    async def outcome():
        try:
            await journal.append(1, 1, entries(1, 1))
        except errors.JournalUnavailable as error:
            return str(error)
        return "committed"

    while "read-only" not in (cause := await outcome()):
        assert "Postgres" in cause
    sql.execute(f"ALTER DATABASE {sql.info.dbname} RESET default_transaction_read_only")
    while await outcome() != "committed":
        pass
    assert await read_all(journal) == entries(1, 1)


async def test_a_full_disk_is_named(journal, sql):
    sql.execute("""
        CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
        CREATE TRIGGER fill BEFORE INSERT ON journal.segments EXECUTE FUNCTION fill()
    """)
    with pytest.raises(errors.JournalUnavailable, match="No space left on device"):
        await journal.append(1, 1, entries(1, 1))
    assert (await journal.head(1)).last_index == 0


@pytest.mark.parametrize(
    ("damage", "index"),
    [
        ("DELETE FROM journal.segments", 3),
        ("UPDATE journal.segments SET frames = set_byte(frames, 23, 41)", 4),
        ("UPDATE journal.segments SET frames = substr(frames, 1, 20)", 4),
    ],
    ids=["lost row", "changed asqn", "short frames"],
)
async def test_other_damage_is_never_skipped(journal, sql, damage, index):
    for first in (1, 3, 5):
        await journal.append(1, 1, entries(first, first + 1))
    sql.execute(damage + " WHERE first_index = 3")
    pages = journal.read(1)
    assert await take(pages, index - 1) == entries(1, index - 1)
    with pytest.raises(errors.CorruptEntry) as raised:
        await anext(pages)
    assert raised.value.index == index
    await journal.delete_after(1, 1, index - 1)
    await journal.append(1, 1, entries(index, 6))
    assert await read_all(journal) == entries(1, 6)


async def test_a_follower_learns_that_postgres_lost_commits(journal, sql):
    await journal.append(1, 1, entries(1, 1))
    await journal.append(1, 1, entries(2, 2))
    pages = journal.read(1, follow=True)
    await take(pages, 2)
    sql.execute("DELETE FROM journal.segments WHERE last_index = 2; UPDATE journal.heads SET last_index = 1")
    with pytest.raises(errors.PastTheEnd):
        await anext(pages)


async def test_asking_for_the_head_tells_followers_what_another_replica_took(journal, database_url, monkeypatch):
    monkeypatch.setattr("cauce.journal.watch._IDLE_INTERVAL_S", 3_600)
    async with replica(database_url) as other, client(other.address) as reader:
        await journal.append(1, 1, entries(1, 1))
        async with aclosing(reader.read(1, follow=True)) as pages:
            await take(pages, 1)
            await journal.append(1, 1, entries(2, 2))
            await reader.head(1)
            assert await take(pages, 1) == entries(2, 2)


async def test_compaction_frees_rows(journal, sql):
    for first in (1, 3, 5):
        await journal.append(1, 1, entries(first, first + 1))
    await journal.delete_until(1, 1, 4)
    assert sql.execute("SELECT first_index FROM journal.segments ORDER BY 1").fetchall() == [(3,), (5,)]


async def test_a_local_follower_is_fed_from_memory(journal):
    def loads(source):
        return REGISTRY.get_sample_value("cauce_journal_follower_loads_total", {"source": source})

    before = loads("memory"), loads("postgres")
    async with aclosing(journal.read(1, follow=True)) as pages:
        for entry in entries(1, 40):
            await journal.append(1, 1, [entry])
            assert await take(pages, 1) == [entry]
    # The poll may now and then see a commit before its own replica does.
    assert loads("memory") - before[0] > loads("postgres") - before[1]


async def test_a_follower_that_leaves_as_an_entry_arrives_keeps_none_of_it(database_url):
    data, indexes = os.urandom(200_000), count(1)

    async def append():
        index = next(indexes)
        await journal.append(1, 1, [make_entry(index, index, data)])
        return index

    async def resident_bytes_after_leaving(times):
        for _ in range(times):
            async with aclosing(journal.read(1, from_index=await append(), follow=True)) as pages:
                await take(pages, 1)
                appending = asyncio.create_task(append())
                await asyncio.sleep(0)
                await asyncio.sleep(0)
                time.sleep(0.01)  # gRPC gets the entry, and the event loop does not
            await appending
        return psutil.Process().memory_info().rss

    with replica_process(database_url) as (_, address):
        async with client(address) as journal:
            await journal.acquire(1, ANA, HOUR_MS)
            warm = await resident_bytes_after_leaving(20)
            assert await resident_bytes_after_leaving(100) - warm < 50 * len(data)

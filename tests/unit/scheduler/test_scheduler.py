"""The scheduler against the real engine, on virtual time."""

import asyncio
import functools
import json
from contextlib import asynccontextmanager
from datetime import datetime

import pytest

from cauce.offline.cluster import LocalCluster
from cauce.records.codec import CODEC
from cauce.records.commands import PutEntry
from cauce.records.replies import EntryStored
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.run_events import RunStarted
from cauce.records.values import EntryKind
from cauce.scheduler.scheduler import Scheduler
from cauce.stream.virtual_time import VirtualTimeLoop

START_MS = int(datetime.fromisoformat("2026-10-24T00:00Z").timestamp() * 1000)
HOUR = 3600


def on_virtual_time(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
            runner.run(test(*arguments, **fixtures))

    return run


def engines():
    # A consumer that never reads keeps the whole log.
    return LocalCluster(None, partitions=2, consumers=["test"], start_ms=START_MS + 100)


@asynccontextmanager
async def schedulers(cluster, *skews_ms):
    clocks = [lambda skew=skew: cluster.clock() + skew for skew in skews_ms or [0]]
    tasks = [asyncio.create_task(Scheduler(cluster, clock).run()) for clock in clocks]
    yield
    for task in tasks:
        assert task.cancel()
    await asyncio.wait(tasks)


async def deploy(cluster, schedule, name="job", **options):
    flow = {"name": name, "start": "a", "modules": {"a": {"type": "start"}}, "schedule": schedule} | options
    command = PutEntry(EntryKind.WORKFLOW, name, json.dumps(flow).encode())
    assert isinstance(await cluster.call(CATALOG_PARTITION, command, 5), EntryStored)


async def runs(cluster):
    return [
        event
        for partition in (1, 2)
        async for page in cluster.journal.read(partition)
        for entry in page.entries
        for _, _, events in CODEC.transactions(entry)
        for event in events
        if isinstance(event, RunStarted)
    ]


async def fired_s(cluster):
    return sorted((run.origin.scheduled_ms - START_MS) / 1000 for run in await runs(cluster))


@on_virtual_time
async def test_replicas_with_different_clocks_give_one_punctual_run_for_each_instant():
    async with engines() as cluster, schedulers(cluster, 0, 0, -700, -15_000):
        await deploy(cluster, "* * * * * */10")
        await asyncio.sleep(65)
        assert await fired_s(cluster) == [10, 20, 30, 40, 50, 60]
        assert all(0 <= run.started_ms - run.origin.scheduled_ms < 100 for run in await runs(cluster))


@on_virtual_time
async def test_an_edit_applies_at_once():
    async with engines() as cluster, schedulers(cluster):
        await deploy(cluster, "0 0 1 1 *")
        await asyncio.sleep(5.4)
        await deploy(cluster, "* * * * * *")
        await asyncio.sleep(2)
        await deploy(cluster, "* * * * * *", description="the same schedule")
        await asyncio.sleep(1)
        await deploy(cluster, "* * * * * *", active_schedule=False)
        await asyncio.sleep(10)
        await deploy(cluster, "* * * * * *", missedRuns="all")
        await asyncio.sleep(1)
        await cluster.call(CATALOG_PARTITION, PutEntry(EntryKind.WORKFLOW, "job", None), 5)
        await asyncio.sleep(10)
        assert await fired_s(cluster) == [6, 7, 8, 19]


@pytest.mark.parametrize(
    ("policy", "down_s", "minutes"),
    [
        ("skip", 220, [4]),
        ("skip", 190, [3, 4]),
        ("latest", 220, [3, 4]),
        ("all", 220, [1, 2, 3, 4]),
        ("all", 1_200 * 60 + 40, range(201, 1_202)),
    ],
)
@on_virtual_time
async def test_missed_runs(policy, down_s, minutes):
    async with engines() as cluster:
        await deploy(cluster, "* * * * *", missedRuns=policy)
        await asyncio.sleep(down_s)
        async with schedulers(cluster, 0, 0):
            await asyncio.sleep(60)
        assert await fired_s(cluster) == [minute * 60 for minute in minutes]


@pytest.mark.parametrize("policy", ["skip", "latest"])
@on_virtual_time
async def test_a_short_outage_of_a_frequent_schedule_causes_no_burst(policy):
    async with engines() as cluster:
        await deploy(cluster, "* * * * * */5", missedRuns=policy)
        await asyncio.sleep(22)
        async with schedulers(cluster):
            await asyncio.sleep(5)
        assert await fired_s(cluster) == [20, 25]


@on_virtual_time
async def test_restarts_of_the_engine_and_the_scheduler_repeat_nothing():
    async with engines() as cluster:
        await deploy(cluster, "* * * * * */5", missedRuns="all")
        for _ in range(3):
            async with schedulers(cluster):
                await asyncio.sleep(7)
                await cluster.restart()
                await asyncio.sleep(7)
        assert await fired_s(cluster) == list(range(5, 41, 5))


@on_virtual_time
async def test_a_daily_job_fires_once_on_the_day_that_repeats_its_time():
    async with engines() as cluster, schedulers(cluster):
        await deploy(cluster, "30 2 * * *", timezone="Europe/Madrid")
        await asyncio.sleep(50 * HOUR)
        assert await fired_s(cluster) == [0.5 * HOUR, 24.5 * HOUR, 49.5 * HOUR]


@pytest.mark.parametrize("missed", ["skip", "latest"])
@on_virtual_time
async def test_a_clock_that_ran_fast_silences_nothing_once_it_is_corrected(missed):
    skew_ms = 0
    async with engines() as cluster:
        task = asyncio.create_task(Scheduler(cluster, lambda: cluster.clock() + skew_ms).run())
        await deploy(cluster, "0 * * * *", missedRuns=missed)
        await asyncio.sleep(1)
        skew_ms = (1_000 * HOUR + 1_800) * 1000
        await asyncio.sleep(60)
        skew_ms = 0
        await asyncio.sleep(2 * HOUR)
        task.cancel()
        assert await fired_s(cluster) == [HOUR, 2 * HOUR]

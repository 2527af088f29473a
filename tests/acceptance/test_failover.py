"""Real processes are stopped, killed and frozen under load. Afterwards every run must be accounted for."""

import copy
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
import pytest_asyncio

from benchmarks.cluster import evidence
from benchmarks.cluster.failover import PROBE, run_on
from benchmarks.cluster.load import Load, at_rate
from benchmarks.cluster.mock import running_mock
from benchmarks.cluster.reconcile import DOUBLED, LOST, REPEATED, reckon, reconcile
from benchmarks.cluster.rig import Shape, running_cluster
from benchmarks.cluster.workflows import mixed_workflows
from tests.support.local import until

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.timeout(400)]

RUNS_PER_SECOND = 20


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world():
    async with running_cluster(Shape(journals=2)) as cluster, running_mock(latency_s=0.1) as mock:
        await cluster.deploy(PROBE, *mixed_workflows(mock.url))
        yield SimpleNamespace(cluster=cluster, mock=mock, load=Load(cluster, seed=0), thaws_s=[])


@asynccontextmanager
async def losing_nothing(world):
    world.load.failures.clear()
    async with at_rate(RUNS_PER_SECOND, world.load.call):
        await world.load.more(10)
        yield world.cluster
        await world.cluster.until_spread()
        await world.load.more(10)
    assert (await reckon(world.cluster, world.load.tickets, world.mock, world.thaws_s)).findings == []


async def until_it_serves_all(cluster, engine):
    async def owns_all():
        return set((await cluster.owners()).values()) == {engine.address}

    await until(owns_all)
    for partition in await cluster.owners():
        await run_on(cluster, partition)


async def test_sigterm_of_an_engine_or_a_journal_replica_fails_no_request(world):
    async with losing_nothing(world) as cluster:
        leaving, staying = cluster.all("engine")
        await leaving.terminate()
        await until_it_serves_all(cluster, staying)
        await leaving.start()
        for journal in cluster.all("journal"):
            await journal.terminate()
            await journal.start()
    assert not world.load.failures


@pytest.mark.parametrize("fate", ["frozen", "killed"])
async def test_a_lost_engine_is_replaced_before_its_lease_ends_and_does_no_harm(world, fate):
    survivor, lost = world.cluster.all("engine")
    usual, lost.environment = lost.environment, {**lost.environment, "CAUCE_LEASE_MS": "3600000"}
    await lost.terminate()
    logged = len(survivor.log.read_text())
    await lost.start()
    await world.cluster.until_spread()
    await until(lambda: f"watching the engine at {lost.address}" in survivor.log.read_text()[logged:])
    async with losing_nothing(world) as cluster:
        lost.freeze() if fate == "frozen" else await lost.kill()
        await until_it_serves_all(cluster, survivor)
        if fate == "frozen":
            world.thaws_s.append(lost.thaw())
            await world.load.more(10)
            await lost.terminate()
        lost.environment = usual
        await lost.start()


async def test_runs_go_on_while_either_journal_replica_is_frozen(world):
    async with losing_nothing(world) as cluster:
        for journal in cluster.all("journal"):
            journal.freeze()
            await world.load.more(20)
            journal.thaw()


async def test_every_service_rides_out_a_crash_of_postgres(world):
    async with losing_nothing(world) as cluster:
        (postgres,) = cluster.all("postgres")
        await postgres.kill()
        await postgres.start()
        await world.load.more(20)
    for process in cluster.processes:
        process.check_alive()


async def test_the_reckoning_notices_each_kind_of_damage(world):
    async with losing_nothing(world) as cluster:
        await world.load.more(10)
    tickets, counters = world.load.tickets, await evidence.read_counters(cluster)
    name, ticket = next((name, each) for name, each in tickets.items() if each.workflow == "order" and each.run)
    runs = await evidence.runs_with_steps(cluster)
    (run,), others = [each for each in runs if each.id == ticket.run], [each for each in runs if each.id != ticket.run]
    call = world.mock.calls[name, "reserve"][-1]

    def found(runs=runs, counters=counters, extra_calls=()):
        calls = world.mock.calls | {(name, "reserve"): [*world.mock.calls[name, "reserve"], *extra_calls]}
        return {kind for kind, _ in reconcile(tickets, calls, runs, counters, world.thaws_s).findings}

    paused_twice = copy.deepcopy(run)
    paused_twice.steps["pause"] *= 2
    assert found() == set()
    assert LOST in found(runs=others)
    assert DOUBLED in found(runs=[*runs, run])
    assert found(counters=counters + type(counters)(order=1)) == {DOUBLED}
    assert found(runs=[*others, paused_twice]) == {REPEATED}
    assert found(extra_calls=[call._replace(serial=-1)]) == set()
    assert found(extra_calls=[call._replace(serial=-1, idempotency_key="another")]) == {REPEATED}
    assert found(extra_calls=[call._replace(serial=10**9, arrived_s=-1)]) == {REPEATED}

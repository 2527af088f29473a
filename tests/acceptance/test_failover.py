"""Real processes are stopped, killed and frozen under load. Afterwards every run must be accounted for."""

import copy
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
import pytest_asyncio

from benchmarks.cluster import evidence
from benchmarks.cluster.failover import PROBE, run_on
from benchmarks.cluster.feature_load import FeatureLoad
from benchmarks.cluster.load import at_rate
from benchmarks.cluster.mock import running_mock
from benchmarks.cluster.process import Spell
from benchmarks.cluster.reconcile import DOUBLED, EXCEEDED, LOST, REPEATED, reckon, reconcile
from benchmarks.cluster.rig import Shape, running_cluster
from benchmarks.cluster.workflows import TRACES
from tests.support.local import until

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.timeout(400)]

RUNS_PER_SECOND = 10


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world():
    async with running_cluster(Shape(journals=2)) as cluster, running_mock(latency_s=0.1) as mock:
        load = FeatureLoad(cluster, 0, mock, RUNS_PER_SECOND)
        load.workflows = list(TRACES)  # The others would overload a machine that runs more tests.
        await load.deploy()
        await cluster.deploy(PROBE)
        yield SimpleNamespace(cluster=cluster, mock=mock, load=load)


@asynccontextmanager
async def losing_nothing(world):
    world.load.failures.clear()
    async with at_rate(RUNS_PER_SECOND, world.load.call):
        await world.load.more(10)
        yield world.cluster
        await world.cluster.until_spread()
        await world.load.more(10)
    await world.load.until_polled()
    assert (await reckon(world.cluster, world.load, world.mock)).findings == []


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
            lost.thaw()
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
    def tickets_for(workflow):
        found = world.load.tickets.items()
        return [(name, each) for name, each in found if each.workflow == workflow and (each.run or each.listed)]

    async with losing_nothing(world) as cluster:
        for workflow in world.load.traces:
            world.load.workflows = [workflow]
            await world.load.call()
        world.load.workflows = list(TRACES)
    true = await evidence.gather(cluster, world.load, world.mock)

    def found(**changes):
        return {kind for kind, _ in reconcile(replace(true, **changes)).findings}

    def with_run(workflow, change):
        """`change` gives what stands in place of one of its runs."""
        run = next(each for each in true.runs if each.workflow == workflow)
        return found(runs=[*(each for each in true.runs if each is not run), *change(copy.deepcopy(run))])

    def with_call(workflow, effect, *, delays=(), **changes):
        key = tickets_for(workflow)[0][0], effect
        calls = true.calls | {key: [*true.calls[key], true.calls[key][-1]._replace(**changes)]}
        return found(calls=calls, delays=[*true.delays, *delays])

    def with_steps(workflow, **steps):
        return with_run(workflow, lambda run: [replace(run, steps=run.steps | steps)])

    assert found() == set()
    for workflow in world.load.traces:
        assert LOST in with_run(workflow, lambda run: [])
        assert DOUBLED in with_run(workflow, lambda run: [run, run])
    assert with_run("pages", lambda run: [run, replace(run, namespace="third")]) == {DOUBLED}
    assert found(counters=true.counters + Counter({("second", "order"): 1})) == {DOUBLED}
    assert with_steps("order", pause=[{}, {}]) == {REPEATED}
    assert with_steps("pages", total=[{"items": 2}]) == {LOST}
    assert with_steps("approval", ask=[{"approved": True, "fields": {"who": "another"}}] * 2) == {LOST}

    assert with_call("order", "reserve", serial=-1) == set()
    assert with_call("order", "reserve", serial=-1, idempotency_key="another") == {REPEATED}
    late = {"serial": 10**9, "sender": "an engine"}
    for workflow, effect in (("order", "reserve"), ("agent", "think"), ("pages", "page2")):
        assert with_call(workflow, effect, **late) == {REPEATED}
        assert with_call(workflow, effect, **late, delays=[("an engine", Spell(0))]) == set()
        assert with_call(workflow, effect, **late, delays=[("another", Spell(0))]) == {REPEATED}

    assert found(per_second=0) == {EXCEEDED}
    assert found(per_second=0, skews=[Spell(0)]) == set()

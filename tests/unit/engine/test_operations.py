"""Operations on virtual time: a real driver and engine, and a history that says what the test wants."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from cauce.engine.handlers import operations as handlers
from cauce.engine.handlers import targets
from cauce.gateway.driver import Driver
from cauce.gateway.operations.bulk import filter_of
from cauce.history_client.views import Selected, Selection
from cauce.plugin import NodeError
from cauce.records.commands import PublishMessage, RetryRun
from cauce.records.migration import LATEST, MigrateRun
from cauce.records.operations import (
    Action,
    BeginOperation,
    GetOperation,
    ListOperations,
    ListTargets,
    Order,
    Outcome,
    Plan,
    StopOperation,
)
from cauce.records.replies import Reason
from cauce.records.run_events import RunEnded, RunResumed
from cauce.records.values import RunStatus
from cauce.workflow.registry import installed_modules
from tests.support.definitions import definition, node
from tests.support.engine import CRAMPED, on_virtual_time, running_engine, settle

SLEEPS = definition({"nap": node("delay", duration="100d")})


class Operator:
    """Its history claims that every run still matches, so that only the engine's own check can spare one."""

    def __init__(self, rig):
        self.rig = rig
        self.runs = []

    async def start(self, workflow, count):
        await self.rig.deploy(workflow)
        for n in range(count):
            self.runs.append(await self.rig.start("test", {"n": n}))
        await asyncio.sleep(0.01)

    async def begin(self, action, id="op", rate=200, concurrency=200, **order):
        return await self.call(1, BeginOperation(id, Plan(Order(action, **order), b"{}", rate, concurrency, "me")))

    async def standing(self, after_s=10):
        await asyncio.sleep(after_s)
        return (await self.call(1, GetOperation("op"))).operations[0].standing

    def having(self, kind):
        return [event.run for event in self.rig.events if isinstance(event, kind)]

    def driver(self, name):
        return asyncio.create_task(Driver(name, self, self._select, filter_of, lambda _: asyncio.sleep(0, True)).run())

    async def call(self, partition, command, wait_s=0):
        return await self.rig.cluster.call(partition, command, wait_s)

    async def _select(self, query):
        wanted = query.filter
        if wanted.runs is None:
            skip = int(query.page_token or 0)
            runs, more = self.runs[::-1][skip : skip + 70], skip + 70 < len(self.runs)
            return Selection([Selected(run, RunStatus.ERROR, False) for run in runs], 0, str(skip + 70) * more)
        busy = {run for run, _ in self.rig.effects}
        statuses = {run: RunStatus.RUNNING if run in busy else RunStatus.WAITING for run in wanted.runs}
        return Selection([Selected(run, status, False) for run, status in statuses.items()], 0, "")


@asynccontextmanager
async def operating(**settings):
    async with running_engine(2, **settings) as rig:
        operator = Operator(rig)
        operator.driving = operator.driver("first")
        try:
            yield operator
        finally:
            operator.driving.cancel()


def scenario(test):
    return lambda monkeypatch: on_virtual_time(test(monkeypatch))


@scenario
async def test_it_keeps_its_pace_oldest_first_through_the_loss_of_its_driver_and_its_engine(_):
    async with operating(config=CRAMPED) as operator:
        await operator.start(SLEEPS, 230)
        await operator.begin(Action.CANCEL, rate=5)
        assert 48 <= (await operator.standing()).done <= 51
        operator.driving.cancel()
        await settle()
        await operator.rig.cluster.restart()
        operator.driving = operator.driver("second")
        standing = await operator.standing(60)
        assert (standing.status, standing.matched, standing.done) == ("done", 230, 230)
        assert operator.having(RunEnded) == operator.runs
        listed = await operator.call(1, ListTargets("op", 95, 10, Outcome.DONE))
        assert ([each.run for each in listed.targets], listed.next_skip) == (operator.runs[95:105], 105)


@scenario
async def test_a_stop_leaves_the_rest_alone_and_in_time_nothing_is_kept(monkeypatch):
    monkeypatch.setattr(handlers, "_TARGETS_AT_ONCE", 30)
    async with operating() as operator:
        await operator.start(SLEEPS, 150)
        await operator.begin(Action.CANCEL, rate=1)
        await asyncio.sleep(4.5)
        await operator.call(1, StopOperation("op"))
        standing = await operator.standing()
        assert (standing.status, standing.done, operator.having(RunEnded)) == ("stopped", 5, operator.runs[:5])
        operator.driving.cancel()
        await asyncio.sleep(15 * 86_400)
        assert (await operator.call(1, ListOperations("", 10))).operations == ()
        assert not any(map(operator.rig.stored, ("operation", "operation-plan", "operation-page", "operations")))


@pytest.mark.parametrize("chosen", [{"status": RunStatus.WAITING}, {"waiting_at": "ask"}])
def test_a_run_whose_wait_ended_meanwhile_is_not_cancelled(chosen):
    async def play():
        async with operating() as operator:
            await operator.start(definition({"ask": node("wait", "ask", message="yes", key="{{_run.id}}")}), 3)
            await operator.begin(Action.CANCEL, rate=1, **chosen)
            await asyncio.sleep(0.5)
            answer = PublishMessage("yes", operator.runs[2], b"{}", 60_000)
            await operator.call(answer.home_among(2), answer)
            standing = await operator.standing()
            assert (standing.done, standing.skipped, operator.having(RunEnded)) == (2, 1, operator.runs[:2])

    on_virtual_time(play())


@scenario
async def test_retries_wait_for_those_before_them_and_none_comes_twice(_):
    async with operating() as operator:
        rig = operator.rig

        async def fail_all():
            for _, future in list(rig.effects.values()):
                future.set_exception(NodeError("DOWN", "down"))
            await asyncio.sleep(1)

        await operator.start(definition({"call": node("http", url="http://x", retries=0)}), 10)
        await fail_all()
        await operator.begin(Action.RETRY, concurrency=3)
        assert (await operator.standing()).done == len(rig.effects) == 3
        operator.driving.cancel()
        operator.driving = operator.driver("second")
        assert (await operator.standing(20)).done == 3
        await rig.call(operator.runs[9], RetryRun(operator.runs[9]))
        await settle()
        for _ in range(4):
            await fail_all()
        standing = await operator.standing()
        assert (standing.done, standing.skipped) == (9, 1)
        assert sorted(operator.having(RunResumed)) == sorted(operator.runs)


@scenario
async def test_a_fault_at_one_run_is_a_refusal_that_leaves_it_as_it_was(monkeypatch):
    async with operating() as operator:
        await operator.start(SLEEPS, 3)
        await operator.rig.deploy(SLEEPS | {"description": "new"})
        migrate = targets.migrate
        monkeypatch.setattr(
            targets, "migrate", lambda live, *more: migrate(live, *more) / (live.id != operator.runs[1])
        )
        await operator.begin(Action.MIGRATE, version=LATEST)
        standing = await operator.standing()
        assert (standing.done, [(each.count, each.run) for each in standing.refusals]) == (2, [(1, operator.runs[1])])
        runs = operator.rig.stored("run")
        assert [runs[f"run/{run}"].version for run in operator.runs] == [2, 1, 2]
        assert not operator.having(RunEnded)


@scenario
async def test_too_many_runs_or_operations_change_nothing(monkeypatch):
    monkeypatch.setattr(handlers, "MAX_TARGETS", 2)
    monkeypatch.setattr(handlers, "MAX_OPEN", 1)
    async with operating() as operator:
        await operator.start(SLEEPS, 3)
        operator.driving.cancel()
        await operator.begin(Action.CANCEL)
        assert (await operator.begin(Action.CANCEL, "other")).reason is Reason.CONFLICT
        assert (await operator.begin(Action.RETRY)).reason is Reason.CONFLICT
        operator.driving = operator.driver("second")
        standing = await operator.standing()
        assert (standing.status, "narrow the filter" in standing.error) == ("failed", True)
        assert not operator.having(RunEnded)


@scenario
async def test_a_run_held_for_a_missing_module_goes_on_once_it_has_moved(_):
    modules = dict(installed_modules())
    async with running_engine(modules=modules) as rig:
        await rig.deploy(definition({"nap": node("delay", "next", duration="1s"), "next": node("logger", message="x")}))
        run = await rig.start("test", {})
        del modules["logger"]
        rig.cluster.environment.compiled.cache_clear()
        await asyncio.sleep(5)
        assert rig.stored("run")[f"run/{run}"].runnable
        await rig.deploy(definition({"nap": node("delay", "next", duration="1s"), "next": node("transform", output=7)}))
        await rig.call(run, MigrateRun(run))
        assert [event.output for event in rig.events if isinstance(event, RunEnded)] == [b"7"]

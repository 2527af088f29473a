"""Whatever a run writes, keeps or lacks, the others go on."""

import asyncio
from dataclasses import replace

import pytest

from cauce.engine.state.values import BLOB_SLACK_BYTES
from cauce.offline.cluster import ALONE
from cauce.records.commands import AwaitRun, CancelRun, GetEntry, GetVariables, PublishMessage, Until
from cauce.records.names import qualified
from cauce.records.replies import EntryStored, Reason
from cauce.records.routing import compound_key
from cauce.records.run_events import RunEnded, Traced
from cauce.records.values import EntryKind, RunStatus
from cauce.workflow.limits import MIB, Limits
from cauce.workflow.values import dumps, loads
from tests.support.definitions import chain, definition, node
from tests.support.engine import CRAMPED, on_virtual_time, running_engine, settle
from tests.support.modules import MODULES

SMALL_COMMANDS = replace(ALONE, transaction_bytes=MIB)


def endings(rig):
    return {event.run: event for event in rig.events if isinstance(event, RunEnded)}


async def answer_effects(rig, output):
    await settle()
    for _, future in list(rig.effects.values()):
        future.set_result(dumps(output))
    await settle()


def test_a_step_that_cannot_be_written_fails_its_run_and_the_log_names_it(caplog):
    async def scenario():
        async with running_engine(config=SMALL_COMMANDS) as rig:
            nodes = {"nap": node("delay", "big", duration="1s"), "big": node("transform", output=["{{text}}"] * 5)}
            await rig.deploy(definition(nodes))
            bad, good = [await rig.start("test", {"text": "x" * size}) for size in (300_000, 3)]
            await asyncio.sleep(2)
            assert endings(rig)[bad].failure.type == "LIMIT_EXCEEDED"
            assert endings(rig)[good].status is RunStatus.SUCCESS
            assert bad in caplog.text

    on_virtual_time(scenario())


def test_response_headers_count_as_a_payload():
    async def scenario():
        async with running_engine(limits=Limits(max_payload_bytes=10_000)) as rig:
            await rig.deploy(definition({"a": node("respond", headers=dict.fromkeys("abcde", "{{text}}"), body=1)}))
            run = await rig.start("test", {"text": "x" * 4_000})
            return endings(rig)[run].failure.type

    assert on_virtual_time(scenario()) == "LIMIT_EXCEEDED"


def test_a_large_definition_reaches_many_partitions_in_order():
    async def scenario():
        async with running_engine(16, replace(ALONE, transaction_bytes=4 * MIB)) as rig:
            large = definition({"a": node("transform", output="x" * MIB)})
            replies = await asyncio.gather(rig.deploy(large), rig.deploy(definition({"a": node("end")})))
            assert replies == [EntryStored(1, True, True), EntryStored(2, True, True)]
            query = GetEntry(EntryKind.WORKFLOW, "test")
            return {(await rig.cluster.call(partition, query)).entries[0].version for partition in range(1, 17)}

    assert on_virtual_time(scenario()) == {2}


@pytest.mark.parametrize("config", [ALONE, CRAMPED])
def test_a_live_run_frees_what_it_can_no_longer_read_and_keeps_the_rest(config):
    nodes = {
        "first": node("http", "poll", url="http://api.test/"),
        "poll": node("http", "more", url="http://api.test/"),
        "more": node("decision", condition="{{more}}", truePath="poll", falsePath="out"),
        "out": node("transform", output="{{[steps.first.n, steps.poll.n]}}"),
    }

    async def scenario():
        async with running_engine(config=config) as rig:
            await rig.deploy(definition(nodes))
            run = await rig.start("test", {})
            for n in range(40):
                await answer_effects(rig, {"n": n, "more": n < 39, "pad": "x" * 100_000})
                assert sum(map(len, rig.stored("blob").values())) < 2 * BLOB_SLACK_BYTES
            assert not rig.stored("blob") | rig.stored("kept") | rig.stored("timer")
            return endings(rig)[run].output

    assert on_virtual_time(scenario()) == b"[0,39]"


def test_lower_limits_refuse_a_deploy_and_strand_no_run():
    nodes = {"nap": node("delay", "out", duration="1s"), "out": node("end")}

    async def scenario():
        async with running_engine() as rig:
            await rig.deploy(definition(nodes))
            run = await rig.start("test", {})
            rig.cluster.environment = replace(rig.cluster.environment, limits=Limits(max_nodes=1))
            await rig.cluster.restart()
            assert (await rig.deploy(definition(nodes, description="again"))).reason is Reason.INVALID
            return (await rig.call(run, AwaitRun(run, Until.FINISHED), 5)).status

    assert on_virtual_time(scenario()) is RunStatus.SUCCESS


@pytest.mark.parametrize("lost_after_s", [0, 2], ids=["before its node", "during its effect"])
def test_a_run_is_held_while_its_engine_lacks_a_module(lost_after_s, caplog):
    async def restart_with(rig, modules):
        rig.cluster.environment = replace(rig.cluster.environment, modules=modules)
        await rig.cluster.restart()
        await asyncio.sleep(60)

    async def scenario():
        async with running_engine(modules=MODULES) as rig:
            await rig.deploy(definition({"nap": node("delay", "all", duration="1s"), "all": node("pages")}))
            run, cancelled = [await rig.start("test", {}) for _ in range(2)]
            await asyncio.sleep(lost_after_s)
            await restart_with(rig, {type: module for type, module in MODULES.items() if type != "pages"})
            assert not endings(rig) and not rig.effects
            assert f"run {run} is held" in caplog.text
            assert lost_after_s or any(isinstance(event, Traced) and "pages" in event.message for event in rig.events)
            await rig.call(cancelled, CancelRun(cancelled))
            await restart_with(rig, MODULES)
            await answer_effects(rig, {"items": [1], "more": False})
            return endings(rig)[run].output, endings(rig)[cancelled].status

    assert on_virtual_time(scenario()) == (b"[1]", RunStatus.CANCELLED)


def test_a_run_that_has_lost_its_scope_leaves_nothing_behind():
    nodes = {
        "fork": node("start", ["call", "nap"]),
        "call": node("http", url="http://api.test/"),
        "nap": node("delay", duration="1m"),
    }

    async def scenario():
        async with running_engine() as rig:
            await rig.deploy(definition(nodes, parallel=True))
            run = await rig.start("test", {})
            await settle()
            rig.cluster.host.partitions[0].machine.state.values[f"scope/{run}/0"] = None
            assert (await rig.call(run, CancelRun(run))).reason is Reason.INTERNAL
            await answer_effects(rig, 1)
            await asyncio.sleep(61)
            assert endings(rig)[run].status is RunStatus.ERROR
            assert not any(map(rig.stored, ("run", "timer", "job", "queued-job")))

    on_virtual_time(scenario())


def test_names_mean_what_they_do_in_the_runs_own_namespace():
    parent = {
        "count": node("variable", "wait", action="increment", key="n"),
        "wait": node("wait", "call", message="go"),
        "call": node("subworkflow", workflow="child"),
    }

    async def scenario():
        async with running_engine(3) as rig:
            for namespace in ("default", "team"):
                child = definition({"a": node("transform", output=[namespace, "{{_run.workflow}}"])})
                await rig.deploy(child | {"name": "child"}, namespace)
                await rig.deploy(definition(parent), namespace)
            run = await rig.start(name := qualified("team", "test"), {})
            for message in ("go", qualified("team", "go")):
                assert not endings(rig)
                await rig.call(compound_key(message, ""), PublishMessage(message, "", b"1", 1_000))
                await settle()
            counters = [(await rig.call(each, GetVariables(each))).values for each in ("test", name)]
            return loads(endings(rig)[run].output), counters

    assert on_virtual_time(scenario()) == (["team", "child"], [{}, {"n": b"1"}])


def test_a_node_pays_once_for_each_large_value_that_it_reads():
    def ending(copies, output):
        async def scenario():
            async with running_engine(limits=Limits(max_template_steps=10_000)) as rig:
                texts = [node("transform", output=f"{{{{'{n}'.repeat(900000)}}}}") for n in range(copies)]
                await rig.deploy(chain(*texts, node("transform", output=output), name="test"))
                run = await rig.start("test", {})
                await asyncio.sleep(1)
                return endings(rig)[run]

        return on_virtual_time(scenario())

    assert ending(2, "{{range(300).sum(n => steps.n1.length + steps.n2.length)}}").output == b"540000000"
    assert "CAUCE_MAX_TEMPLATE_STEPS" in ending(7, "{{Object.keys(steps).length}}").failure.message


def test_a_child_whose_input_is_too_slow_to_check_fails_its_parent():
    async def scenario():
        async with running_engine(limits=Limits(max_check_seconds=0.1)) as rig:
            await rig.deploy(chain(name="child", inputSchema={"uniqueItems": True}))
            await rig.deploy(chain(node("subworkflow", workflow="child"), name="test"))
            bad, good = [await rig.start("test", [10**30 + n for n in range(count)]) for count in (50_000, 2)]
            await asyncio.sleep(1)
            assert "CAUCE_MAX_CHECK_SECONDS" in endings(rig)[bad].failure.message
            assert endings(rig)[good].status is RunStatus.SUCCESS

    on_virtual_time(scenario())

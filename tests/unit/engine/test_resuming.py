"""What a retry or a restart finds."""

import asyncio
import logging

import pytest

from cauce.engine.environment import Environment
from cauce.offline.cluster import LocalCluster
from cauce.plugin import Module, NodeConfig, NodeError
from cauce.records.commands import AwaitRun, PutEntry, RetryRun, StartRun, Until
from cauce.records.values import EntryKind, RunStatus
from cauce.stream.virtual_time import VirtualTimeLoop
from cauce.workflow.actions import StartChild, UseVariable
from cauce.workflow.registry import installed_modules
from cauce.workflow.values import dumps, loads
from tests.support.definitions import definition, node


def run(scenario):
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(asyncio.wait_for(scenario, 600))


async def finish(cluster, modules):
    await cluster.call(1, PutEntry(EntryKind.WORKFLOW, "test", dumps(definition(modules))))
    return await cluster.call(1, StartRun("run", "test", 0, b"{}", Until.FINISHED), wait_s=60)


def test_a_retry_after_a_loops_timeout_repeats_no_finished_iteration():
    modules = {
        "each": node("iterator", "count", items=[1, 2, 3], timeout="15s"),
        "count": node("variable", "nap", action="increment", key="n"),
        "nap": node("delay", "join", duration="10s"),
        "join": node("merge"),
    }

    async def scenario():
        async with LocalCluster(None) as cluster:
            failed = await finish(cluster, modules)
            await cluster.call(1, RetryRun("run"))
            return failed, await cluster.call(1, AwaitRun("run", Until.FINISHED), wait_s=60)

    failed, finished = run(scenario())
    assert (failed.failure.type, failed.failure.node) == ("TIMEOUT", "each")
    assert [result["value"] for result in loads(finished.output)["mergedResult"]] == [1, 2, 3]


def test_a_plug_in_that_passes_other_things_for_text_leaves_a_log_that_can_be_replayed():
    def careless(data, config, context):
        context.trace(logging.INFO, ["a", "list"])
        raise NodeError("CARELESS", b"bytes")

    modules = {**installed_modules(), "careless": Module(type="careless", config=NodeConfig, run=careless)}

    async def scenario():
        async with LocalCluster(None, environment=Environment(modules=modules)) as cluster:
            await finish(cluster, {"only": node("careless")})
            await cluster.restart()
            return await cluster.call(1, AwaitRun("run", Until.FINISHED))

    recovered = run(scenario())
    assert (recovered.status, recovered.failure.type) == (RunStatus.ERROR, "CARELESS")


@pytest.mark.parametrize("action", [UseVariable("set", 7), StartChild("w", {}, wait="yes")])
def test_a_record_with_a_wrong_type_fails_its_run_and_never_reaches_the_log(action):
    wrong = Module(type="wrong", config=NodeConfig, run=lambda *_: {"_action": action})
    environment = Environment(modules={"wrong": wrong})

    async def scenario():
        async with LocalCluster(None, environment=environment, start_ms=0) as cluster:
            refused = await finish(cluster, {"only": node("wrong")})
            await cluster.restart()
            return refused

    assert "ValidationError" in run(scenario()).message

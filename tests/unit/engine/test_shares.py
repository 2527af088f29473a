"""A workflow that takes all it can get leaves room for a quiet one."""

import asyncio
from collections import Counter
from dataclasses import replace

import pytest

from cauce.engine.state.jobs import _credential_of
from cauce.engine_client.api import Overloaded
from cauce.offline.cluster import ALONE
from cauce.records.commands import CancelRun
from cauce.records.run_events import RunEnded, RunStarted
from cauce.workflow.limits import MIB
from cauce.workflow.values import loads
from tests.support.definitions import chain, node
from tests.support.engine import on_virtual_time, running_engine, settle

SHORT_QUEUES = replace(ALONE, agenda_keys=20, outbox_commands=8)


def call(path, **config):
    return node("http", url=f"https://example.com/{path}", **config)


def loop_of(calls, entry, name="loud"):
    return chain(node("iterator", items=f"{{{{range({calls})}}}}", concurrency=calls), entry, node("merge"), name=name)


def in_flight(rig):
    return Counter(loads(job.request)["url"].rpartition("/")[2] for job, _ in rig.effects.values())


def ended(rig):
    return {event.run for event in rig.events if isinstance(event, RunEnded)}


@pytest.mark.parametrize("crash", [False, True])
def test_hanging_calls_hold_up_and_refuse_only_their_own_workflow(crash):
    async def scenario():
        async with running_engine(config=SHORT_QUEUES) as rig:
            await rig.deploy(loop_of(1_000, call("dead")))
            await rig.deploy(chain(call("quiet"), name="quiet"))
            loud = await rig.start("loud", {})
            await settle()
            if crash:
                await rig.cluster.restart()
            await rig.start("quiet", {})
            await settle()
            assert in_flight(rig) == {"dead": 900, "quiet": 1}
            with pytest.raises(Overloaded):
                await rig.start("loud", {})
            await rig.call(loud, CancelRun(loud))
            await settle()
            assert in_flight(rig) == {"quiet": 1}
            await rig.start("loud", {})

    on_virtual_time(scenario())


def test_a_dead_service_does_not_hold_up_the_same_workflows_calls_to_another():
    async def scenario():
        async with running_engine() as rig:
            await rig.deploy(loop_of(1_000, call("dead", credential="one"), "test"))
            await rig.start("test", {})
            await settle()
            await rig.deploy(chain(call("alive", credential="other"), name="test"))
            await rig.start("test", {})
            await settle()
            return in_flight(rig)

    assert on_virtual_time(scenario()) == {"dead": 900, "alive": 1}


@pytest.mark.parametrize("request_json", [b"null", b"[1]", b"{}", b'{"credential":7}', b'{"credential":"a\\u001eb"}'])
def test_a_request_that_names_no_credential_goes_in_the_workflows_own_lane(request_json):
    assert _credential_of(request_json) == ""


def test_large_requests_wait_for_memory_and_arrive_whole():
    async def scenario():
        async with running_engine(config=replace(ALONE, cache_bytes=0)) as rig:
            await rig.deploy(loop_of(40, call("big", method="POST", body={"text": "{{steps.n0.text}}"})))
            run, most = await rig.start("loud", {"text": "x" * MIB}), 0
            while run not in ended(rig):
                await settle()
                most = max(most, len(rig.effects))
                for _, answer in rig.effects.values():
                    answer.set_result(b"1")
            return most, [len(loads(job.request)["body"]["text"]) for job in rig.performed]

    assert on_virtual_time(scenario()) == (15, [MIB] * 40)


def test_a_runaway_leaves_the_outbox_short_for_others_and_ends_once_it_is_mended():
    async def scenario():
        async with running_engine(partitions=2, config=SHORT_QUEUES) as rig:
            again = node("subworkflow", workflow="twice", wait=False)
            await rig.deploy(chain(again, again, name="twice"))
            await rig.deploy(chain(node("variable", action="increment", key="n"), name="quiet"))
            await rig.start("twice", {})
            longest_outbox = 0
            while sum(isinstance(event, RunStarted) for event in rig.events) < 500:
                quiet = await rig.start("quiet", {})
                while quiet not in ended(rig):
                    await asyncio.sleep(0)
                    longest_outbox = max(
                        longest_outbox, *(p.machine.outbox.backlog for p in rig.cluster.host.partitions)
                    )
            with pytest.raises(Overloaded):
                await rig.start("twice", {})
            await rig.deploy(chain(name="twice"))
            await asyncio.sleep(1)
            assert {event.run for event in rig.events if isinstance(event, RunStarted)} == ended(rig)
            return longest_outbox

    assert on_virtual_time(scenario()) < 40

"""Effects within an engine's slots and memory, on virtual time."""

import asyncio
import threading
from collections import Counter
from random import Random

import pytest

from cauce.effects.capacity import Capacity
from cauce.effects.threads import off_loop
from cauce.fairness.pool import Pool
from cauce.workflow.config import NodeConfig
from cauce.workflow.limits import MIB
from cauce.workflow.module import Module
from tests.support.effects import open_nodes
from tests.support.engine import on_virtual_time


def plugin(perform):
    return Module(type="plugin", config=NodeConfig, run=lambda *_: None, perform=perform)


@pytest.mark.parametrize("seed", range(10))
def test_effects_stay_within_the_memory_and_never_wait_for_each_other_for_ever(seed):
    random, capacity, connections = Random(seed), Capacity(20, 8 * MIB), Pool(2)
    reading, most_mib = Counter(), 0

    async def read(id, context):
        nonlocal most_mib
        for _ in range(random.randrange(6)):
            await context.reserve(MIB)
            reading[id] += 1
            most_mib = max(most_mib, reading.total())
            await asyncio.sleep(0.01)
        del reading[id]

    async def perform(id, context):
        await read(id, context)
        async with context.turn_at(connections):
            await read(id, context)
        return id

    async def scenario():
        async with open_nodes(capacity=capacity) as nodes, asyncio.timeout(600):
            # Each needs 0.1 s at most, so a timeout would mean that waiting had counted.
            calls = (nodes.perform(plugin(perform), id, 200, workflow=random.choice("ab")) for id in range(60))
            return await asyncio.gather(*calls)

    assert on_virtual_time(scenario()) == list(range(60))
    assert most_mib <= 8 + 2 * 5, "each workflow may have one answer beyond the budget"
    assert (capacity.slots.free, capacity.memory.free, capacity.answer_overdrafts.free) == (20, 8 * MIB, 4)


async def test_a_request_larger_than_all_the_memory_goes_alone():
    capacity, share = Capacity(10, MIB), ("default", "a", "")
    first = await capacity.admit(share, 2 * MIB)
    second = asyncio.create_task(capacity.admit(share, 2 * MIB))
    await capacity.admit(("default", "b", ""), 2 * MIB)
    assert not second.done()
    first.release()
    await second


async def test_an_effect_that_waits_for_a_connection_holds_no_slot():
    capacity, connections, share = Capacity(2), Pool(1), ("default", "a", "")
    connections.overdraw(share, 1)
    waiting = asyncio.create_task((await capacity.admit(share, 0)).wait_for(connections))
    await asyncio.sleep(0)
    assert (waiting.done(), capacity.slots.free) == (False, 2)
    connections.give_back(share)
    await waiting


async def test_workflows_take_turns_at_the_conversion_thread():
    order, all_waiting, arrived = [], threading.Event(), []

    def convert(name):
        all_waiting.wait()
        order.append(name)

    async def perform(name, _):
        arrived.append(name)
        if len(arrived) == 6:
            asyncio.get_running_loop().call_soon(all_waiting.set)
        await off_loop(convert, name)

    async with open_nodes() as nodes:
        await asyncio.gather(*(nodes.perform(plugin(perform), name, workflow=name) for name in "aaaaab"))
    assert "".join(order) == "abaaaa"


async def test_a_share_that_stands_aside_is_admitted_again_when_another_leaves():
    capacity, busy, other = Capacity(slots=4), ("", "busy", ""), ("", "other", "")
    with capacity.standing_aside(busy), capacity.standing_aside(busy):
        with capacity.standing_aside(other):
            admission = asyncio.create_task(capacity.admit(busy, 0))
            await asyncio.sleep(0)
            assert not admission.done()
        await asyncio.sleep(0)
        assert admission.done()

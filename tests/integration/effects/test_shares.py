"""Real effects within what an engine's workflows share."""

import asyncio
import gzip
import tracemalloc

from cauce.effects.capacity import Capacity
from cauce.workflow.limits import MIB
from tests.support.effects import open_nodes
from tests.support.mock_api import reply


async def test_code_that_never_ends_leaves_a_worker_for_another_workflow(nodes):
    spinning = [asyncio.create_task(nodes.output("code", code="for (;;);", workflow="loud")) for _ in range(8)]
    try:
        assert await nodes.output("code", code="return 1", workflow="quiet") == 1
        assert not any(task.done() for task in spinning)
    finally:
        for task in spinning:
            task.cancel()
        await asyncio.gather(*spinning, return_exceptions=True)


async def test_small_answers_that_unpack_to_much_wait_for_memory_while_packed(api):
    packed = gzip.compress(b" " * (4 * MIB) + b"1")
    url = api.route("/", reply(packed, headers={"Content-Encoding": "gzip", "Content-Type": "application/json"}))
    async with open_nodes(capacity=Capacity(100, 4 * MIB)) as nodes:
        await nodes.output("http", url=url)
        tracemalloc.start()
        try:
            assert await asyncio.gather(*(nodes.output("http", url=url) for _ in range(30))) == [1] * 30
            assert tracemalloc.get_traced_memory()[1] < 30 * MIB
        finally:
            tracemalloc.stop()

"""Many calls that wait for a credential, in a line that is no longer in memory."""

import asyncio
from dataclasses import replace

from cauce.offline.cluster import ALONE
from cauce.records.commands import CancelRun
from tests.support.definitions import chain, node
from tests.support.engine import on_virtual_time, running_engine, settle

CALLS = 450


def test_it_keeps_its_order_and_is_loaded_by_the_page():
    async def scenario():
        async with running_engine(config=replace(ALONE, cache_bytes=0, checkpoint_keys=100)) as rig:
            await rig.credential("key", type="bearer", token="t", concurrency=1)
            await rig.deploy(chain(node("http", url="x", credential="key"), name="caller"))
            runs = [await rig.start("caller", {}) for _ in range(CALLS)]
            for run in (cancelled := runs[90:220]):
                await rig.call(run, CancelRun(run))
            await settle()
            await rig.cluster.restart()
            await settle()

            journal, loads_of_line = rig.cluster.journal, []
            get_state = journal.get_state

            async def counted(partition, keys):
                loads_of_line.extend(key for key in keys if key.startswith(b"gate-line/"))
                return await get_state(partition, keys)

            journal.get_state = counted
            await rig.credential("key", type="bearer", token="t", concurrency=CALLS)
            await asyncio.sleep(1)
            sent = list(dict.fromkeys(job.step.run for job in rig.performed))
            in_line = [run for run in runs if run not in cancelled]
            assert sorted(sent) == sorted(in_line)
            # Among calls that hold a permit at once, one whose request must be loaded is overtaken.
            assert max(abs(place - in_line.index(run)) for place, run in enumerate(sent)) < 50
            assert 0 < len(loads_of_line) < 30

    on_virtual_time(scenario())

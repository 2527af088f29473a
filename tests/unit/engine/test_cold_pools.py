import asyncio
from dataclasses import replace

import pytest

from cauce.stream.state import State
from tests.support.definitions import chain
from tests.support.engine import ALONE, on_virtual_time, running_engine, settle


@pytest.mark.parametrize("limit", [{"throttle": {"limit": 1, "per": "1h"}}, {"concurrency": {"limit": 1}}])
def test_new_keys_share_their_loads_after_a_restart(limit, monkeypatch):
    loads, load = [], State.load
    monkeypatch.setattr(State, "load", lambda *arguments: (loads.append(1), load(*arguments)))
    workflow = chain(**{key: terms | {"key": "{{k}}"} for key, terms in limit.items()})

    async def story():
        async with running_engine(2, replace(ALONE, checkpoint_keys=50)) as rig:
            await rig.deploy(workflow)
            await rig.cluster.restart()
            await rig.start(workflow["name"], {"k": "first"})
            for partition in rig.cluster.host.partitions:
                partition.machine.state.complete = False
            loads.clear()
            await asyncio.gather(*(rig.start(workflow["name"], {"k": k}) for k in range(200)))
            await settle()
            assert not rig.stored("run")

    on_virtual_time(story())
    assert 0 < len(loads) < 100

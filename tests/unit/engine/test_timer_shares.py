import asyncio
from functools import partial
from types import SimpleNamespace

from cauce.engine.state.tables import _timer_id
from cauce.engine.workers.timers import TimerWorker
from cauce.fairness.brakes import Brakes
from cauce.stream.agenda import Agenda
from cauce.stream.config import StreamConfig
from cauce.stream.state import State
from tests.support.stream import in_virtual_time


class SlowPartition:
    """Takes one turn of timers a second. Here a timer is the name of its workflow."""

    def __init__(self):
        self.fired = []
        self.submit = self.fired.append

    async def room(self):
        await asyncio.sleep(1)

    async def read(self, look):
        return look()


@in_virtual_time
async def test_the_workflow_whose_timers_are_behind_is_slowed_then_refused_then_let_go(cluster):
    await cluster.journal.create_cluster(1, ())
    timers = Agenda(state := State(), "timer", str, 10_000, lambda: None)
    for number in range(4_000):
        timers.create(_timer_id(number, ""), "loud" if number % 100 else "quiet")
    state.commit()
    await timers.refill(partial(cluster.journal.scan_state, 1))
    context = SimpleNamespace(clock=cluster.clock, config=StreamConfig(), slowed=Brakes())
    worker, partition = TimerWorker(timers, context, lambda name: name), SlowPartition()
    running, seen = asyncio.create_task(worker.run(partition)), []
    for seconds in (2.5, 3, 8, 5):
        await asyncio.sleep(seconds)
        seen.append((list(context.slowed), worker.culprits()))
    running.cancel()
    assert (seen, len(partition.fired)) == ([([], []), (["loud"], []), (["loud"], ["loud"]), ([], [])], 4_000)

"""Lanes against a plain set, through checkpoints and crashes."""

from functools import partial
from random import Random

import pytest

from cauce.journal_client.api import StatePage
from cauce.logstream.codec import encode
from cauce.stream.lanes import Lanes, in_lane
from cauce.stream.state import State

NAMES = ("a", "a b", "a\x1fb", "ab", "ñ")


class Stored:
    """The part of a journal that lanes read."""

    def __init__(self):
        self.values = {}

    async def scan_state(self, partition, prefix, after, limit):
        keys = sorted(key for key in self.values if key.startswith(prefix) and key > after)
        return StatePage([(key, self.values[key]) for key in keys[:limit]], len(keys) > limit)


class Queue:
    def __init__(self, stored, size):
        self.stored, self.state = stored, State()
        self.lanes = Lanes(self.state, "job", int, int, size, lambda: None)
        self.withdrawn = []
        self.lanes.on_withdrawn = self.withdrawn.append

    def checkpoint(self):
        changed = self.stored.values | self.state.capture_checkpoint(encode)
        self.stored.values = {key: value for key, value in changed.items() if value is not None}
        self.state.confirm_checkpoint()

    async def firsts(self):
        while self.lanes.needs_refill:
            await self.lanes.refill(partial(self.stored.scan_state, 1))
        return {lane.first[0]: lane for lane in self.lanes._lanes.values() if lane.first}


@pytest.mark.parametrize("seed", range(40))
async def test_each_lane_offers_its_oldest_id_that_is_not_taken(seed):
    random = Random(seed)
    size = random.choice([1, 2, 5])
    queue, waiting, taken = Queue(Stored(), size), set(), set()
    for number in range(300):
        firsts = await queue.firsts()
        by_lane = ([id for id in waiting if id.startswith(in_lane(name, ""))] for name in NAMES)
        assert set(firsts) == {min(ids) for ids in by_lane if ids}
        assert all(len(lane.window) <= max(2 * size, 2) for lane in firsts.values())
        match random.choices(["add", "take", "delete", "checkpoint", "crash"], [10, 5, 5, 2, 0.5])[0]:
            case "add":
                waiting.add(id := in_lane(random.choice(NAMES), f"{random.randrange(10)}{number:03d}"))
                queue.lanes.create(id, number)
            case "take" if firsts:
                id = random.choice(sorted(firsts))
                assert queue.lanes.take(firsts[id]) == id
                waiting.remove(id)
                taken.add(id)
            case "delete" if waiting or taken:
                queue.lanes.delete(id := random.choice(sorted(waiting | taken)))
                queue.state.commit()
                assert (id in queue.withdrawn) == (id in taken)
                waiting, taken = waiting - {id}, taken - {id}
            case "checkpoint":
                queue.checkpoint()
            case "crash":
                queue.checkpoint()
                queue, waiting, taken = Queue(queue.stored, size), waiting | taken, set()
        queue.state.commit()

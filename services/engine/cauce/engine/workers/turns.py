"""Lets runs that have yielded go on, each workflow's as far as its share of the partition allows."""

import asyncio

from cauce.engine.state.turns import command_of_turn
from cauce.records.shares import share_of
from cauce.stream.lanes import Lane, Lanes
from cauce.stream.processor import PartitionHandle

_TURNS_AT_A_TIME = 32


class TurnWorker:
    def __init__(self, turns: Lanes[bool]) -> None:
        self._turns = turns
        self._served: set[Lane] = set()

    async def run(self, partition: PartitionHandle) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                for lane in await self._turns.stirred():
                    if lane not in self._served:
                        self._served.add(lane)
                        tasks.create_task(self._serve(partition, lane))

    async def drain(self) -> None:
        """A turn is in the state until its command is committed."""

    async def _serve(self, partition: PartitionHandle, lane: Lane) -> None:
        share = share_of(lane.name)
        while lane.first is not None:
            await partition.room(share)
            for _ in range(_TURNS_AT_A_TIME):
                if lane.first is not None:
                    partition.submit(command_of_turn(self._turns.take(lane)), share)
        self._served.remove(lane)

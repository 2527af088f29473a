"""Lets runs that have yielded go on, each workflow's as far as its share of the partition allows."""

import asyncio
from functools import partial

from cauce.engine.state.turns import command_of_turn
from cauce.engine.workers.vault import Vault
from cauce.records.shares import share_of
from cauce.records.values import EntryKind
from cauce.stream.lanes import Lane
from cauce.stream.processor import PartitionHandle

_TURNS_AT_A_TIME = 32


class TurnWorker:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._turns = vault.tables.turns
        self.held: dict[str, Lane] = {}
        """Of the workflows that are paused."""
        vault.watchers.append(self._look_again)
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
        share = share_of(lane.name.removesuffix("?"))
        is_paused = partial(self._vault.tables.is_paused, EntryKind.WORKFLOW, lane.name)
        while lane.first is not None:
            await partition.room(share)
            if await self._vault.read_afresh(partition, is_paused):
                self.held[lane.name] = lane
                break
            for _ in range(_TURNS_AT_A_TIME):
                if lane.first is not None:
                    partition.submit(command_of_turn(self._turns.take(lane)), share)
        self._served.remove(lane)

    def _look_again(self, changed: str) -> None:
        if (lane := self.held.pop(changed.partition(" ")[0], None)) is not None:
            self._turns.stir(lane)

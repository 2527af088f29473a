"""A partition's state as replay alone gives it, to hold against the owner's memory and its checkpoints."""

from cauce.engine.processor import EngineProcessor
from cauce.records.codec import CODEC
from cauce.stream.config import StreamConfig
from cauce.stream.machine import StateMachine
from cauce.stream.store import StateStore
from tests.simulation.loop import at_once


class Replica:
    def __init__(self, journal, partition, partitions):
        self._journal = journal
        self._partition = partition
        self._partitions = partitions
        self._from_nothing = self._new_machine()
        self._from_nothing.state.complete = True
        self._stored = {}
        self._encoded = {}
        self.values = self._from_nothing.state.values

    def follow(self, entries, checkpointed):
        self._from_nothing.replay(entries)
        if checkpointed:
            self._read_checkpoint()
            self._check("the checkpoint", self._stored)

    def check_live(self, in_memory, complete):
        self._check("the live state", in_memory if complete else self._stored | in_memory)

    def check_recovery(self):
        """From the checkpoint and the log's tail, loading only the keys that replay asks for."""
        machine = self._new_machine()
        store = StateStore(self._journal, self._partition, machine.state)
        tail = at_once(self._tail())
        at_once(store.retry_until_loaded(lambda: machine.replay(tail)))
        self._check("replay from the checkpoint", self._stored | machine.state.values)

    def _read_checkpoint(self):
        before, self._encoded = self._encoded, dict(dict.items(self._journal._memory.log(self._partition).state))
        for key in before.keys() - self._encoded.keys():
            self._stored.pop(key.decode(), None)
        for key, data in self._encoded.items() - before.items():
            if not key.startswith(b"_"):
                self._stored[name] = self._from_nothing.state.decode(name := key.decode(), data)

    async def _tail(self):
        head = await self._journal.head(self._partition)
        pages = self._journal.read(self._partition, from_index=head.checkpoint_index + 1)
        return {entry.index: CODEC.transactions(entry) async for page in pages for entry in page.entries}

    def _new_machine(self):
        """It has no environment, executor, sender or clock, since replay may use none."""
        processors = [EngineProcessor(None, None)]
        return StateMachine(
            self._partition, self._partitions, CODEC, processors, None, StreamConfig(), None, lambda: None
        )

    def _check(self, what, values):
        found = {key: value for key, value in values.items() if value is not None}
        if found != self.values:
            key = min(key for key in found | self.values if found.get(key) != self.values.get(key))
            raise AssertionError(
                f"{what} of partition {self._partition} differs from replay from nothing at {key}: "
                f"{found.get(key)} against {self.values.get(key)}"
            )

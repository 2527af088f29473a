"""A partition's format level: part of its state, raised by an event, and passed on to the other partitions."""

from collections.abc import Sequence

import msgspec

from cauce.journal_client.api import Cluster, Journal
from cauce.logstream.records import LEVEL_RECORDS, NEWEST_LEVEL, Command, Event, LevelRaised, RaiseLevel, Record
from cauce.stream.processor import RecordProcessorContext
from cauce.stream.result import ProcessingResult, ProcessingResultBuilder
from cauce.stream.state import Table

HUB = 1
"""It tells every partition, so that they need not all tell each other."""
_TABLE = "level"


async def checkpointed_level(journal: Journal, cluster: Cluster) -> int | None:
    """The cluster's level, a moment behind and without any engine. None until its first checkpoint."""
    if not cluster.heads or not cluster.heads[HUB - 1].checkpoint_index:
        return None
    key = f"{_TABLE}/".encode()
    stored = await journal.get_state(HUB, [key])
    return msgspec.msgpack.decode(stored[key], type=int) if key in stored else 1


class ClusterLevel:
    """For those outside a partition."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._known = 1

    async def has_reached(self, level: int) -> bool:
        """A level never falls, so a yes is remembered."""
        if self._known < level:
            found = await checkpointed_level(self._journal, await self._journal.describe_cluster())
            if found is None:
                return True  # It is new. Should it have been held at a lower level, its engine refuses.
            self._known = max(self._known, found)
        return self._known >= level


class Levels:
    """The platform's processor of levels. Level 1 is stored as nothing, since its readers know no such table."""

    def init(self, context: RecordProcessorContext) -> None:
        self._context = context
        self._stored: Table[int] = context.table(_TABLE, int)
        self.current = 0
        """0 until it has been loaded."""

    def load(self) -> None:
        self.current = _known(self._stored.get("") or 1)

    def accepts(self, record_type: type[Record]) -> bool:
        return record_type in LEVEL_RECORDS

    def replay(self, event: Event) -> None:
        assert isinstance(event, LevelRaised)
        self.current = _known(event.level)
        self._stored.put("", event.level)

    def process(self, command: Command, result: ProcessingResultBuilder) -> ProcessingResult:
        assert isinstance(command, RaiseLevel)
        self.reach(command.level, result)
        return result.build()

    def reach(self, level: int, result: ProcessingResultBuilder) -> None:
        if level > self.current:
            result.append_record(LevelRaised(level))
            everyone = range(1, self._context.partitions + 1)
            for partition in everyone if self._context.partition == HUB else (HUB,):
                if partition != self._context.partition:
                    result.send(partition, RaiseLevel(level))

    def on_error(self, command: Command, errors: Sequence[Exception], result: ProcessingResultBuilder) -> None:
        """The level stays as it is."""


def _known(level: int) -> int:
    if level > NEWEST_LEVEL:
        raise ValueError(f"the cluster is at format level {level}, and this release knows only up to {NEWEST_LEVEL}")
    return level

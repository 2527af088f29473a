"""One owner's view of one partition's log."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing

from msgspec import Raw

from cauce.journal_client.api import Head, Journal
from cauce.journal_client.checksum import make_entry
from cauce.logstream.codec import Codec, Transaction, encode, positions_taken

_POSITION_KEY = b"_position"
"""Kept with each checkpoint, since the entries that would tell the next position may be compacted away."""


class LogStream:
    """Read the `tail` to its end, then `append`, one call at a time."""

    def __init__(self, journal: Journal, head: Head, codec: Codec) -> None:
        self._journal = journal
        self._codec = codec
        self.partition = head.partition
        self.epoch = head.epoch
        self.last_index = head.last_index
        self.checkpoint_index = head.checkpoint_index
        self.next_position = 1
        self.tail_bytes = 0
        """How much a recovery would have to replay."""
        self.written_bytes = 0
        """By this owner."""

    async def tail(self) -> AsyncIterator[dict[int, Sequence[Transaction]]]:
        """What was written after the checkpoint, by entry index, a page at a time."""
        if stored := await self._journal.get_state(self.partition, [_POSITION_KEY]):
            self.next_position = int(stored[_POSITION_KEY])
        if self.checkpoint_index == self.last_index:
            return
        async with aclosing(self._journal.read(self.partition, from_index=self.checkpoint_index + 1)) as pages:
            async for page in pages:
                entries: dict[int, Sequence[Transaction]] = {}
                for entry in page.entries:
                    decoded = self._codec.transactions(entry)
                    if entry.asqn is not None:
                        self.next_position = entry.asqn + sum(positions_taken(events) for _, _, events in decoded)
                    self.tail_bytes += len(entry.data)
                    entries[entry.index] = decoded
                yield entries

    async def append(
        self, transactions: Sequence[Raw], next_position: int, checkpoint: Mapping[bytes, bytes | None] | None
    ) -> None:
        """Commit the transactions as one entry. With none, a control entry carries the checkpoint."""
        data = encode(transactions)
        entry = make_entry(self.last_index + 1, self.next_position if transactions else None, data)
        if checkpoint is not None:
            checkpoint = {**checkpoint, _POSITION_KEY: b"%d" % next_position}
        self.tail_bytes = 0 if checkpoint is not None else self.tail_bytes + len(data)
        await self._journal.append(self.partition, self.epoch, [entry], checkpoint)
        self.written_bytes += len(data)
        self.last_index = entry.index
        self.next_position = next_position
        if checkpoint is not None:
            self.checkpoint_index = entry.index

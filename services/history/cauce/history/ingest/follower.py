"""Follows one partition of the journal into the tables."""

import asyncio
import logging
from contextlib import aclosing, suppress

import psycopg

from cauce.history.ingest.writer import Cursor, Writer
from cauce.history.storage.cancellation import cancelled
from cauce.journal_client.api import Entry, Journal
from cauce.journal_client.errors import Compacted, JournalError, JournalUnavailable
from cauce.logstream.codec import UnreadableEntry

log = logging.getLogger(__name__)

CONSUMER = "history"

_MAX_FLUSH_BYTES = 2 * 1024 * 1024
_CONFIRM_S = 1
_STAND_BY_GATHERS = 4
_RETRY_S = 0.25
_RETRY_STOPPED_S = 10


class Follower:
    def __init__(self, partition: int, journal: Journal, writer: Writer, gather_s: float) -> None:
        self.partition = partition
        self.stored_index = 0
        """The tables reflect at least the entries up to this one."""
        self._journal = journal
        self._writer = writer
        self._gather_s = gather_s
        self._moved = asyncio.Condition()
        self._wanted = asyncio.Event()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_following())
            tasks.create_task(self._keep_confirming())

    async def reach(self, index: int) -> None:
        """Wait until the tables reflect this entry."""
        async with self._moved:
            while self.stored_index < index:
                self._wanted.set()
                await self._moved.wait()

    async def _keep_following(self) -> None:
        while not cancelled():
            try:
                await self._follow()
            except (JournalUnavailable, psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
                log.warning("history of partition %d is delayed: %s", self.partition, error)
                await asyncio.sleep(_RETRY_S)
            except Exception as error:
                # An entry is never passed over. The other partitions go on, and so do queries.
                expected = isinstance(error, JournalError | UnreadableEntry | psycopg.Error)
                log.error("history of partition %d has stopped: %s", self.partition, error, exc_info=not expected)
                await asyncio.sleep(_RETRY_STOPPED_S)

    async def _follow(self) -> None:
        generation = (await self._resume()).generation
        while not cancelled():
            try:
                entries, at_tail = await self._read(generation)
            except Compacted:
                return  # Another replica got further, and the journal dropped what it had stored.
            self._wanted.clear()
            stored = await self._writer.store(self.partition, entries)
            await self._advance(stored.last_index)
            if stored.found_index >= entries[0].index:
                await self._stand_by(generation)
            elif at_tail:
                # Letting entries gather makes each run cheaper, since most of a flush's cost is fixed.
                await self._pause(self._gather_s)

    async def _stand_by(self, generation: int) -> None:
        """Another replica has been at this partition. While it keeps the cursor moving, the log need not be read."""
        while True:
            await self._pause(_STAND_BY_GATHERS * self._gather_s)
            before, cursor = self.stored_index, await self._writer.cursor(self.partition, generation)
            await self._advance(max(cursor.last_index, before))
            if self._wanted.is_set() or self.stored_index == before:
                return

    async def _pause(self, seconds: float) -> None:
        """A query that waits ends it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wanted.wait()

    async def _resume(self) -> Cursor:
        head = await self._journal.head(self.partition)
        cursor = await self._writer.cursor(self.partition, head.generation)
        if cursor.last_index + 1 < head.first_index:
            log.error(
                "history lacks entries %d to %d of partition %d, which the journal has dropped; going on without them",
                *(cursor.last_index + 1, head.first_index - 1, self.partition),
            )
            await self._writer.skip_to(self.partition, head.first_index - 1)
        await self._advance(max(cursor.last_index, head.first_index - 1))
        return cursor

    async def _read(self, generation: int) -> tuple[list[Entry], bool]:
        """Wait for entries, and take all that there are, up to a limit. Also tells if they reach the tail."""
        entries: list[Entry] = []
        size_bytes = 0
        pages = self._journal.read(self.partition, from_index=self.stored_index + 1, follow=True, generation=generation)
        async with aclosing(pages):
            async for page in pages:
                entries += page.entries
                size_bytes += sum(len(entry.data) for entry in page.entries)
                if (at_tail := entries[-1].index >= page.last_index) or size_bytes >= _MAX_FLUSH_BYTES:
                    return entries, at_tail
        raise JournalUnavailable("the journal ended the stream")

    async def _advance(self, index: int) -> None:
        async with self._moved:
            self.stored_index = index
            self._moved.notify_all()

    async def _keep_confirming(self) -> None:
        """Let the journal drop what is stored."""
        confirmed_index = 0
        while True:
            async with self._moved:
                while (index := self.stored_index) <= confirmed_index:
                    await self._moved.wait()
            try:
                await self._journal.commit_cursor(self.partition, CONSUMER, index)
                confirmed_index = index
            except JournalError as error:
                log.warning("cannot confirm history of partition %d: %s", self.partition, error)
            await asyncio.sleep(_CONFIRM_S)

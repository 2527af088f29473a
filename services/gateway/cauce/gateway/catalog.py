"""Definitions, credentials and tokens, of which every partition has a copy."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable
from functools import partial

from cauce.engine_client.api import Engines, NotTaken
from cauce.gateway.problems import Problem, expect, is_rejected, not_found
from cauce.logstream.records import NEWEST_LEVEL, Command, Reply
from cauce.records.audit import PutAuthored
from cauce.records.commands import GetEntry, ListEntries, PutEntry
from cauce.records.replies import Entries, EntryStored, Reason, Rejected
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import CatalogEntry, EntryKind
from cauce.workflow.levels import above_level
from cauce.workflow.wording import show

_DISTRIBUTION_WAIT_S = 20
_ASK_ANOTHER_AFTER_S = 0.25
_SCAN_PAGE_SIZE = 500


def partition_count(engines: Engines) -> int:
    if partitions := engines.partitions:
        return partitions
    raise Problem(503, "no engine has created the cluster yet; nothing was done")


async def ask_any(engines: Engines, command: Command) -> Reply:
    """A partition without an owner must not hold up the callers of all the others. Several may get the command."""
    count = partition_count(engines)
    unasked = random.sample(range(1, count + 1), count)
    asked: list[asyncio.Task[Reply]] = []
    try:
        while True:
            asked.append(asyncio.create_task(engines.call(unasked.pop(), command)))
            patience_s = _ASK_ANOTHER_AFTER_S if unasked else None
            done, _ = await asyncio.wait(asked, timeout=patience_s, return_when=asyncio.FIRST_COMPLETED)
            if done:
                return done.pop().result()
    finally:
        for task in asked:
            task.cancel()


async def if_understood(answer: Awaitable[Reply]) -> Reply | None:
    """None if the command is above the cluster's level. Until its first checkpoint, that is learnt only by trying."""
    try:
        reply = await answer
    except NotTaken:
        return None
    return None if type(reply) is Rejected and reply.message == above_level("this", NEWEST_LEVEL) else reply


class Catalog:
    def __init__(self, engines: Engines) -> None:
        self._engines = engines

    async def find(self, query: GetEntry, partition: int | None = None) -> CatalogEntry | None:
        """From that partition's copy, or else from any."""
        reply = await (self._engines.call(partition, query) if partition else ask_any(self._engines, query))
        return None if is_rejected(reply, Reason.NOT_FOUND) else expect(reply, Entries).entries[0]

    async def page(self, kind: EntryKind, after: str, limit: int) -> tuple[tuple[CatalogEntry, ...], str]:
        """Current entries by name, and the name to go on after if there are more."""
        page = expect(await self._engines.call(CATALOG_PARTITION, ListEntries(kind, after, limit)), Entries)
        return page.entries, page.entries[-1].name if page.more else ""

    async def scan(self, kind: EntryKind) -> AsyncIterator[CatalogEntry]:
        after = ""
        while True:
            entries, after = await self.page(kind, after, _SCAN_PAGE_SIZE)
            for entry in entries:
                yield entry
            if not after:
                return

    async def put(
        self, kind: EntryKind, name: str, body: bytes | None, expected_version: int | None = None, author: str = ""
    ) -> EntryStored:
        """Store the entry, or with no `body` delete it, and wait until every partition knows."""
        change = kind, name, body, expected_version
        send = partial(self._engines.call, CATALOG_PARTITION, wait_s=_DISTRIBUTION_WAIT_S)
        reply = await if_understood(send(PutAuthored(*change, author))) if author else None
        if reply is None:
            reply = await send(PutEntry(*change))
        if is_rejected(reply, Reason.NOT_FOUND):
            raise not_found(kind, name)
        if expected_version is not None and is_rejected(reply, Reason.CONFLICT):
            fault = f"is no longer at version {expected_version}" if expected_version else "exists already"
            raise Problem(412, f"the {kind} {show(name)} {fault}")
        stored = expect(reply, EntryStored)
        if not stored.everywhere:
            detail = f"the change to the {kind} {show(name)} is stored but has yet to reach every partition"
            raise Problem(503, detail, in_doubt=body is None)
        return stored

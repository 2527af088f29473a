"""Which stored files history keeps. The store here is a list; `tests/operations/test_files.py` has the real one."""

import asyncio
from contextlib import asynccontextmanager

from cauce.file_store.ids import new_id
from cauce.history.collector import Collector
from cauce.history.ingest.followers import Followers
from cauce.history.ingest.writer import Writer
from cauce.history.pruner import Pruner
from cauce.history.storage.rows import MIGRATIONS
from cauce.records.catalog_events import EntryDeleted, EntryPut, VariableChanged
from cauce.records.coordination_events import MessageBuffered
from cauce.records.flow_events import ItemsStored
from cauce.records.values import CatalogEntry, EntryKind
from cauce.service.clock import now_ms
from cauce.service.database import migrate, open_pool
from cauce.workflow.limits import Limits
from tests.support.history import T0, completed, ended, started

DAY = 86_400_000


class Store:
    def __init__(self, *names):
        self.ids = {name: new_id() for name in names}
        self.begun_ms = dict.fromkeys(self.ids.values(), T0)

    def naming(self, name):
        return b'{"id":"%b"}' % self.ids[name].encode()

    async def untouched(self, for_ms, limit):
        return dict(self.begun_ms)

    async def keep(self, ids):
        pass

    async def drop(self, ids):
        for id in ids:
            del self.begun_ms[id]

    async def purge(self):
        return False


@asynccontextmanager
async def collecting(log, database_url, store):
    """Gives a function of the day, which prunes, collects and tells the names that are left."""
    async with open_pool(database_url) as pool:
        await migrate(pool, "history", MIGRATIONS)
        followers = Followers(log.journal, Writer(pool), 60)
        following = asyncio.create_task(followers.run())

        async def left_on(day):
            await Pruner(pool, followers, lambda: T0 + day * DAY, 14 * DAY).prune()
            await Collector(pool, followers, store, lambda: T0 + day * DAY, Limits()).collect()
            return {name for name, id in store.ids.items() if id in store.begun_ms}

        try:
            yield left_on
        finally:
            following.cancel()
            await asyncio.wait([following])


async def test_a_file_lives_as_long_as_whatever_names_it(log, database_url, sql):
    store = Store("orphan", "ended", "asleep", "items", "handed on", "variable", "message", "workflow")
    named = store.naming
    await log.write(started("ended", input=named("ended")), ended("ended", named("handed on")))
    await log.write(started("child", input=named("handed on")), completed("child", 1, output=named("asleep")))
    await log.write(ItemsStored("child", 0, named("items")))
    await log.write(VariableChanged("flow", "logo", named("variable")), partition=2)
    await log.write(MessageBuffered("channel", "1", named("message"), T0 + 100 * DAY, False), partition=2)
    await log.write(EntryPut(CatalogEntry(EntryKind.WORKFLOW, "mailer", 1, named("workflow"), T0), 1), partition=1)
    await log.write(EntryPut(CatalogEntry(EntryKind.WORKFLOW, "mailer", 2, b"{}", T0), 2), partition=1)
    async with collecting(log, database_url, store) as left_on:
        assert await left_on(13) == store.ids.keys() - {"orphan"}
        assert await left_on(99) == store.ids.keys() - {"orphan", "ended"}
        assert await left_on(300) == {"asleep", "items", "handed on", "variable", "workflow"}
        await log.write(ended("child"), at=T0 + 300 * DAY)
        await log.write(VariableChanged("flow", "logo", b"null"), partition=2)
        await log.write(EntryDeleted(EntryKind.WORKFLOW, "mailer", 3), partition=1)
        assert await left_on(313) == {"asleep", "items", "handed on"}
        assert await left_on(315) == set()
    assert sql("SELECT * FROM cauce_history.claims") == []


async def test_history_that_lacks_entries_drops_nothing_that_they_may_have_named(log, database_url):
    store = Store("before", "later", "orphan")
    await log.write(started("asleep", input=store.naming("before")), partition=1)
    await log.journal.commit_cursor(1, "history", 1)
    await log.compact(1)
    await log.write(completed("asleep", 1, output=store.naming("later")), partition=1)
    store.begun_ms |= {store.ids[name]: now_ms() + DAY for name in ("later", "orphan")}
    async with collecting(log, database_url, store) as left_on:
        assert await left_on(300) == {"before", "later"}

"""Polls and schedules under `triggers`, on virtual time."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from cauce.engine.runs import polls
from cauce.records.commands import PutEntry
from cauce.records.run_events import RunEnded, RunStarted
from cauce.records.triggers import GetTriggers, is_poll
from cauce.records.values import EntryKind
from cauce.workflow.errors import NodeError
from cauce.workflow.values import dumps, loads
from tests.support.definitions import definition, node
from tests.support.engine import ALONE, CRAMPED, START_MS, on_virtual_time, running_engine, settle


class Feed:
    def __init__(self, rig):
        self.rig = rig

    async def deploy(self, top=None, **poll):
        poll = {"type": "poll", "every": "1m", "request": {"url": "http://api.test/"}, "key": "{{id}}"} | poll
        await self.rig.deploy(definition({"a": node("end")}, triggers={"feed": poll}, **top or {}))
        await settle()

    async def answer(self, *items, whole=None, error=None):
        """Gives the inputs of the runs that this starts, and waits for the next poll."""
        self.rig.events.clear()
        ((_, future),) = self.rig.effects.values()
        if error:
            future.set_exception(error)
        else:
            future.set_result(dumps(whole or [item if isinstance(item, dict) else {"id": item} for item in items]))
        await asyncio.sleep(61)
        return self.started

    @property
    def started(self):
        started = [event for event in self.rig.events if isinstance(event, RunStarted) and not is_poll(event.run)]
        return sorted(loads(event.input)["id"] for event in started)

    @property
    def url(self):
        return loads(self.rig.performed[-1].request)["url"]

    async def state(self):
        return (await self.rig.call("test", GetTriggers("test"))).states["feed"]


@asynccontextmanager
async def feed(config=ALONE, **poll):
    async with running_engine(3, config) as rig:
        await (it := Feed(rig)).deploy(**poll)
        yield it


def virtual(test):
    return lambda: on_virtual_time(test())


@virtual
async def test_the_backlog_is_skipped_and_each_new_item_starts_one_run():
    async with feed() as it:
        assert await it.answer(1, 2) == []
        assert await it.answer(3, 2, 3, 4) == [3, 4]
        await it.rig.cluster.restart()
        await settle()
        assert await it.answer(1, 4, 5) == [5]
        assert (await it.state()).last_runs == 1


@virtual
async def test_a_first_poll_that_fails_is_not_the_one_that_finds_the_backlog():
    async with feed() as it:
        await it.answer(error=NodeError("HTTP_ERROR", "503", retryable=True))
        assert (await it.state()).last_error == "HTTP_ERROR: 503"
        assert len(it.rig.stored("run")) == 1, "only the next poll is kept"
        assert [await it.answer(1), await it.answer(1, 2), (await it.state()).last_error] == [[], [2], ""]


@pytest.mark.parametrize("config", [ALONE, CRAMPED])
def test_a_long_answer_survives_crashes_while_it_is_gone_through(config):
    async def scenario():
        async with feed(config, backlog="all") as it:
            ((_, future),) = it.rig.effects.values()
            future.set_result(dumps([{"id": n} for n in range(450)]))
            while not it.started:
                await asyncio.sleep(0)
            assert (await it.state()).sifting or len(it.started) < 450
            await it.rig.cluster.restart()
            await asyncio.sleep(10)
            assert not it.rig.stored("poll-answer")
            return it.started

    assert on_virtual_time(scenario()) == list(range(450))


@pytest.mark.parametrize(
    "values",
    [[9, 10, 2], ["9", "10", "2"], ["2030-01-01T09:00:00Z", "2030-01-01T08:30:00-01:00", None], ["a", "c", "b"]],
)
def test_the_cursor_is_the_greatest_so_far(values):
    async def scenario():
        request = {"url": "http://api.test/", "query": {"since": "{{_cursor}}"}}
        async with feed(request=request, cursor="{{at}}") as it:
            assert it.url == "http://api.test/"
            for n, at in enumerate(values):
                await it.answer({"id": n, "at": at})
            return it.url

    assert on_virtual_time(scenario()) == f"http://api.test/?since={str(values[1]).replace(':', '%3A')}"


@virtual
async def test_a_bad_item_is_reported_holds_the_cursor_and_starts_once_it_is_mended():
    async with feed(backlog="all", cursor="{{id}}", top={"inputSchema": {"required": ["name"]}}) as it:
        assert await it.answer(1, {"id": 2, "name": "b"}, {"name": "c"}) == [2]
        assert "item 1: it fails inputSchema" in (await it.state()).last_error
        assert (await it.state()).cursor == b"null"
        await it.deploy(backlog="all", cursor="{{id}}")
        assert await it.answer(1, 2) == [1]


@virtual
async def test_an_answer_that_is_no_list_says_where_one_is():
    async with feed() as it:
        await it.answer(whole={"rows": [{"id": 1}]})
        assert '"rows" is one' in (await it.state()).last_error


def test_keys_are_bounded_and_those_still_in_the_answer_are_never_forgotten(monkeypatch):
    async def scenario():
        async with feed() as it:
            for n in range(1, 20):
                await it.answer(0, n)
            assert [len(keys) // polls.KEY_BYTES for keys in it.rig.stored("seen-keys").values()] == [5]
            return await it.answer(0, 18, 1)

    monkeypatch.setattr(polls, "EARLIER_KEYS", 3)
    assert on_virtual_time(scenario()) == [1]


@virtual
async def test_an_edit_keeps_what_was_seen_unless_it_is_to_the_key_and_a_deletion_leaves_nothing():
    async with feed() as it:
        await it.answer(1)
        await it.deploy(active=False)
        assert not it.rig.effects
        await it.deploy(request={"url": "http://api.test/v2"})
        assert await it.answer(1, 2) == [2]
        await it.deploy(key="order {{id}}")
        assert await it.answer(1, 2) == []
        await it.rig.cluster.call(1, PutEntry(EntryKind.WORKFLOW, "test", None), 1)
        await settle()
        assert not any(map(it.rig.stored, ("triggers", "seen-keys", "timer", "run", "draft")))


@pytest.mark.parametrize(("missed", "minutes"), [("skip", [1]), ("latest", [1, 31]), ("all", list(range(1, 32)))])
def test_a_schedule_has_its_own_input_and_first_node_and_makes_up_for_an_outage(missed, minutes):
    out = node("transform", output="{{[_run.trigger, full]}}")
    nightly = {"type": "schedule", "schedule": "* * * * *", "start": "b", "input": {"full": True}, "missedRuns": missed}

    async def scenario():
        async with running_engine(3) as rig:
            await rig.deploy(definition({"a": node("fail"), "b": out}, triggers={"nightly": nightly}))
            await asyncio.sleep(105)
            rig.cluster._offset_ms += 30 * 60_000
            await rig.cluster.restart()
            await asyncio.sleep(1)
            assert {event.output for event in rig.events if isinstance(event, RunEnded)} == {b'["nightly",true]'}
            return [(e.origin.scheduled_ms - START_MS) / 60_000 for e in rig.events if isinstance(e, RunStarted)]

    assert sorted(on_virtual_time(scenario())) == minutes


@virtual
async def test_an_answer_that_is_not_json_is_no_empty_backlog():
    async with feed(items="{{data}}") as it:
        assert await it.answer(whole="<h1>Back soon</h1>") == []
        assert await it.answer(whole={"data": [{"id": 1}]}) == []
        assert await it.answer(whole={"data": [{"id": 1}, {"id": 2}]}) == [2]

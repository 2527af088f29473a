"""Agents' sessions, on three partitions, plainly and with a cache of nothing."""

import asyncio
from functools import wraps

import pytest

from cauce.offline.cluster import ALONE
from cauce.records.commands import CancelRun, RetryRun
from cauce.records.drafts import DRAFT_VERSION, Draft, StartDraft
from cauce.records.run_events import BlobStored, RunEnded, StepCompleted
from cauce.records.sessions import DeleteSession, GetSession
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import dumps, loads
from tests.support.engine import CRAMPED, on_virtual_time, running_engine, settle

AGENT = {"credential": "models", "model": "m", "prompt": "{{text}}", "session": "{{user}}"}


class Chat:
    def __init__(self, rig):
        self.rig = rig

    def definition(self, nodes=None, **config):
        modules = {"agent": {"type": "agent", "config": AGENT | config}, **(nodes or {})}
        return {"name": "chat", "start": "agent", "modules": modules}

    async def deploy(self, nodes=None, **config):
        await self.rig.deploy(self.definition(nodes, **config))

    async def say(self, text, user="ana"):
        run = await self.rig.start("chat", {"text": text, "user": user})
        await settle()
        return run

    @property
    def asking(self):
        """The runs that wait for the model."""
        return [run for run, _ in self.rig.effects]

    async def answer(self, run, reply):
        [future] = [future for (each, _), (_, future) in self.rig.effects.items() if each == run]
        future.set_exception(reply) if isinstance(reply, Exception) else future.set_result(dumps(reply))
        await settle()

    async def exchange(self, text):
        await self.answer(await self.say(text), {"text": text.upper()})

    def given(self, run):
        """The texts that the run found in its session."""
        events = [event for event in self.rig.events if getattr(event, "run", "") == run]
        output = next(event.output for event in events if isinstance(event, StepCompleted))
        blobs = {event.number: event.json for event in events if isinstance(event, BlobStored)}
        return [message["text"] for entry in loads(blobs.get(output, output))["entries"] for message in entry]

    async def kept(self, user="ana"):
        found = await self.rig.call((query := GetSession("chat", user)).session, query)
        return [message["text"] for entry in found.entries for message in loads(entry)]

    def ending(self, run):
        return next(event for event in reversed(self.rig.events) if isinstance(event, RunEnded) and event.run == run)


def played(test):
    async def play(config):
        async with running_engine(3, config, limits=Limits(max_session_bytes=2_000)) as rig:
            await test(Chat(rig))

    @pytest.mark.parametrize("config", [ALONE, CRAMPED], ids=["plain", "cramped"])
    @wraps(test, assigned=("__name__",))
    def run(config):
        on_virtual_time(play(config))

    del run.__wrapped__
    return run


@played
async def test_runs_with_one_key_take_turns_in_order_through_a_crash(chat):
    await chat.deploy()
    first, second, third, other = [await chat.say(*each) for each in (["a"], ["b"], ["c"], ["x", "ben"])]
    assert chat.asking == [first, other]
    await chat.answer(first, {"text": "A"})
    await chat.rig.cluster.restart()
    await settle()
    assert set(chat.asking) == {other, second}
    await chat.answer(second, {"text": "B"})
    assert (chat.given(third), chat.given(other)) == (["a", "A", "b", "B"], [])
    assert loads(chat.ending(second).output)["text"] == "B"


@played
async def test_it_keeps_the_latest_exchanges_within_a_count_and_a_size(chat):
    await chat.deploy(sessionLength=2)
    for text in "abc":
        await chat.exchange(text)
    assert await chat.kept() == ["b", "B", "c", "C"]
    await chat.exchange("d" * 950)
    assert await chat.kept() == ["d" * 950, "D" * 950]
    await chat.exchange("e" * 5_000)
    assert [text[-20:] for text in await chat.kept()] == ["f 5,000 characters.]"] * 2


@played
async def test_a_failed_or_cancelled_run_lets_the_next_in_and_adds_nothing_until_it_is_retried(chat):
    await chat.deploy()
    failing, cancelled, waiting, last = [await chat.say(text) for text in "abcd"]
    await chat.rig.call(waiting, CancelRun(waiting))
    await chat.answer(failing, NodeError("HTTP_ERROR", "400"))
    assert chat.asking == [cancelled]
    await chat.rig.call(cancelled, CancelRun(cancelled))
    await settle()
    assert (chat.asking, chat.given(last)) == ([last], [])
    await chat.answer(last, {"text": "D"})
    await chat.rig.call(failing, RetryRun(failing))
    await settle()
    await chat.answer(failing, {"text": "A"})
    assert await chat.kept() == ["d", "D", "a", "A"]


@played
async def test_a_failure_that_is_handled_lets_the_next_in_while_its_run_goes_on(chat):
    await chat.deploy({"nap": {"type": "delay", "config": {"duration": "1d"}}}, errorPath="nap")
    first, second = await chat.say("a"), await chat.say("b")
    await chat.answer(first, NodeError("HTTP_ERROR", "400"))
    assert chat.asking == [second]


@played
async def test_it_is_forgotten_when_unused_or_deleted(chat):
    await chat.deploy(sessionTtl="1h")
    await chat.exchange("a")
    await asyncio.sleep(3_000)
    await chat.exchange("b")
    await asyncio.sleep(3_000)
    assert len(await chat.kept()) == 4
    await asyncio.sleep(601)
    assert await chat.kept() == []
    await chat.exchange("c")
    stuck, behind = await chat.say("d"), await chat.say("e")
    await chat.rig.call((command := DeleteSession("chat", "ana")).session, command)
    await settle()
    assert (chat.asking, chat.given(behind)) == ([stuck, behind], [])


@played
async def test_a_tool_that_wants_its_own_agents_session_fails_instead_of_waiting(chat):
    inner = {"type": "agent", "config": AGENT}
    await chat.deploy({"inner": inner}, tools={"ask": {"nextModule": "inner"}})
    run = await chat.say("a")
    await chat.answer(run, {"calls": [{"id": "1", "name": "ask", "arguments": {"text": "b", "user": "ana"}}]})
    assert "has the same one" in loads(chat.rig.performed[-1].request)["messages"][0]["text"]


@played
async def test_a_draft_run_stays_out_of_live_conversations(chat):
    await chat.deploy()
    await chat.exchange("a")
    start = StartDraft(
        "try", "chat", DRAFT_VERSION, dumps({"text": "b", "user": "ana"}), draft=Draft(dumps(chat.definition()), "")
    )
    await chat.rig.call("try", start)
    await settle()
    await chat.answer("try", {"text": "B"})
    assert (chat.given("try"), await chat.kept()) == ([], ["a", "A"])

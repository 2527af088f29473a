"""The server-sent events that follow one message of a chat, up to its answer."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass

from cauce.engine_client.api import NoOwner, OutcomeUnknown, Overloaded
from cauce.gateway.backend import Backend
from cauce.history_client.errors import HistoryUnavailable
from cauce.logstream.records import Reply
from cauce.records.commands import Until
from cauce.records.listening import Heard, Listen
from cauce.records.replies import RunAnswered
from cauce.records.values import Answer
from cauce.workflow.values import Json, dumps, loads

_QUICKEST_S = 0.05
_SLOWEST_WHILE_WORKING_S = 0.25
_SLOWEST_S = 2
_KEEP_ALIVE_S = 10
_LONGEST_S = 600
"""A week's wait must not hold a seat on the gateway. The caller joins again."""

_NOTHING_YET = Heard("", 0, (), "")
_PASSING = (NoOwner, OutcomeUnknown, Overloaded, HistoryUnavailable)
_SHOWN = {"start": (), "text": ("text",), "call": ("id", "name"), "result": ("id", "name", "failed")}
"""A tool's arguments are not for visitors."""


@dataclass
class Turn:
    backend: Backend
    workflow: str
    run: str
    nodes: tuple[str, ...] | None
    session: str
    id: str
    heard: Heard = _NOTHING_YET

    async def begin_to_follow(self) -> None:
        """Before the run starts, since only a call that someone follows is streamed."""
        await self.backend.call_home(Listen(self.run, self.nodes))

    async def events(self) -> AsyncGenerator[bytes, None]:
        yield _event("accepted", {"session": self.session, "id": self.id})
        answered = asyncio.create_task(self._answer())
        began_s = spoke_s = time.monotonic()
        pause_s = _QUICKEST_S
        try:
            while not self.backend.waits.over and time.monotonic() - began_s < _LONGEST_S:
                was_answered = answered.done()
                if (news := await self._news()) or time.monotonic() - spoke_s > _KEEP_ALIVE_S:
                    yield news or b":\n\n"
                    spoke_s = time.monotonic()
                if was_answered:
                    if isinstance(reply := answered.result(), RunAnswered):
                        yield _last_event(reply.answer)
                    return
                slowest_s = _SLOWEST_S if self.heard.waits_for else _SLOWEST_WHILE_WORKING_S
                pause_s = _QUICKEST_S if news else min(pause_s * 1.5, slowest_s)
                await asyncio.wait([answered], timeout=pause_s)
        finally:
            answered.cancel()

    async def _answer(self) -> Reply | None:
        with suppress(*_PASSING):
            return await self.backend.starter.rejoin(self.workflow, self.run, _LONGEST_S, Until.ANSWERED)
        return None

    async def _news(self) -> bytes:
        before = self.heard
        with suppress(*_PASSING):
            reply = await self.backend.call_home(Listen(self.run, self.nodes, before.feed, before.position))
            self.heard = reply if isinstance(reply, Heard) else before
        if self.heard is before:
            return b""
        told = (news for news in map(loads, self.heard.news) if news.get("type") in _SHOWN)
        events = [_event(news["type"], {key: news.get(key) for key in _SHOWN[news["type"]]}) for news in told]
        if self.heard.waits_for != before.waits_for:
            events.append(_event("waiting", {"for": self.heard.waits_for or None}))
        return b"".join(events)


def _last_event(answer: Answer) -> bytes:
    if answer.error_type:
        return _event("failed", {"type": answer.error_type})
    try:
        output = loads(answer.body or b"null")
    except ValueError:
        output = answer.body.decode(errors="replace")
    text = output.get("text") if isinstance(output, dict) else output
    return _event("answer", {"text": text} if isinstance(text, str) else {"text": dumps(output).decode()})


def _event(name: str, data: Json) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name.encode(), dumps(data))

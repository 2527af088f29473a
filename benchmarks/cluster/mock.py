"""The outside world that the workflows' effects reach. It numbers each call, and answers with that number."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import NamedTuple

from aiohttp import web

from cauce.dev.ports import HOST

_BACKLOG = 4096
_OVERLAP = 3


class Call(NamedTuple):
    serial: int
    idempotency_key: str
    previous: int
    """The serial that the run had been given for its previous effect; 0 for its first."""
    arrived_s: float
    sender: str


class Mock:
    def __init__(self, latency_s: float) -> None:
        self.url = ""
        self.calls: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)
        """By the ticket of the request that started the run, and the name of the effect."""
        self.latency_s = latency_s
        self._serials = count(1)
        self._lists: defaultdict[str, list[str]] = defaultdict(list)
        self._cursors: dict[str, int] = {}

    def list_for_polls(self, namespace: str, ticket: str) -> None:
        self._lists[namespace].append(ticket)

    def is_polled_out(self) -> bool:
        return all(self._cursors.get(namespace) == len(tickets) for namespace, tickets in self._lists.items())

    async def answer(self, request: web.BaseRequest) -> web.Response:
        match request.path:
            case "/list":
                return web.json_response(self._list(request.query["namespace"], int(request.query.get("after", 0))))
            case "/model/chat/completions":
                return web.json_response(await self._play_model(request))
        ticket, lines = request.query["ticket"], len((await request.read()).splitlines())
        serial = await self._take(request, ticket, request.query["effect"], int(request.query["previous"]))
        return web.json_response({"ticket": ticket, "serial": serial, "lines": lines})

    async def _take(self, request: web.BaseRequest, ticket: str, effect: str, previous: int) -> int:
        call = Call(
            next(self._serials), request.headers["Idempotency-Key"], previous, time.time(), request.remote or ""
        )
        self.calls[ticket, effect].append(call)
        await asyncio.sleep(self.latency_s)
        return call.serial

    def _list(self, namespace: str, after: int) -> list[dict[str, object]]:
        """With a few items that were given before, as a list by time has."""
        self._cursors[namespace], first = after, max(after - _OVERLAP, 0)
        tickets = enumerate(self._lists[namespace][first:], first + 1)
        return [{"ticket": ticket, "position": position} for position, ticket in tickets]

    async def _play_model(self, request: web.BaseRequest) -> dict[str, object]:
        """It calls the tool, and answers once it has the result."""
        said = {message["role"]: message["content"] for message in (await request.json())["messages"]}
        message: dict[str, object]
        if "tool" in said:
            serial = await self._take(request, said["user"], "answer", json.loads(said["tool"])["serial"])
            message = {"content": json.dumps({"serial": serial})}
        else:
            serial = await self._take(request, said["user"], "think", 0)
            function = {"name": "look", "arguments": json.dumps({"serial": serial})}
            message = {"tool_calls": [{"id": f"call{serial}", "type": "function", "function": function}]}
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


@asynccontextmanager
async def running_mock(latency_s: float, host: str = HOST) -> AsyncIterator[Mock]:
    mock = Mock(latency_s)
    runner = web.ServerRunner(web.Server(mock.answer, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, 0, backlog=_BACKLOG).start()
        mock.url = f"http://{host}:{runner.addresses[0][1]}/"
        yield mock
    finally:
        await runner.cleanup()

"""The page of a `chat` trigger, and the run that each of its messages starts."""

import hashlib
import secrets
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from cauce.gateway.backend import Backend
from cauce.gateway.pages.chat_events import Turn
from cauce.gateway.pages.posting import check_method
from cauce.gateway.pages.rendering import page, refusal
from cauce.gateway.pages.visits import admit, count_start, find_trigger
from cauce.gateway.problems import Problem, as_problem, invalid, not_found
from cauce.gateway.triggers import Trigger
from cauce.gateway.web.exchange import Request, Response, Stream, json_body
from cauce.records.commands import StartRun, Until
from cauce.records.replies import RunAccepted, RunAnswered
from cauce.records.triggers import StartTriggered
from cauce.records.values import Origin
from cauce.triggers.chat import ChatTrigger
from cauce.workflow.values import Json, dumps

_UNGUESSABLE_CHARS = 16
_TITLES = {401: "Sign in", 404: "There is no such chat"}
_EVENTS = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]

_Id = Annotated[str, Meta(min_length=1, max_length=200)]


def _new_id() -> str:
    return secrets.token_urlsafe(16)


class _Message(Struct, frozen=True, forbid_unknown_fields=True):
    message: Annotated[str, Meta(max_length=32_000)] = ""
    session: _Id = msgspec.field(default_factory=_new_id)
    id: _Id = msgspec.field(default_factory=_new_id)


async def serve_chat(backend: Backend, request: Request) -> Response:
    request.route = "/chat/{workflow}"
    check_method(request)
    name, query = request.path.removeprefix("/chat/").removesuffix("/"), dict(request.query)
    if request.method == "POST":
        return await _Visit(backend, request).send(name)
    if "id" in query:
        return await _Visit(backend, request).rejoin(name, {"id": query["id"], "session": query.get("session")})
    try:
        config = await _Visit(backend, request).enter(await backend.triggers.refresh(name))
    except Exception as error:
        problem = as_problem(error, request.traceparent)
        return refusal(problem, _TITLES.get(problem.status, "Please try again"))
    return page(200, "chat", config.title or name, config.description or "")


class _Visit:
    def __init__(self, backend: Backend, request: Request) -> None:
        self._backend = backend
        self._request = request
        self._turn: Turn | None = None

    async def enter(self, workflow: Trigger) -> ChatTrigger:
        self._trigger, config = find_trigger(workflow, "chat", self._request)
        self._visitor = await admit(self._backend, self._request, config)
        assert isinstance(config, ChatTrigger)
        return config

    async def send(self, name: str) -> Response:
        reply = await self._backend.starter.start(name, self._prepare)
        assert self._turn is not None and isinstance(reply, RunAccepted | RunAnswered)
        self._turn.run = reply.run
        return Response(200, _EVENTS, Stream(None, self._turn.events()))

    async def rejoin(self, name: str, fields: Json) -> Response:
        """Whoever knows a message's session and id sent it."""
        config = await self.enter(workflow := await self._backend.triggers.refresh(name))
        turn = self._turn_for(workflow, config, _read(fields))
        if await self._backend.starter.rejoin(name, turn.run, 0, Until.ANSWERED) is None:
            raise not_found("message", fields["id"])
        return Response(200, _EVENTS, Stream(None, turn.events()))

    async def _prepare(self, workflow: Trigger) -> tuple[StartRun, float]:
        backend, request, config = self._backend, self._request, await self.enter(workflow)
        # Any site's page can make a browser send the types that a form can.
        if "json" not in request.header(b"content-type").partition(";")[0]:
            raise Problem(415, "send {message, session} as application/json")
        message = _read(json_body(await request.body(), None, backend.limits)[0])
        if not message.message.strip():
            raise invalid("message", "it is empty")
        if config.auth != "token" and len(message.session) < _UNGUESSABLE_CHARS:
            raise invalid("session", f"expected at least {_UNGUESSABLE_CHARS} characters, so that none can guess it")
        input = dumps({"message": message.message, "session": message.session})
        input = await workflow.checked_input(input, set(), backend.limits, backend.offload)
        count_start(backend, workflow, self._trigger, config)
        turn = self._turn = self._turn_for(workflow, config, message)
        await turn.begin_to_follow()
        return StartTriggered(
            run=turn.run,
            workflow=workflow.workflow,
            version=workflow.version,
            input=input,
            origin=Origin(self._visitor, request.traceparent),
            caller_chose_id=True,
            trigger=self._trigger,
        ), 0

    def _turn_for(self, workflow: Trigger, config: ChatTrigger, message: _Message) -> Turn:
        digest = hashlib.sha256(dumps([workflow.workflow, message.session, message.id])).hexdigest()
        nodes = None if config.stream is None else tuple(config.stream)
        return Turn(self._backend, workflow.workflow, f"chat-{digest[:32]}", nodes, message.session, message.id)


def _read(fields: Json) -> _Message:
    try:
        return msgspec.convert(fields, _Message)
    except msgspec.ValidationError as error:
        message, _, location = str(error).partition(" - at `$")
        raise invalid(location.strip(".`"), message) from None

"""One request to a provider, through Cauce's guarded client."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import closing
from typing import Self

from cauce.effects.http.answer import raise_for_status, read_body
from cauce.effects.http.authorization import send_authorized
from cauce.effects.http.call import Call, prepare
from cauce.effects.http.client import EventStream
from cauce.effects.http.messages import Answer
from cauce.effects.loading import preload
from cauce.effects.lookup import require_credential
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, dumps, parse_json
from cauce.workflow.wording import show

MISREAD = (LookupError, TypeError, ValueError, AttributeError)
"""What reading an answer of another format raises."""


class Provider:
    def __init__(self, name: str, credential: Mapping[str, Json], context: EffectContext) -> None:
        self._name = name
        self.credential = credential
        self._context = context

    @classmethod
    async def named(cls, name: str, context: EffectContext) -> Self:
        return cls(name, await require_credential(context, name, ("llm",), ErrorType.MODEL_ERROR), context)

    async def ask(self, path: str, body: Json = None) -> Json:
        answer = await send_authorized(await self._call(path, body), self._context)
        self._check(answer)
        return self._unless_error(read_body(answer, self._context.limits))

    async def events(self, path: str, body: Json) -> AsyncGenerator[tuple[bool, Json], None]:
        """Each with whether it is a piece. A server that cannot stream gives its whole answer instead."""
        await preload("httpx2")
        import httpx2

        context = self._context
        with closing(EventStream()) as stream:
            answer = await send_authorized(await self._call(path, body), context, stream.send)
            self._check(answer)
            if not (kind := answer.headers.get("content-type", "")).startswith("text/event-stream"):
                yield False, self._unless_error(read_body(answer, context.limits))
                return
            content, request = stream.chunks(answer, context), httpx2.Request("POST", "")
            response = httpx2.Response(200, headers={"content-type": kind}, content=content, request=request)
            async for event in httpx2.EventSource(response, max_event_size=None):
                if event.data and event.data != "[DONE]":
                    yield True, self._unless_error(parse_json(event.data, context.limits))

    def misread(self, answer: Json) -> NodeError:
        message = (
            f"the answer is not in the format of the api {self.credential['api']}, found {show(answer)}; "
            f"check the api and baseUrl of the credential {show(self._name)}"
        )
        return NodeError(ErrorType.MODEL_ERROR, message, {"reason": "format", "body": answer})

    async def _call(self, path: str, body: Json) -> Call:
        call = await prepare({"method": "GET", "url": path, "credential": self._name}, self._context)
        if body is not None:
            call.method, call.content, call.headers["content-type"] = "POST", dumps(body), "application/json"
        return call

    def _check(self, answer: Answer) -> None:
        try:
            raise_for_status(answer, self._context.limits)
        except NodeError as error:
            if said := _said(error.details and error.details["body"]):
                error.message += f": {said}"
            raise
        if answer.status >= 300:
            message = f"{answer.request} redirects; give the credential {show(self._name)} the final baseUrl"
            raise NodeError(ErrorType.HTTP_ERROR, message, refused=True)

    @staticmethod
    def _unless_error(body: Json) -> Json:
        """Once a provider has begun to answer, it can report a failure only in the body."""
        if said := _said(body):
            details = {"reason": "provider", "body": body}
            raise NodeError(
                ErrorType.MODEL_ERROR, f"the provider failed while answering: {said}", details, retryable=True
            )
        return body


def _said(body: Json) -> str:
    match body:
        case [{"error": error}] | {"error": error} if error:
            return to_text(error.get("message", error) if isinstance(error, dict) else error)
    return ""

"""Performs a call to a model.

A listener is told, in this order: `{type: start}`, which voids what an earlier attempt told it; `{type: result, id,
name, failed}` for each result that the call carries; `{type: text, text}` for each piece of the answer; and `{type:
call, id, name, arguments}` for each tool that the model then calls. Only a call that has a listener is streamed.
"""

import asyncio
from contextlib import aclosing, suppress

import msgspec

from cauce.effects.stored import Loader
from cauce.models.apis import anthropic, openai
from cauce.models.apis.api import Api, Said
from cauce.models.attachments import attachment_of
from cauce.models.config import parse_schema
from cauce.models.messages import Call, Reply, Request, whole
from cauce.models.prices import usage_of
from cauce.models.provider import MISREAD, Provider
from cauce.models.structured import missed, read_answer
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext, Listener
from cauce.workflow.values import Json, parse_json

_APIS = {"openai": openai.API, "anthropic": anthropic.API}


async def call_model(news: Request, context: EffectContext) -> Json:
    provider = await Provider.named(news["credential"], context)
    api, request = _APIS[provider.credential["api"]], whole(await context.parts(), news)
    loader = Loader(context)
    request["messages"] = [
        message | {"files": [attachment_of(await loader.load(file, "files")) for file in message["files"]]}
        if "files" in message
        else message
        for message in request["messages"]
    ]
    answer = None
    try:
        if (tell := context.listener) is None:
            answer = await provider.ask(api.path, _overlaid(api.body(request), request.get("options", {})))
        else:
            _tell_of_start(news, tell)
            body = _overlaid(api.body(request) | api.streaming, request.get("options", {}))
            answer = await _streamed(provider, api, body, tell)
        said = api.read(answer, request)
        reply = await _reply(said, str(answer.get("model") or request["model"]), request, provider, context)
    except MISREAD:
        raise provider.misread(answer) from None
    await _check(said, reply, request, context)
    if tell is not None:
        for call in reply.calls:
            tell({"type": "call", **call})
    return msgspec.to_builtins(reply)


def _overlaid(body: dict[str, Json], options: dict[str, Json]) -> dict[str, Json]:
    joined = {key: body[key] | value for key, value in options.items() if type(value) is type(body.get(key)) is dict}
    return {key: value for key, value in (body | options | joined).items() if value is not None}


def _tell_of_start(news: Request, tell: Listener) -> None:
    tell({"type": "start"})
    for message in news["messages"]:
        if message["role"] == "tool":
            tell({"type": "result", "id": message["call"], "name": message["name"], "failed": "failed" in message})


async def _streamed(provider: Provider, api: Api, body: Json, tell: Listener) -> Json:
    assembly, answer = api.assembly(), None
    events = provider.events(api.path, body)
    async with aclosing(events):
        async for is_piece, event in events:
            if not is_piece:
                answer = event
            elif text := assembly.add(event):
                tell({"type": "text", "text": text})
    if not (answer := answer or assembly.answer()):
        raise NodeError(ErrorType.MODEL_ERROR, "the stream ended before the answer did", retryable=True)
    return answer


async def _reply(said: Said, model: str, request: Request, provider: Provider, context: EffectContext) -> Reply:
    calls: dict[str, Call] = {}
    for number, call in enumerate(said.calls):
        # Some servers give no ids, or the same one to every call.
        id = call["id"] if call["id"] and call["id"] not in calls else f"call_{context.idempotency_key[:12]}_{number}"
        calls[id] = {"id": id, "name": call["name"], "arguments": _arguments(call["arguments"], context)}
    usage = await usage_of(said.tokens, provider.credential, model, request["model"])
    native = {"api": provider.credential["api"], "model": request["model"], "content": said.native}
    fields = {"text": said.text, "calls": list(calls.values()), "model": model, "usage": usage.to_json()}
    return msgspec.convert(fields | {"api": native["api"], "native": native if said.native else None}, Reply)


def _arguments(written: Json, context: EffectContext) -> Json:
    if isinstance(written, str) and written.strip():
        with suppress(ValueError, NodeError):
            return parse_json(written, context.limits)
        return written
    return {} if written is None or isinstance(written, str) else written


async def _check(said: Said, reply: Reply, request: Request, context: EffectContext) -> None:
    """The call is paid for even so, and its failure's details say how much."""
    details = {"text": reply.text, "api": reply.api, "model": reply.model, "usage": msgspec.to_builtins(reply.usage)}
    if said.ending == "refused":
        message = f"the model refused to answer{reply.text and ': '}{reply.text}"
        raise NodeError(ErrorType.MODEL_ERROR, message, {"reason": "refused", **details})
    if said.ending == "cut off":
        message = "the model's answer was cut off; raise maxOutputTokens, or ask for less"
        raise NodeError(ErrorType.MODEL_ERROR, message, {"reason": "cutOff", **details})
    if request.get("last") and "outputSchema" in request and not reply.calls:
        schema = parse_schema(request["outputSchema"])
        if mistakes := (await asyncio.to_thread(read_answer, reply.text, schema, context.limits))[1]:
            raise missed(mistakes, details)

"""Scripted providers of models, for a MockApi, and a real engine that calls them."""

import json
from contextlib import asynccontextmanager
from itertools import count
from types import SimpleNamespace
from unittest.mock import ANY

from cauce.credentials.registry import parse_credential
from cauce.effects.runner import EffectRunner
from cauce.engine.effects import real_effects
from cauce.engine.environment import Environment
from cauce.logstream.records import unfolded
from cauce.offline.cluster import LocalCluster
from cauce.records.approvals import AnswerApproval
from cauce.records.commands import PutEntry, RetryRun, StartRun, Until
from cauce.records.replies import Rejected
from cauce.records.run_events import RunEnded, StepOpened
from cauce.records.values import EntryKind, RunStatus
from cauce.workflow.values import dumps, loads
from tests.support.engine import KEYRING
from tests.support.local import until
from tests.support.mock_api import reply

API_KEY = "sk-made-up-0123456789"
PATHS = {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}
NUMBER = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}

_ENDINGS = {
    "openai": {"cut off": "length", "refused": "content_filter", "calls": "tool_calls", "done": "stop"},
    "anthropic": {"cut off": "max_tokens", "refused": "refusal", "calls": "tool_use", "done": "end_turn"},
}
_ids = count()


def says(text="", *calls, ending=None, hold=None):
    """An answer in the format of the API that is asked, streamed if so asked. A call is a name and arguments."""

    def answer(request):
        api = "anthropic" if request.path.endswith("/messages") else "openai"
        whole, events = answer_of(api, request.json()["model"], text, calls, ending)
        return streamed(events, hold) if request.json().get("stream") else reply(whole, hold=hold)

    return answer


def answer_of(api, model, text, calls=(), ending=None):
    """Whole, and as events. Each uses 10 tokens in and 5 out."""
    numbered = [(f"call_{next(_ids)}", name, arguments) for name, arguments in calls]
    reason = _ENDINGS[api][ending or ("calls" if calls else "done")]
    return (_openai if api == "openai" else _anthropic)(model, text, numbered, reason)


def streamed(events, hold=None):
    lines = (f"event: {each['type']}\n" if "type" in each else "" for each in events)
    body = "".join(f"{line}data: {json.dumps(each)}\n\n" for line, each in zip(lines, events, strict=True))
    return reply(body.encode(), headers={"Content-Type": "text/event-stream"}, hold=hold)


def _pieces(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def _written(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _openai(model, text, calls, reason):
    head, usage = {"id": "c", "created": 1, "model": model}, {"prompt_tokens": 10, "completion_tokens": 5}
    usage["total_tokens"] = 15
    message = {"role": "assistant", "content": text or None}
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(text))]
    for index, (id, name, arguments) in enumerate(calls):
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": _written(arguments)}}
        message.setdefault("tool_calls", []).append(call)
        deltas.append({"tool_calls": [call | {"index": index, "function": {"name": name, "arguments": ""}}]})
        deltas += (
            {"tool_calls": [{"index": index, "function": {"arguments": p}}]} for p in _pieces(_written(arguments))
        )
    choices = [[{"index": 0, "delta": delta}] for delta in deltas] + [
        [{"index": 0, "delta": {}, "finish_reason": reason}]
    ]
    chunk = head | {"object": "chat.completion.chunk"}
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return (
        head | {"object": "chat.completion", "choices": [choice], "usage": usage},
        [*(chunk | {"choices": each} for each in choices), chunk | {"choices": [], "usage": usage}],
    )


def _anthropic(model, text, calls, reason):
    head = {"id": "m", "type": "message", "role": "assistant", "model": model}
    blocks = [{"type": "text", "text": text}] if text else []
    blocks += [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls]
    first = head | {"content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}
    events = [{"type": "message_start", "message": first}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in _pieces(text)]
        else:
            pieces = _pieces(_written(block["input"]))
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}})
    whole = head | {"content": blocks, "stop_reason": reason, "usage": {"input_tokens": 10, "output_tokens": 5}}
    return whole, [*events, {"type": "message_stop"}]


class Engine:
    """In memory, with real effects and real time."""

    def __init__(self, runner, api):
        self.api = api
        self.events = []
        self.environment = Environment(keyring=KEYRING)
        self.cluster = LocalCluster(
            real_effects(runner, self.environment),
            environment=self.environment,
            listeners=[lambda result: self.events.extend(unfolded(result.events))],
        )
        self._runs = count(1)

    async def call(self, command, wait_s=30):
        answer = await self.cluster.call(1, command, wait_s)
        assert not isinstance(answer, Rejected), answer.message
        return answer

    async def credential(self, name, /, **fields):
        await self.call(PutEntry(EntryKind.CREDENTIAL, name, KEYRING.seal(name, parse_credential(fields))))
        return name

    async def provider(self, api, *answers, name="models", **fields):
        """Gives the keys that a node needs in order to ask it."""
        self.api.route(f"/{name}{PATHS[api]}", *answers)
        base = f"{self.api.url}/{name}" + "/v1" * (api == "openai")
        await self.credential(name, type="llm", api=api, apiKey=API_KEY, baseUrl=base, **fields)
        return {"credential": name, "model": "m", "prompt": "Hello", "retryDelay": "1ms"}

    def asked(self, name="models"):
        return [request.json() for request in self.api.requests if request.path.startswith(f"/{name}/")]

    def listen(self):
        told = []
        feed = SimpleNamespace(nodes=(ANY,), tell=told.append)
        self.environment.feeds = SimpleNamespace(of=lambda run: feed)
        return told

    async def deploy(self, **nodes):
        """Each is a type and a config."""
        modules = {id: {"type": type, "config": config} for id, (type, config) in nodes.items()}
        await self.call(
            PutEntry(EntryKind.WORKFLOW, "w", dumps({"name": "w", "start": next(iter(nodes)), "modules": modules}))
        )

    async def run(self, data=None, until=Until.FINISHED, **nodes):
        if nodes:
            await self.deploy(**nodes)
        return await self.call(StartRun(f"r{next(self._runs)}", "w", 0, dumps(data or {}), until))

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def ended(self, run, times=1):
        def endings():
            return [event for event in self.seen(RunEnded) if event.run == run][times - 1 :]

        return (await until(endings))[0]

    async def retried(self, run="r1"):
        """On the latest version."""
        await self.call(RetryRun(run, True))
        return await self.ended(run, 2)

    async def answer(self, approved, number=1):
        """The approval that is asked for as this one in order."""

        def asked():
            return [event.waiting for event in self.seen(StepOpened) if event.waiting.kind == "approval"][number - 1 :]

        await self.call(AnswerApproval((await until(asked))[0].key, approved, b"{}", "ana"))

    async def output(self, data=None, **nodes):
        finished = await self.run(data, **nodes)
        assert finished.status is RunStatus.SUCCESS, finished.failure
        return loads(finished.output)

    async def failure(self, data=None, **nodes):
        finished = await self.run(data, **nodes)
        assert finished.status is RunStatus.ERROR, finished.output
        return finished.failure


@asynccontextmanager
async def open_engine(api, allow_private=True):
    async with EffectRunner(Environment().limits, KEYRING, allow_private=allow_private) as runner:
        engine = Engine(runner, api)
        async with engine.cluster:
            yield engine


def results_in(body):
    """The texts of the tools' results in a request to either API."""
    blocks = [
        each for message in body["messages"] if isinstance(message["content"], list) for each in message["content"]
    ]
    results = [each for each in body["messages"] if each["role"] == "tool"]
    return [each["content"] for each in results or blocks if "content" in each]

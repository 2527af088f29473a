"""Holds what Cauce sends, and what the scripted providers answer, against the makers' SDKs."""

import anthropic
import pytest
from anthropic._constants import ANTHROPIC_API_VERSION
from anthropic.types import Message, RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from pydantic import TypeAdapter

from cauce.credential_types.llm import ANTHROPIC_VERSION
from cauce.models.apis import anthropic as anthropic_api
from cauce.models.apis import openai as openai_api
from cauce.models.apis.schemas import closed
from cauce.models.attachments import Attachment
from cauce.models.prices import Tokens, usage_of
from tests.support.providers import NUMBER, answer_of

APIS = {"openai": openai_api.API, "anthropic": anthropic_api.API}
FILES = [
    Attachment("image", "a.png", "image/png", "UE5H"),
    Attachment("pdf", "b.pdf", "application/pdf", "UERG"),
    Attachment("text", "c.txt", "text/plain", "Text"),
]
CALLS = [{"id": "a", "name": "find", "arguments": {"number": 7}}, {"id": "b", "name": "find", "arguments": "{no"}]
REQUEST = {
    "model": "m",
    "system": "Be kind.",
    "tools": [{"name": "find", "description": "Finds.", "inputSchema": NUMBER}],
    "outputSchema": NUMBER,
    "maxOutputTokens": 100,
    "messages": [
        {"role": "user", "text": "Hello", "files": FILES},
        {"role": "assistant", "text": "Looking.", "calls": CALLS},
        {"role": "tool", "call": "a", "name": "find", "text": "Found"},
        {"role": "tool", "call": "b", "name": "find", "text": "Bad", "failed": True},
        {"role": "assistant", "text": "Done"},
        {"role": "user", "text": "Again"},
    ],
}


def plain(value):
    """Pydantic checks an Iterable only as it is read, and drops the keys that it does not know."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value if isinstance(value, str) or not hasattr(value, "__iter__") else [plain(item) for item in value]


def assembled(api, events):
    assembly = api.assembly()
    for event in events:
        assembly.add(event)
    return assembly.answer()


def test_a_request_has_only_the_makers_fields(dialect):
    api, types = APIS[dialect], {"openai": CompletionCreateParamsStreaming, "anthropic": MessageCreateParamsStreaming}
    body = {key: value for key, value in (api.body(REQUEST) | api.streaming).items() if value is not None}
    adapter = TypeAdapter(types[dialect])
    assert plain(adapter.validate_python(body)) == body


def test_a_stream_reads_as_the_whole_answer_does(dialect):
    whole, events = answer_of(dialect, "m", "Let me look.", [("find", {"number": 7}), ("list", {})])
    answer, event = (ChatCompletion, ChatCompletionChunk) if dialect == "openai" else (Message, RawMessageStreamEvent)
    TypeAdapter(answer).validate_python(whole)
    TypeAdapter(list[event]).validate_python(events)
    said = APIS[dialect].read(whole, REQUEST)
    assert (said.text, len(said.calls), said.tokens) == ("Let me look.", 2, Tokens(10, 5))
    assert APIS[dialect].read(assembled(APIS[dialect], events), REQUEST) == said


def test_the_version_and_the_shape_of_a_schema_are_those_of_anthropics_sdk():
    schema = {"type": "object", "properties": {"all": {"type": "array", "items": NUMBER}}, "required": ["all"]}
    assert closed(schema) == anthropic.transform_schema(schema)
    assert ANTHROPIC_VERSION == ANTHROPIC_API_VERSION


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (NUMBER, True),
        (NUMBER | {"required": []}, False),
        (NUMBER | {"additionalProperties": True}, False),
        ({"type": "object", "properties": {"any": {}}, "required": ["any"]}, False),
    ],
)
def test_only_a_schema_that_openai_can_enforce_is_strict(schema, strict):
    sent = openai_api.API.body(REQUEST | {"outputSchema": schema})["response_format"]["json_schema"]
    assert sent["strict"] is strict and (strict or sent["schema"] == schema)


def echoed(dialect, said, model):
    native = {"api": dialect, "model": "m", "content": said.native}
    message = {"role": "assistant", "text": said.text, "calls": said.calls, "native": native}
    return APIS[dialect].body({"model": model, "messages": [message]})["messages"][0]


def test_signed_thinking_goes_back_only_to_the_model_that_wrote_it():
    whole, events = answer_of("anthropic", "m", "", [("find", {})])
    thinking = [
        {"type": "content_block_start", "index": -1, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": -1, "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        {"type": "content_block_delta", "index": -1, "delta": {"type": "signature_delta", "signature": "S"}},
    ]
    said = anthropic_api.API.read(assembled(anthropic_api.API, [events[0], *thinking, *events[1:]]), REQUEST)
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "S"}
    assert echoed("anthropic", said, "m")["content"] == [thought, *whole["content"]]
    assert echoed("anthropic", said, "other")["content"] == whole["content"]


def test_calls_without_an_index_stay_apart_and_keep_their_signature():
    signed = {"extra_content": {"google": {"thought_signature": "S"}}}
    calls = [{"id": id, "type": "function", "function": {"name": "find", "arguments": "{}"}} for id in "ab"]
    chunks = [{"choices": [{"delta": {"tool_calls": [call]}}]} for call in (calls[0] | signed, calls[1])]
    answer = assembled(openai_api.API, [*chunks, {"choices": [{"delta": {}, "finish_reason": "stop"}]}])
    assert echoed("openai", openai_api.API.read(answer, REQUEST), "m")["tool_calls"] == [calls[0] | signed, calls[1]]


async def test_a_price_is_the_credentials_or_the_providers_or_unknown():
    tokens, maker = Tokens(1_000, 100, cache_read=500), {"baseUrl": "https://api.openai.com/v1"}
    assert (await usage_of(tokens, maker, "gpt-4o-2024-08-06")).cost_usd == 0.002875
    own = maker | {"prices": {"gpt-4o": {"input": 2, "cachedInput": 1, "output": 10}}}
    assert (await usage_of(tokens, own, "gpt-4o-2024-08-06", "gpt-4o")).cost_usd == 0.0025
    assert (await usage_of(tokens, maker, "unheard-of")).cost_usd is None
    assert (await usage_of(tokens, {"baseUrl": "https://models.example/v1"}, "gpt-4o")).cost_usd is None
    assert (await usage_of(None, own, "gpt-4o")).cost_usd is None

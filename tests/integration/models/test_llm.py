import base64

import pytest

from cauce.records.run_events import StepFailed
from cauce.records.usage import UsageNoted
from cauce.workflow.usage import Usage
from cauce.workflow.values import dumps, loads
from tests.support.mock_api import MockApi, reply
from tests.support.providers import API_KEY, NUMBER, answer_of, open_engine, says, streamed

PRICES = {"m": {"input": 2, "output": 10}}


def file(name, media_type, content):
    return {"filename": name, "contentType": media_type, "base64": base64.b64encode(content).decode()}


def noted(engine):
    return [event.usage for event in engine.events if isinstance(event, UsageNoted)]


async def test_it_asks_with_the_key_and_an_unknown_price_is_null(engine, dialect):
    node = await engine.provider(dialect, says("Hi, {{name}}."))
    output = await engine.output({"name": "Ada"}, ask=("llm", node | {"prompt": "I am {{name}}", "system": "Be kind."}))
    usage = {"inputTokens": 10, "outputTokens": 5, "costUsd": None}
    assert output == {"text": "Hi, {{name}}.", "data": None, "usage": usage}
    [request] = engine.api.requests
    assert API_KEY in request.headers["Authorization" if dialect == "openai" else "X-Api-Key"]
    assert b"I am Ada" in request.body and b"Be kind." in request.body and "stream" not in request.json()


async def test_an_answer_that_misses_the_schema_is_asked_for_again_and_all_are_counted(engine, dialect):
    answers = says("many"), says('{"number": "many"}'), says('```json\n{"number": 7}\n```')
    output = await engine.output(
        ask=("llm", await engine.provider(dialect, *answers, prices=PRICES) | {"outputSchema": NUMBER})
    )
    assert output["data"] == {"number": 7}
    assert output["usage"] == {"inputTokens": 30, "outputTokens": 15, "costUsd": 0.00021}
    assert noted(engine) == [Usage(10, 5, 0.00007)] * 3
    messages = [each for each in engine.asked()[2]["messages"] if each["role"] != "system"]
    assert [each["role"] for each in messages] == ["user", "assistant", "user", "assistant", "user"]
    assert "not JSON" in str(messages[2]) and "number: " in str(messages[4]) and "integer" in str(messages[4])


async def test_a_third_miss_fails_and_retrying_the_run_asks_once_more(engine):
    node = await engine.provider("openai", says("{}"), says("{}"), says("{}"), says('{"number": 1}'))
    failure = await engine.failure(ask=("llm", node | {"outputSchema": NUMBER}))
    assert (failure.type, loads(failure.details)["reason"]) == ("MODEL_ERROR", "outputSchema")
    assert loads((await engine.retried()).output)["data"] == {"number": 1}
    assert len(engine.asked()) == len(noted(engine)) == 4


async def test_a_list_is_asked_for_inside_an_object(engine):
    node = await engine.provider("openai", says('{"answer": [1, 2]}'))
    output = await engine.output(ask=("llm", node | {"outputSchema": {"type": "array", "items": {"type": "integer"}}}))
    assert output["data"] == [1, 2]
    assert engine.asked()[0]["response_format"]["json_schema"]["schema"]["type"] == "object"


@pytest.mark.parametrize(("ending", "reason"), [("cut off", "cutOff"), ("refused", "refused")])
async def test_a_cut_off_or_a_refusal_says_so_and_is_paid_for_once(engine, dialect, ending, reason):
    failure = await engine.failure(ask=("llm", await engine.provider(dialect, says("Well", ending=ending))))
    assert failure.type == "MODEL_ERROR" and ending in failure.message
    assert loads(failure.details).items() >= {"reason": reason, "text": "Well"}.items()
    assert noted(engine) == [Usage(10, 5, None)]


async def test_it_falls_back_in_order_and_across_providers(engine):
    node = await engine.provider("openai", reply(status=503), reply(status=503), says("No", ending="refused"))
    await engine.provider("anthropic", says("Here."), name="other")
    fallback = ["small", {"credential": "other", "model": "theirs"}]
    output = await engine.output(ask=("llm", node | {"retries": 1, "system": "Be kind.", "fallback": fallback}))
    assert (output["text"], output["usage"]["inputTokens"]) == ("Here.", 20)
    assert [each["model"] for each in engine.asked()] == ["m", "m", "small"]
    [last] = engine.asked("other")
    assert (last["model"], last["system"], len(last["messages"])) == ("theirs", "Be kind.", 1)


async def test_a_providers_error_is_quoted_without_the_key(engine):
    refusal = reply({"error": {"message": f"Incorrect API key: {API_KEY}"}}, 401)
    failure = await engine.failure(ask=("llm", await engine.provider("openai", refusal)))
    assert failure.message.endswith("answered 401: Incorrect API key: ***")
    assert API_KEY not in repr(engine.events)


async def test_a_429_slows_the_credential_and_spends_no_retry(engine):
    busy = reply(status=429, headers={"Retry-After": "0.01"})
    node = await engine.provider("openai", busy, says("Hi"), concurrency=1)
    assert (await engine.output(ask=("llm", node | {"retries": 0})))["text"] == "Hi"


@pytest.mark.parametrize("body", [b"<html>", {"choices": []}, [1], {"choices": [{"message": {"content": 7}}]}])
async def test_an_answer_in_another_format_names_the_credential(engine, body):
    failure = await engine.failure(ask=("llm", await engine.provider("openai", reply(body))))
    assert 'baseUrl of the credential "models"' in failure.message and len(engine.asked()) == 1


async def test_the_address_guard_holds():
    with MockApi() as api:
        async with open_engine(api, allow_private=False) as engine:
            failure = await engine.failure(ask=("llm", await engine.provider("openai", says("Hi"))))
    assert "CAUCE_ALLOWED_NETWORKS" in failure.message and not api.requests


async def test_files_go_with_the_prompt(engine, dialect):
    files = [
        file("a.png", "image/png", b"PNG"),
        file("b.pdf", "application/pdf", b"PDF"),
        file("c.csv", "text/csv", b"a,b"),
    ]
    node = await engine.provider(dialect, says("Seen.")) | {"files": "{{files}}"}
    await engine.output({"files": files}, ask=("llm", node))
    kinds = {"openai": ["image_url", "file", "text", "text"], "anthropic": ["image", "document", "text", "text"]}
    content = engine.asked()[0]["messages"][0]["content"]
    assert [each["type"] for each in content] == kinds[dialect] and content[2]["text"].endswith("a,b")
    failure = await engine.failure({"files": file("d.zip", "application/zip", b"PK")})
    assert '"d.zip" is application/zip' in failure.message and len(engine.asked()) == 1


async def test_options_add_to_the_request_and_take_from_it(engine):
    options = {"seed": 1, "response_format": None}
    node = await engine.provider("openai", says('{"number": 1}')) | {"outputSchema": NUMBER, "options": options}
    await engine.output(ask=("llm", node))
    assert engine.asked()[0].keys() == {"model", "messages", "seed"}


async def test_a_listener_gets_the_text_as_it_is_written(engine, dialect):
    told = engine.listen()
    output = await engine.output(ask=("llm", await engine.provider(dialect, says("Good morning"))))
    assert told == [{"type": "start"}, *({"type": "text", "text": text} for text in ("Good", " mor", "ning"))]
    assert (output["text"], output["usage"]["inputTokens"], output["usage"]["outputTokens"]) == ("Good morning", 10, 5)


async def test_a_stream_that_breaks_is_no_answer(engine, dialect):
    told, (whole, events) = engine.listen(), answer_of(dialect, "m", "Good morning")
    overloaded = {"type": "error", "error": {"message": "Overloaded"}}
    node = await engine.provider(dialect, streamed(events[:3]), streamed([*events[:3], overloaded]), reply(whole))
    assert (await engine.output(ask=("llm", node)))["text"] == "Good morning"
    first, second = (event.failure.message for event in engine.events if isinstance(event, StepFailed))
    assert "stream ended" in first and "Overloaded" in second
    assert dumps(told).count(b'"start"') == 3

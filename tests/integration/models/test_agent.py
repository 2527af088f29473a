import threading

import pytest

from cauce.logstream.codec import encode
from cauce.records.commands import Until
from cauce.records.migration import MigrateRun
from cauce.records.run_events import StepOpened
from cauce.workflow.definition.compile import compile_deployed, compile_workflow
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.limits import Limits
from cauce.workflow.renaming import rename_nodes
from cauce.workflow.values import loads
from tests.support.local import until
from tests.support.mock_api import HANG_UP, reply
from tests.support.providers import NUMBER, results_in, says

FIND = {"find": {"description": "Finds an order.", "inputSchema": NUMBER, "nextModule": "find"}}
SEVEN = ("find", {"number": 7})
ECHO = ("transform", {"output": "order {{number}}"})


async def test_whatever_goes_wrong_with_a_call_goes_back_to_the_model(engine, dialect):
    calls = [SEVEN, ("find", {}), ("find", "{not json"), ("fnid", {}), ("find", {"number": 8})]
    node = await engine.provider(dialect, says("Looking.", *calls), says("Done."))
    engine.api.route("/orders/7", reply({"note": "{{_env}}"}))
    find = ("http", {"url": engine.api.url + "/orders/{{number}}"})
    output = await engine.output(agent=("agent", node | {"tools": FIND}), find=find)
    assert (output["text"], output["usage"]["inputTokens"]) == ("Done.", 20)
    found, missing, malformed, unknown, failed = results_in(engine.asked()[1])
    assert found == '{"note":"{{_env}}"}'
    assert '"number" is a required' in missing and "{not json" in malformed and "the tools are: find" in unknown
    assert "answered 404" in failed and "no such route" in failed and "content-type" not in failed


async def test_the_calls_of_a_turn_run_side_by_side_and_answer_in_order(engine):
    node = await engine.provider("openai", says("", SEVEN, ("find", {"number": 8})), says("Done."))
    second_came = threading.Event()
    engine.api.route("/orders/7", reply("first", hold=second_came))
    engine.api.route("/orders/8", lambda _: second_came.set() or reply("second"))
    await engine.output(
        agent=("agent", node | {"tools": FIND}), find=("http", {"url": engine.api.url + "/orders/{{number}}"})
    )
    assert results_in(engine.asked()[1]) == ["first", "second"]


async def test_a_crash_during_an_approval_repeats_nothing_and_the_timeout_does_not_bound_it(engine):
    node = await engine.provider("anthropic", says("", SEVEN), says("Paid."))
    await engine.run(
        until=Until.COMMITTED,
        agent=("agent", node | {"tools": FIND, "timeout": "1m"}),
        find=("http", {"url": engine.api.route("/orders"), "nextModule": "ask"}),
        ask=("approval", {"title": "Pay?", "approvedPath": "pay"}),
        pay=("http", {"url": engine.api.route("/pay", reply("paid"))}),
    )
    await until(lambda: any(event.node == "ask" for event in engine.seen(StepOpened)))
    await engine.cluster.restart()
    await engine.answer(True)
    assert loads((await engine.ended("r1")).output)["text"] == "Paid."
    assert [request.path.rpartition("/")[2] for request in engine.api.requests] == [
        "messages",
        "orders",
        "pay",
        "messages",
    ]
    assert results_in(engine.asked()[1]) == ["paid"]
    assert [event.waiting.due_ms for event in engine.seen(StepOpened) if event.waiting.kind == "loop"] == [0]


async def test_a_retry_after_the_provider_was_down_repeats_no_tool(engine):
    node = await engine.provider("openai", says("", SEVEN), HANG_UP, says("Done.")) | {"tools": FIND, "retries": 0}
    await engine.failure(agent=("agent", node), find=("http", {"url": engine.api.route("/orders", reply("a mug"))}))
    assert loads((await engine.retried()).output)["text"] == "Done."
    assert [request.path for request in engine.api.requests].count("/orders") == 1
    assert results_in(engine.asked()[-1]) == ["a mug"]


async def test_a_run_that_is_migrated_during_a_call_goes_on_as_the_new_version_says(engine):
    node = await engine.provider("openai", says("", SEVEN), says("Done.")) | {"tools": FIND}
    ask = ("approval", {"title": "Pay?", "approvedPath": "pay"})
    await engine.run(until=Until.COMMITTED, agent=("agent", node), find=ask, pay=("transform", {"output": "old"}))
    await until(lambda: any(event.node == "find" for event in engine.seen(StepOpened)))
    mended = node | {"model": "m2", "system": "Be brief.", "tools": {"pay": FIND["find"]}}
    await engine.deploy(agent=("agent", mended), find=ask, pay=("transform", {"output": "new"}))
    await engine.call(MigrateRun("r1"))
    await engine.answer(True)
    await engine.ended("r1")
    _, last = engine.asked()
    assert (last["model"], last["messages"][0]["content"], results_in(last)) == ("m2", "Be brief.", ["new"])
    assert [tool["function"]["name"] for tool in last["tools"]] == ["pay"]


async def test_the_last_turns_tools_do_not_run_and_a_mended_retry_goes_on_from_there(engine):
    node = await engine.provider("openai", says("", SEVEN), says("", SEVEN), says("Done.")) | {"tools": FIND}
    find = ("http", {"url": engine.api.route("/orders")})
    failure = await engine.failure(agent=("agent", node | {"maxTurns": 2, "system": "Old"}), find=find)
    assert failure.type == "LIMIT_EXCEEDED" and "maxTurns" in failure.message and len(engine.api.requests) == 3
    await engine.deploy(agent=("agent", node | {"maxTurns": 3, "system": "New"}), find=find)
    assert loads((await engine.retried()).output)["usage"]["inputTokens"] == 30
    last = engine.asked()[2]
    assert (last["messages"][0]["content"], len(results_in(last)), len(last["tools"])) == ("New", 2, 1)


async def test_going_past_max_tokens_stops_it(engine):
    node = await engine.provider("openai", says("", SEVEN)) | {"tools": FIND, "maxTokens": 30}
    failure = await engine.failure(agent=("agent", node), find=ECHO)
    assert "45 tokens" in failure.message and len(engine.asked()) == 3


async def test_a_long_result_is_cut_for_the_model_alone(engine):
    node = await engine.provider("openai", says("", SEVEN), says("Done.")) | {"tools": FIND, "maxResultLength": 10}
    await engine.output(agent=("agent", node), find=("transform", {"output": "a" * 300}))
    assert results_in(engine.asked()[1]) == ["a" * 10 + "\n[Cut: these are the first 10 of 300 characters.]"]
    assert "a" * 300 in repr(engine.events)


async def test_a_fallback_on_another_api_takes_over_the_conversation(engine):
    node = await engine.provider("openai", says("", SEVEN), reply(status=400))
    await engine.provider("anthropic", says('{"number": 7}'), name="other")
    node |= {"tools": FIND, "outputSchema": NUMBER, "fallback": {"credential": "other", "model": "theirs"}}
    assert (await engine.output(agent=("agent", node), find=ECHO))["data"] == {"number": 7}
    assert results_in(engine.asked("other")[0]) == ["order 7"]


async def test_a_listener_is_told_of_calls_and_results(engine, dialect):
    told = engine.listen()
    await engine.output(
        agent=("agent", await engine.provider(dialect, says("", SEVEN), says("Done")) | {"tools": FIND}), find=ECHO
    )
    id = told[1]["id"]
    assert told == [
        {"type": "start"},
        {"type": "call", "id": id, "name": "find", "arguments": {"number": 7}},
        {"type": "start"},
        {"type": "result", "id": id, "name": "find", "failed": False},
        {"type": "text", "text": "Done"},
    ]


async def test_what_is_logged_grows_linearly_with_the_turns(engine):
    async def logged_bytes(turns):
        engine.events.clear()
        node = await engine.provider("openai", *[says("a" * 600, SEVEN)] * turns, says("Done."))
        await engine.output(
            agent=("agent", node | {"tools": FIND, "maxTurns": 100}), find=("transform", {"output": "b" * 600})
        )
        assert len(results_in(engine.asked()[-1])) == turns
        return sum(len(encode(event)) for event in engine.events)

    assert await logged_bytes(80) < 10 * await logged_bytes(8)


def workflow(tools, **nodes):
    agent = {"type": "agent", "config": {"credential": "models", "model": "m", "prompt": "Hi", "tools": tools}}
    return {"name": "w", "start": "agent", "modules": {"agent": agent, **nodes}}


def test_a_tool_at_an_api_node_describes_itself_also_once_it_is_stored():
    body = {"channel": "#support", "text": "{{text}}", "thread_ts": "{{thread ?? null}}"}
    post = {
        "type": "api",
        "config": {"connector": "slack", "operation": "postMessage", "credential": "c", "body": body},
    }
    written = compile_workflow(workflow({"post": {"nextModule": "post"}}, post=post), Limits())
    [offer] = written.nodes["agent"].config.settings["tools"]
    schema = offer["inputSchema"]
    assert "message" in offer["description"] and schema["required"] == ["text"]
    assert {name: field["type"] for name, field in schema["properties"].items()} == {
        "text": "string",
        "thread": "string",
    }
    assert compile_deployed(loads(written.stored())).nodes["agent"].config.settings["tools"] == [offer]


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ({"find order": {"nextModule": "end"}}, "providers take up to 64"),
        ({"find": {"nextModule": "nowhere"}}, 'no node "nowhere"'),
        ({"find": {"nextModule": []}}, "the node at which the tool starts"),
        ({"find": {"nextModule": "end", "inputSchema": {"type": "array"}}}, "arguments are an object"),
        ({"find": {"nextModule": "end", "inputSchema": {"type": "objetc"}}}, "not a valid JSON Schema"),
    ],
)
def test_a_tools_mistakes_are_found_on_deploying(tools, message):
    with pytest.raises(DefinitionError, match=message):
        compile_workflow(workflow(tools, end={"type": "end"}), Limits())


def test_renaming_a_node_follows_its_tool_and_leaves_schemas_alone():
    tool = {"nextModule": "end", "description": "{{steps.end}}", "inputSchema": {"title": "{{steps.end}}"}}
    renamed = rename_nodes(workflow({"find": tool}, end={"type": "end"}), {"end": "last"}, {})
    assert renamed["modules"]["agent"]["config"]["tools"]["find"] == tool | {"nextModule": "last"}

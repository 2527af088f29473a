import pytest

from cauce.workflow.actions import AwaitMessage, OfferTask, OpenScopes, Publish, Sleep, StartChild, UseVariable
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.templates import StaticContext
from tests.support.definitions import node, run_node

YES, NO = {"field": "n", "value": 1}, {"field": "n", "value": 2}
ROUTES = [NO | {"nextModule": "c"}, YES | {"nextModule": "a"}, YES | {"nextModule": ["a", "b"]}]


@pytest.mark.parametrize("kind", ["start", "end", "decision", "switch", "logger", "respond"])
def test_passing_data_on_makes_no_copy(kind):
    data = {"n": 1}
    assert run_node(node(kind), data)["data"] is data


@pytest.mark.parametrize(
    ("entry", "data", "output"),
    [
        (node("start", initialData={"a": 1, "b": 2}), {"b": 3}, {"a": 1, "b": 3}),
        (node("start", initialData=[1]), {}, [1]),
        (node("start", initialData={"a": 1}), None, {"a": 1}),
        (node("start", initialData={"a": 1}), [], []),
        (node("transform", output={"b": "{{a + 1}}"}), {"a": 1}, {"b": 2}),
        (node("transform", output={"b": "{{a + 1}}"}, keepInput=True), {"a": 1, "b": 0}, {"a": 1, "b": 2}),
        (node("merge"), {"merged": {"a": 1}, "mergedResult": [1]}, {"merged": {"a": 1}, "mergedResult": [1]}),
        (node("merge", collect=False), {"merged": {"a": 1}, "mergedResult": [1]}, {"count": 1}),
        (node("merge", collect=False), {"count": 9}, {"count": 9}),
    ],
)
def test_outputs(entry, data, output):
    before = repr(data)
    assert run_node(entry, data)["data"] == output
    assert repr(data) == before


@pytest.mark.parametrize(
    ("config", "holds"),
    [
        ({}, True),
        ({"match": "any"}, True),
        ({"conditions": [YES, NO]}, False),
        ({"conditions": [YES, YES]}, True),
        ({"conditions": [NO, YES], "match": "ANY"}, True),
        ({"conditions": [NO, NO], "match": "any"}, False),
        ({"condition": " {{n > 0}}\n"}, True),
        ({"condition": "{{gone}}"}, False),
        ({"condition": "false"}, False),
    ],
)
def test_decision(config, holds):
    result = run_node(node("decision", truePath="a", falsePath="b", **config), {"n": 1})
    assert result["nextModule"] == (("a",) if holds else ("b",))


@pytest.mark.parametrize(
    ("entry", "targets"),
    [
        (node("end", "a"), ()),
        (node("decision", "a", conditions=[YES]), ("a",)),
        (node("decision", "a", conditions=[NO]), ()),
        (node("switch", routes=ROUTES), ("a",)),
        (node("switch", routes=ROUTES, mode="all_matches"), ("a", "b")),
        (node("switch", routes=[NO], defaultPath="c"), ("c",)),
        (node("switch", routes=[YES], defaultPath="c"), ()),
    ],
)
def test_routing(entry, targets):
    assert run_node(entry, {"n": 1})["nextModule"] == targets


def test_iterator():
    assert run_node(node("iterator"), [1, 2])["_action"] == OpenScopes([1, 2], 1)
    entry = node("iterator", items="{{rows}}", batchSize="2", concurrency="{{lanes}}")
    assert run_node(entry, {"rows": [1, 2, 3], "lanes": 4})["_action"] == OpenScopes([[1, 2], [3]], 4)
    with pytest.raises(NodeError, match="CAUCE_MAX_ITERATOR_ITEMS"):
        run_node(node("iterator"), [1, 2], StaticContext(input=[1, 2], limits=Limits(max_iterator_items=1)))


def test_logger():
    context = StaticContext(input={"n": 1})
    run_node(node("logger"), context.input, context)
    run_node(node("logger", level="warn", message="n is {{n}}"), context.input, context)
    assert context.traces == [("INFO", '{"n":1}'), ("WARN", "n is 1")]


DATA = {"id": 7, "wait": "2m"}


@pytest.mark.parametrize(
    ("entry", "action"),
    [
        (node("delay", duration=0), Sleep(500)),
        (node("delay", duration="{{wait}}"), Sleep(120_500)),
        (node("delay", until="1970-01-01T01:00:01+01:00"), Sleep(1000)),
        (node("delay", until="1970-01-02"), Sleep(86_400_000)),
        (node("delay", until="Jan 1, 1970 1:00 PM CET"), Sleep(43_200_000)),
        (node("delay", until=1_900_000_000_000), Sleep(1_900_000_000_000)),
        (node("variable", key="k{{id}}"), UseVariable("get", "k7")),
        (node("variable", action="set", key="k", value=None), UseVariable("set", "k", None)),
        (node("variable", action="increment", key="k"), UseVariable("increment", "k", 1)),
        (node("variable", action="increment", key="k", value="-2"), UseVariable("increment", "k", -2)),
        (node("subworkflow", workflow="w{{id}}"), StartChild("w7", DATA, True)),
        (node("subworkflow", workflow="w", input=None, wait="false"), StartChild("w", None, False)),
        (node("wait", message="paid"), AwaitMessage("paid", "", None)),
        (node("wait", message="paid", key="{{id}}", timeout=1, timeoutPath="a"), AwaitMessage("paid", "7", ("a",))),
        (node("publish", message="paid", key="{{id}}"), Publish("paid", "7", DATA, 3_600_000)),
        (node("publish", message="paid", data=1, ttl="{{wait}}"), Publish("paid", "", 1, 120_000)),
        (node("task", taskType="resize", input="{{id}}"), OfferTask("resize", 7)),
    ],
)
def test_actions(entry, action):
    assert run_node(entry, DATA, StaticContext(input=DATA, now_ms=500)) == {"_action": action}


@pytest.mark.parametrize(
    ("entry", "data", "kind", "message"),
    [
        (node("fail", errorType="NO_STOCK", message="none of {{id}}"), DATA, "NO_STOCK", "none of 7"),
        (node("fail"), DATA, "UNKNOWN_ERROR", "fail node"),
        (node("transform", output={}, keepInput=True), [1], "TEMPLATE_ERROR", "the input is [1]"),
        (node("iterator"), None, "EMPTY_INPUT_DATA", "expected a list"),
        (node("iterator"), {"rows": []}, "TEMPLATE_ERROR", 'its field "rows" is one'),
        (node("delay", until="{{_input}}"), "203005110900", "TEMPLATE_ERROR", "expected an ISO time"),
        (node("delay", until="{{_input}}"), "2030-05-11+02:00", "TEMPLATE_ERROR", "expected an ISO time"),
        (node("delay", until="{{_input}}"), "+010000-01-01T00:00Z", "TEMPLATE_ERROR", "expected an ISO time"),
        (node("delay", duration="{{_input}}"), "soon", "TEMPLATE_ERROR", 'duration: "soon" is not a duration'),
        (node("wait", message="m", key="{{_input}}"), None, "TEMPLATE_ERROR", "key: expected text, found null"),
        (node("variable", action="increment", key="k", value="{{wait}}"), DATA, "TEMPLATE_ERROR", "a number to add"),
    ],
)
def test_failures_are_final(entry, data, kind, message):
    with pytest.raises(NodeError) as failed:
        run_node(entry, data)
    assert (failed.value.type, failed.value.retryable) == (kind, False) and message in failed.value.message

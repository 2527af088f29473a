import copy
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.workflow.definition.load import load_document
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.limits import Limits
from cauce.workflow.values import dumps
from tests.support.definitions import LIMITS, alone, compiled, definition, node, problems


def test_every_mistake_is_reported_at_once():
    modules = {
        "begin": node("start", ["check", "chekc"], lable="x"),
        "check": node("decision", conditions=[{"field": "a", "operator": "equal", "vaule": 1}]),
        "a b": node("transform", output={"x": ["{{1 +}}", "{{steps.begn.a}}"], "{{": 1}),
        "log": node("loger", "gone"),
    }
    webhook = {"auth": "stripe", "mode": "asnyc"}
    found = dict(problems(definition(modules, start="begni", timezone="Europe/Madird", paralel=True, webhook=webhook)))
    expected = {
        "start": ("begni", '"begin"'),
        "timezone": ("Europe/Madird", '"Europe/Madrid"'),
        "webhook.credential": ("stripe",),
        "webhook.mode": ("asnyc", '"async"'),
        "paralel": ("paralel", '"parallel"'),
        "modules.begin.config.nextModule[1]": ("chekc", '"check"'),
        "modules.begin.config.lable": ("lable", '"label"'),
        "modules.check.config.conditions[0].operator": ('"equal"', '"equals"'),
        "modules.check.config.conditions[0].vaule": ("vaule", '"value"'),
        'modules["a b"].config.output.x[0]': ("1 +",),
        'modules["a b"].config.output.x[1]': ("begn", '"begin"'),
        'modules["a b"].config.output["{{"]': ("}}",),
        "modules.log.type": ("loger", '"logger"'),
        "modules.log.config.nextModule": ("gone",),
    }
    assert found.keys() == expected.keys()
    assert [path for path, parts in expected.items() if not all(part in found[path] for part in parts)] == []


def test_values_are_lenient():
    entry = node("LOGGER", 7, level="Warn", retries="3", continueOnError="true", errorPath="", retryDelay="1h30m")
    workflow = compiled(definition({"n": entry, "7": {"type": "end", "position": {"x": 1, "y": 2}}}, id=123))
    config = workflow.nodes["n"].config
    assert (config.level, config.retries, config.continue_on_error) == ("WARN", 3, True)
    assert (config.next_module, config.error_path, config.retry_delay_ms) == (("7",), (), 5_400_000)


@pytest.mark.parametrize(
    ("written", "ms"),
    [("250ms", 250), ("10S", 10_000), ("1h 30m", 5_400_000), ("7d", 604_800_000), (1.5, 1500), ("2", 2000)],
)
def test_durations(written, ms):
    assert compiled(alone(node("end", timeout=written))).nodes["n"].config.timeout_ms == ms


@pytest.mark.parametrize("name", ["pedidos-año_2.v1", "注文", "आदेश"])
def test_names_in_any_script(name):
    assert compiled(alone(node("end"), name=name)).name == name


@pytest.mark.parametrize(
    ("top", "path", "expected"),
    [
        *[({"name": name}, "name", "not a valid name") for name in ("a b", "a/b", "..")],
        ({"name": "a\0"}, "name", "control character"),
        ({"name": "a" * 201}, "name", "1 to 200"),
        ({"variables": {"a\n": 1}}, 'variables["a\\n"]', "control character"),
        *[({"schedule": cron}, "schedule", cron) for cron in ("0 0 31 2 *", "R * * * *", "H * * * *", "61 * * * *")],
        *[({"schedule": cron}, "schedule", "five fields") for cron in ("* * * *", "* * * * * * 2030", "@reboot")],
        ({"timezone": "localtime"}, "timezone", "unknown time zone"),
        *[({"timeout": value}, "timeout", "duration") for value in ("soon", "1y", -1, 0, True, 10**400, "999999d")],
        *[({"maxSteps": value}, "maxSteps", "whole number") for value in (0, 1.5, True, "1e999")],
        ({"parallel": "maybe"}, "parallel", 'expected true or false, found "maybe"'),
        ({"concurrency": {}}, "concurrency.limit", "required"),
        ({"concurrency": {"limit": 1, "key": "{{steps.a.x}}"}}, "concurrency.key", "before the run starts"),
        ({"webhook": {"auth": "github"}}, "webhook.credential", 'needs a "credential"'),
        ({"webhook": {"credential": "hook"}}, "webhook.credential", "uses no credential"),
        ({"webhook": {"auth": "hmac", "credential": "hook"}}, "webhook.signature", 'needs a "signature"'),
        ({"webhook": {"methods": ["post", "psot"]}}, "webhook.methods[1]", '"POST"'),
        ({"webhook": {"cors": "https://a.example/app"}}, "webhook.cors[0]", "not an origin"),
        ({"webhook": {"timeuot": 1}}, "webhook.timeuot", '"timeout"'),
        ({"inputSchema": {"type": "objct"}}, "inputSchema.type", "objct"),
        ({"inputSchema": "text"}, "inputSchema", "expected a JSON Schema"),
        ({"inputSchema": {"$ref": "#/$defs/gone"}}, "inputSchema", "gone"),
    ],
)
def test_a_wrong_top_level_key(top, path, expected):
    ((found_path, message),) = problems(alone(node("end"), **top))
    assert found_path == path and expected in message


@pytest.mark.parametrize(
    ("entry", "path", "expected"),
    [
        ("end", "", "expected an object"),
        ({}, ".type", "required"),
        ({"type": "end", "config": []}, ".config", "expected an object"),
        ({"type": "start", "nextModule": "a"}, ".nextModule", 'belongs inside "config"'),
        (node("start", {"a": 1}), ".config.nextModule", "expected a node's id"),
        (node("transform"), ".config.output", "required"),
        (node("transform", output="{{@Nobody.a}}"), ".config.output", 'no node has the label "Nobody"'),
        (node("transform", output="{{var.a}}"), ".config.output", "no memory"),
        (node("end", _stopflowprocess="{{a}} > 1"), ".config._stopflowprocess", "one whole template"),
        (node("decision", condition="{{a}} > 1"), ".config.condition", "one whole template"),
        (node("decision", condition=True, conditions=[{"field": "a", "value": 1}]), ".config.condition", "not both"),
        (node("decision", conditions=[{"field": "a", "operator": ">"}]), ".config.conditions[0].value", "needs"),
        (node("switch", routes=[{"field": "a", "operator": "regex", "value": "("}]), ".config.routes[0].value", "RE2"),
        (node("switch", routes=[{"field": "steps.z.a", "value": 1}]), ".config.routes[0].field", 'no node "z"'),
        (node("iterator", items="rows"), ".config.items", "{{rows}}"),
        (node("merge", iterator="a"), ".config.iterator", 'no iterator "a"'),
        (node("delay"), ".config", '"duration" or "until"'),
        (node("delay", until=1_900_000_000), ".config.until", "milliseconds"),
        (node("wait", message="m", timeoutPath="a"), ".config.timeoutPath", '"timeout"'),
        (node("variable", key="k", value=1), ".config.value", 'takes no "value"'),
        (node("variable", action="set", key="k"), ".config.value", 'needs a "value"'),
        (node("variable", action="increment", key="k", value="x"), ".config.value", "number"),
        (node("subworkflow", workflow="a b"), ".config.workflow", "not a valid name"),
        (node("respond", status=99), ".config.status", "200 to 599"),
        (node("respond", headers={"a b": "c"}), '.config.headers["a b"]', "header name"),
        (node("respond", headers={"Content-Length": 1}), ".config.headers.Content-Length", "set by the server"),
        (node("respond", headers={"A": "b\r\nc"}), ".config.headers.A", "line break"),
    ],
)
def test_a_wrong_node(entry, path, expected):
    ((found_path, message),) = problems(alone(entry))
    assert found_path == f"modules.n{path}" and expected in message


def test_webhook_options():
    written = {
        "auth": "HMAC",
        "credential": "k",
        "signature": {"header": "X-Sig"},
        "methods": "get, Post",
        "cors": True,
    }
    options = compiled(alone(node("end"), webhook=written, schedule=" 0  9 * * THU,FRI", timezone="asia/tokyo")).options
    assert (options.webhook.auth, options.webhook.methods, options.webhook.cors) == ("hmac", ("GET", "POST"), ("*",))
    assert (options.webhook.timeout_ms, options.schedule, options.timezone) == (30_000, "0 9 * * THU,FRI", "Asia/Tokyo")


def test_a_shared_label_is_a_mistake_only_when_used():
    modules = {"a": node("end", label="Get it"), "b": node("end", label="Get_it"), "c": node("end", label="Own one")}
    assert compiled(definition(modules)).nodes_by_label == {"Own_one": "c"}
    ((_, message),) = problems(definition(modules | {"d": node("transform", output="{{@Get_it.x}}")}))
    assert 'several nodes, ["a", "b"]' in message


def test_targets_cover_every_path():
    entry = node("switch", routes=[{"field": "x", "value": 1, "nextModule": "a"}], defaultPath="b", errorPath="c")
    assert compiled(alone(entry)).nodes["n"].targets == {"a", "b", "c"}


@pytest.mark.parametrize(("output", "reads"), [("{{var.x}}", True), ("{{count}}", True), ("{{other}}", False)])
def test_memory_is_loaded_only_if_it_is_read(output, reads):
    assert compiled(alone(node("transform", output=output), variables={"count": 0})).reads_memory is reads


def test_input_schema():
    schema = {"required": ["id"], "properties": {"tags": {"items": {"type": "integer"}}}}

    def check(data):
        return compiled(alone(node("end"), inputSchema=schema)).check_input.mistakes(dumps(data), LIMITS)

    assert check({"id": 1, "tags": [2**80]}) == []
    found = dict(check({"tags": [1, "x" * 10_000]}))
    assert found.keys() == {"", "tags[1]"} and found["tags[1]"].endswith('"integer"') and len(found["tags[1]"]) < 400


def test_input_schema_reads_no_other_document(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    ((_, message),) = problems(alone(node("end"), inputSchema={"$ref": (tmp_path / "other.json").as_uri()}))
    assert "never fetched" in message


def test_limits():
    assert "CAUCE_MAX_NODES" in problems(alone(node("end")), Limits(max_nodes=3))[0][1]
    assert "CAUCE_MAX_DEFINITION_BYTES" in problems(alone(node("end")), Limits(max_definition_bytes=9))[0][1]


def test_thousands_of_mistakes_are_all_reported():
    assert len(problems(definition({f"node_{n}": node("start", f"nod_{n}") for n in range(5000)}))) == 5000


def test_a_mistake_at_the_greatest_depth():
    output = "{{1 +}}"
    for _ in range(196):
        output = [output]
    assert problems(alone(node("transform", output=output)))[0][0].endswith("[0]" * 196)


def test_the_manual_has_valid_examples():
    examples = re.findall(r"```yaml\n(.*?)```", (Path(__file__).parents[3] / "docs/workflows.md").read_text(), re.S)
    names = [compiled(load_document(text.encode(), LIMITS, yaml=True)).name for text in examples]
    assert names == ["low-stock", "line-totals"]


SAMPLE = definition(
    {
        "i": node("iterator", "d", items=[1], batchSize=2, label="Each"),
        "d": node("switch", routes=[{"field": "a", "operator": "regex", "value": "a", "nextModule": ["w"]}]),
        "w": node("delay", "r", until="2030-01-01"),
        "r": node("respond", "m", status=200, headers={"A": "b"}),
        "m": node("merge", iterator="i"),
    },
    schedule="* * * * *",
    timezone="UTC",
    webhook={"auth": "hmac", "credential": "c", "signature": {"header": "H"}, "cors": ["*"], "methods": ["GET"]},
    variables={"a": 1},
    inputSchema={"type": "object"},
)


def places(value, path=()):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(child, (*path, key))


ODD_VALUES = [None, True, -1, 1.5, 10**400, "", " ", "\x1b[2J", "{{", "{{a}}", "i", "@x", [], [[]], {}, {"\0": None}]


@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.sampled_from(list(places(SAMPLE))), st.sampled_from(ODD_VALUES))
def test_any_value_anywhere_compiles_or_gets_a_printable_refusal(place, value):
    parent = document = copy.deepcopy(SAMPLE)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    try:
        assert compiled(document).nodes.keys() == SAMPLE["modules"].keys()
    except DefinitionError as error:
        assert error.problems and all(problem.path and str(problem).isprintable() for problem in error.problems)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("0-0 9-9 * * *", "0 9 * * *"),
        ("0 09-9/2,1-11 * jan-JAN SUN-SUN", "0 9,1-11 * jan SUN"),
        ("0-10 1-12 * * 0-7", "0-10 1-12 * * 0-7"),
        ("@daily", "@daily"),
    ],
)
def test_a_cron_range_of_one_is_that_value_alone(written, read):
    assert compiled(definition({"a": node("end")}, schedule=written)).options.schedule == read

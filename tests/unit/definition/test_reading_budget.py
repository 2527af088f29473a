"""Reading a definition ends soon, whatever it holds."""

import json
import random

import pytest

from cauce.workflow.definition.compile import compile_deployed, compile_workflow
from cauce.workflow.definition.load import load_document
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import parse_json
from cauce.workflow.wording import show
from tests.support.definitions import alone, chain, definition, node, problems

TIGHT = Limits(max_definition_steps=100_000)
TOO_COMPLEX = "too complex: reading it takes more steps than the limit of 100,000 (CAUCE_MAX_DEFINITION_STEPS)"


def output(value):
    return alone(node("transform", output=value))


def conditions(given):
    return alone(node("decision", conditions=given))


def nested(value, depth):
    return nested([value], depth - 1) if depth else value


COMPLEX = {
    "expressions": output("{{a}}" * 5_000),
    "tokens": output("{{[" + "1," * 5_000 + "]}}"),
    "values": output([1] * 100_000),
    "patterns": output([f"{{{{/\\pL{{9}}{n}/.test(a)}}}}" for n in range(50)]),
    "path": conditions([{"field": "a." * 9_000 + "a", "value": 1}]),
    "patterns of conditions": conditions([{"field": "a", "operator": "regex", "value": r"\pL{9}"}] * 50),
    "empty conditions": conditions([{}] * 10_000),
    "unknown functions": output(["{{nope()}}"] * 300),
    "a deep mistake": output(nested(["{{a}}"] * 100 + ["{{"], 100)),
    "unknown keys": alone(node("end", **{f"nextModul{n}": 1 for n in range(1000)})),
    "unknown targets": alone(node("start", ["x"] * 5_000)),
    "loops that share a body": definition(
        {f"i{n}": node("iterator", "b0") for n in range(100)}
        | {f"b{n}": node("start", [f"b{m}" for m in range(n + 1, 50)]) for n in range(50)}
    ),
}


@pytest.mark.parametrize("case", COMPLEX)
def test_a_complex_definition_names_the_limit(case):
    *mistakes, (path, message) = problems(COMPLEX[case], TIGHT)
    assert path == "" and message.endswith(TOO_COMPLEX)
    assert len(mistakes) <= 100


def test_the_mistakes_found_before_the_limit_are_told():
    assert "unknown key" in problems(COMPLEX["unknown keys"], TIGHT)[0][1]


def test_the_limit_does_not_apply_to_what_is_deployed():
    problems(COMPLEX["expressions"], TIGHT)
    assert "n" in compile_deployed(COMPLEX["expressions"]).nodes


def test_the_most_nodes_fit_with_ordinary_templates():
    each = node("transform", output={"total": "{{order.total * 2}}", "text": "Dear {{name}}, {{steps.n0.id}} is sent"})
    assert len(compile_workflow(chain(*[each] * 4_999), Limits()).nodes) == 5_000


DIRECTIVES = "".join(f"%TAG !a{n}! x\n" for n in range(3_000)) + "---\na: 1"


@pytest.mark.parametrize(
    "text", [b"[" + b"1," * 20_000 + b"]", DIRECTIVES.encode(), DIRECTIVES.encode("utf-16")], ids=len
)
def test_complex_yaml_names_the_limit(text):
    with pytest.raises(DefinitionError) as refused:
        load_document(text, TIGHT, yaml=True)
    assert str(refused.value).endswith(TOO_COMPLEX)


@pytest.mark.parametrize("yaml", [False, True])
def test_only_the_first_duplicate_keys_are_listed(yaml):
    text = "{" + ", ".join(f'"{n}": 1, "{n}": 2' for n in range(500)) + "}"
    with pytest.raises(DefinitionError) as refused:
        load_document(text.encode(), TIGHT, yaml=yaml)
    assert len(refused.value.problems) == 100


def test_a_value_is_shown_without_reading_all_of_it():
    assert show([*range(99), {("no JSON key",): 1}]) == json.dumps([*range(99)])[:80] + "…"
    assert [show("x" * length)[-2:] for length in (78, 79, 80, 81)] == ['x"', "x…", "x…", "x…"]


def test_depth_is_told_from_the_text_whatever_its_strings_hold():
    draw = random.Random(0)

    def text():
        return "".join(draw.choices('[]{}"\\n', k=draw.randrange(6)))

    def value(depth):
        items = [text(), value(depth - 1), value(draw.randrange(depth) // 2)] if depth else None
        return text() if not items else draw.choice([items, {text() + str(n): each for n, each in enumerate(items)}])

    for depth in [*range(2, 12)] * 30:
        data = json.dumps(value(depth))
        assert parse_json(data, Limits(max_json_depth=depth)) == json.loads(data)
        with pytest.raises(NodeError, match="CAUCE_MAX_JSON_DEPTH"):
            parse_json(data, Limits(max_json_depth=depth - 1))

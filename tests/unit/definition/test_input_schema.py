"""A check against `inputSchema` ends soon, and gives the same answer wherever it runs."""

import random

import pytest

from cauce.workflow.definition.compile import compile_deployed
from cauce.workflow.definition.input_schema import compile_input_schema
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import dumps, loads
from tests.support.definitions import alone, node, problems

LIMITS = Limits(max_check_seconds=0.1)
ORDER = {
    "required": ["id"],
    "properties": {"id": {"format": "uuid"}, "lines": {"items": {"$ref": "#/$defs/line"}}},
    "$defs": {"line": {"properties": {"count": {"type": "integer"}, "sku": {"pattern": r"^[A-Z]{3}-\d+$"}}}},
}
ID = "00000000-0000-4000-8000-000000000000"


def bomb(twice=lambda reference: {"allOf": [reference] * 2}):
    links = {f"d{n}": twice({"$ref": f"#/$defs/d{n + 1}"}) for n in range(40)}
    return {"$ref": "#/$defs/d0", "$defs": links | {"d40": {"minLength": 1}}}


SLOW = {
    "pattern": ({"pattern": "(a|b)*a(a|b){200}c"}, "".join(random.Random(0).choices("ab", k=2_000_000))),
    "references": (bomb(), "a"),
    "references in a resource": ({"properties": {"a": bomb() | {"$id": "urn:a"}}, "$defs": {"d0": {}}}, {"a": "a"}),
    "references by name": (
        bomb(lambda reference: {"dependentSchemas": {"properties": reference, "b": reference}}),
        {"properties": 1, "b": 1},
    ),
    "uniqueItems": ({"uniqueItems": True}, [10**30 + n for n in range(50_000)]),
    "enum": ({"items": {"enum": [[n] for n in range(5_000)]}}, [[4_999]] * 100_000),
    "multipleOf": ({"items": {"multipleOf": 1e-300}}, [1e300] * 50_000),
}


@pytest.mark.parametrize("case", SLOW)
def test_a_slow_check_names_the_limit(case):
    schema, data = SLOW[case]
    check, text = compile_input_schema(schema, LIMITS), dumps(data)
    assert not check.accepts_at_once(data, text) and not check.is_quick(text)
    with pytest.raises(NodeError, match=r"inputSchema takes more seconds .*CAUCE_MAX_CHECK_SECONDS"):
        check.mistakes(text, LIMITS)


def test_with_too_many_mistakes_to_list_the_first_is_told():
    check = compile_input_schema({"items": {"required": list(map(str, range(100)))}}, LIMITS)
    assert check.mistakes(dumps([{}] * 100_000), LIMITS) == [("[0]", '"0" is a required property')]


def test_a_schema_that_is_slow_to_compile_is_refused_but_never_compiled_by_an_engine():
    document = alone(node("end"), inputSchema={"allOf": [{"pattern": rf"\p{{L}}{{100}}{n}"} for n in range(3000)]})
    [(path, message)] = problems(document, LIMITS)
    assert path == "inputSchema" and "CAUCE_MAX_CHECK_SECONDS" in message
    assert not compile_deployed(document).check_input.is_quick(b"{}")


def test_a_mistake_in_a_heavy_schema_is_told_as_in_a_light_one():
    light = {"properties": {"a": {"type": "text"}}}
    assert problems(alone(node("end"), inputSchema=light | {"items": {"$ref": "#"}})) == problems(
        alone(node("end"), inputSchema=light)
    )


def test_an_ordinary_input_is_accepted_in_this_process():
    data = {"id": ID, "lines": [{"count": 2**70, "sku": "ABC-1"}] * 200}
    assert compile_input_schema(ORDER, LIMITS).accepts_at_once(data, dumps(data))


@pytest.mark.parametrize("padding", [0, 1_000_000])
def test_the_answer_does_not_depend_on_the_size(padding):
    limits = Limits()
    check = compile_input_schema(ORDER | {"additionalProperties": {"type": "integer", "minimum": 2**70}}, limits)
    data = {"id": ID, "lines": [{"note": "x" * padding}], "n": str(2**70)}
    assert check.is_quick(dumps(data)) == (not padding)
    assert check.mistakes(dumps(data), limits) == [("n", f'"{2**70}" is not of type "integer"')]
    read = check.with_texts_read(dumps(data), {"n"}, limits)
    assert (loads(read), check.mistakes(read, limits)) == (data | {"n": 2**70}, [])

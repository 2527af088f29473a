import pytest

from cauce.workflow.definition.input_schema import compile_input_schema
from cauce.workflow.values import dumps, loads
from tests.support.definitions import LIMITS

INTEGER, BOOLEAN = {"type": "integer"}, {"type": "boolean"}


def read(schema, text, name="a"):
    check = compile_input_schema({"properties": {name: schema}, "$defs": {"count": INTEGER}}, LIMITS)
    data = check.with_texts_read(dumps({name: text}), {name}, LIMITS)
    return loads(data), [message for _, message in check.mistakes(data, LIMITS)]


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (INTEGER, " -007 ", -7),
        (INTEGER, "123456789012345678901234567890", 123456789012345678901234567890),
        ({"type": "number"}, ".5e1", 5.0),
        ({"$ref": "#/$defs/count"}, "3", 3),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "3", 3),
        ({"enum": [1, 2]}, "2", 2),
        (BOOLEAN, "on", True),
        (BOOLEAN, "False", False),
        (BOOLEAN, "1", True),
        ({"const": True}, "true", True),
        ({"type": ["string", "integer"]}, "007", "007"),
        ({"type": "array"}, "1", ["1"]),
        ({"type": "array", "items": INTEGER}, "1", [1]),
        ({"type": "array", "items": BOOLEAN}, ["1", "no"], [True, False]),
    ],
)
@pytest.mark.parametrize("name", ["a", "1"])
def test_text_becomes_what_the_schema_wants(schema, text, value, name):
    assert repr(read(schema, text, name)) == repr(({name: value}, []))


@pytest.mark.parametrize("text", ["1,5", "1 000", "0x10", "1_0", "NaN", "1e999", "٣", "true", "9" * 5000, ["1", "2"]])
def test_text_that_is_no_plain_number_is_refused_as_it_came(text):
    data, errors = read({"type": "number"}, text)
    assert data == {"a": text} and "not of type" in errors[0]


def test_a_number_is_judged_as_a_number():
    assert "minimum" in read(INTEGER | {"minimum": 10}, "5")[1][0]


def test_a_field_left_blank_is_absent_unless_it_may_be_text():
    assert [read(schema, "") for schema in (INTEGER, {"type": "string"})] == [({}, []), ({"a": ""}, [])]

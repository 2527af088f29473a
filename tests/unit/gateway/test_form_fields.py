"""What a schema's form asks for, what it makes of what is typed, and how it words a mistake."""

import pytest

from cauce.gateway.pages.controls import each_of
from cauce.gateway.pages.fields import Fields
from cauce.workflow.definition.input_schema import compile_input_schema
from cauce.workflow.limits import Limits

EMAIL = {"type": "string", "format": "email"}
TERMS = {"type": "boolean", "const": True}


def read(schema, posted, **options):
    fields = Fields(schema)
    return fields.read(posted, compile_input_schema(schema, None), Limits(), **options), fields.errors


def only(field):
    return {
        "properties": {"a": field},
        "required": ["a"],
        "$defs": {"x": {"$ref": "#/$defs/y"}, "y": {"type": "integer"}},
    }


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        ({"$ref": "#/$defs/x"}, "5", 5),
        ({"anyOf": [{"type": "null"}, {"type": "integer"}]}, "5", 5),
        ({"allOf": [{"type": "number"}, {"minimum": 1}]}, "1.5", 1.5),
        ({"oneOf": [{"const": 1, "title": "One"}, {"const": 2}]}, "1", 1),
        ({"enum": [True, False]}, "false", False),
        ({"const": "order"}, "tampered", "order"),
        ({"format": "date-time"}, "2030-01-31T09:30", "2030-01-31T09:30:00Z"),
        ({"format": "date-time"}, "2030-01-31T09:30:00+01:00", "2030-01-31T09:30:00+01:00"),
        ({"format": "time"}, "09:30", "09:30:00Z"),
        (TERMS, "on", True),
    ],
)
def test_what_is_typed_becomes_what_the_schema_wants(field, typed, value):
    assert read(only(field), {"a": typed}) == ({"a": value}, [])


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        (EMAIL, "x", "Enter an email address, such as name@example.com."),
        ({"type": "integer", "maximum": 9}, "12", "Enter 9 or less."),
        ({"type": "integer"}, "1.5", "Enter a whole number, such as 1200."),
        ({"type": "number", "exclusiveMinimum": 0}, "0", "Enter more than 0."),
        ({"type": "number", "multipleOf": 5}, "7", "Enter a multiple of 5."),
        ({"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 3}]}, "1", "Enter 3 or more."),
        ({"format": "password", "minLength": 8}, "hunter2", "Enter 8 or more characters."),
        ({"pattern": "^[A-Z]{3}$", "examples": ["MAD"]}, "x", "Enter it in the form of MAD."),
        ({"type": "array", "items": {"enum": ["x", "y"]}, "minItems": 1}, [], "Choose at least one."),
        ({"type": "array", "items": {"enum": ["x", "y"]}, "maxItems": 1}, ["x", "y"], "Choose at most 1."),
        ({"type": "array", "items": EMAIL}, "a@b.es\n\nzz", "“zz” will not do. Enter an email address, such as"),
        ({"type": "array", "items": {"type": "object", "required": ["n"]}}, "[{}]", 'At [0]: "n" is a required'),
        (TERMS, [], "Tick this to go on."),
    ],
)
def test_a_mistake_says_what_to_do(field, typed, message):
    [(name, told)] = read(only(field), {"a": typed})[1]
    assert name == "a" and told.startswith(message)


@pytest.mark.parametrize(
    "schema",
    [
        {"required": ["a", "b"]},
        {"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}, "required": ["b"]}]},
        {"properties": {"a": {}, "b": {}}, "dependentRequired": {"a": ["b"]}},
        {"properties": {"a": {}, "b": {}}, "if": {"required": ["a"]}, "then": {"required": ["b"]}},
    ],
)
def test_whatever_is_required_has_a_field_that_says_so(schema):
    assert read(schema, {"a": "x"})[1] == [("b", "Fill this in.")]


def test_no_key_is_taken_for_another_or_for_a_field_of_the_page():
    schema = {"properties": {"a": {"properties": {"b": {}}}, "a.b": {"minLength": 2}, "_decision": {}, "": {}}}
    names = [each.name for each in each_of(Fields(schema).controls)]
    data, errors = read(schema, dict(zip(names, "01234", strict=True)) | {"_decision": "approve"})
    assert data == {"a": {"b": "1"}, "a.b": "2", "_decision": "3", "": "4"}
    assert [name for name, _ in errors] == [names[2]]


def test_a_default_alone_does_not_begin_an_optional_group():
    schema = {"properties": {"to": {"properties": {"zip": {}, "land": {"default": "ES"}}, "required": ["zip"]}}}
    assert read(schema, {"to.land": "ES", "to.zip": ""}) == ({}, [])
    assert read(schema, {"to.land": "FR", "to.zip": ""})[1] == [("to.zip", "Fill this in.")]


def test_whoever_rejects_need_not_tick_or_choose():
    some = {"type": "array", "items": {"enum": ["x"]}, "minItems": 1}
    schema = {"allOf": [{"properties": {"a": TERMS, "b": some}, "required": ["a", "b"]}]}
    assert read(schema, {}, requires=False) == ({}, [])


def test_a_schema_that_holds_itself_gives_a_form_of_bounded_size():
    schema = {"properties": {key: {"allOf": [{"$ref": "#"}] * 9} for key in "abcdefgh"}}
    assert 8 <= len(list(each_of(Fields(schema).controls))) <= 500

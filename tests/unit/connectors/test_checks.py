import pytest
from msgspec.structs import replace

from cauce.workflow.definition.compile import compile_deployed, features_of
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.warnings import find_warnings
from cauce.workflow.pins import as_written
from cauce.workflow.templates import StaticContext
from cauce.workflow.values import loads
from tests.support.connectors import INTEGER, TEXT, calling, content, operation, param, record, request_for
from tests.support.definitions import alone, node, problems

ORDER = record(
    ["sku"], sku=TEXT, lines={"type": "array", "items": record(qty=INTEGER) | {"additionalProperties": False}}
)
PUT = operation(
    param("id", "path", INTEGER),
    param("state", schema={"enum": ["open", "closed"]}),
    param("tags", schema={"type": "array", "items": INTEGER}),
    param("note"),
    path="/orders/{id}",
    requestBody=content(ORDER) | {"required": True},
)
GOOD = {"params": {"id": 1}, "body": {"sku": "A"}}


def short(found):
    return {each.path.removeprefix("modules.n.config."): each.message for each in found}


def mistakes(called, **config):
    with pytest.raises(DefinitionError) as refused:
        calling(called, **config)
    return short(refused.value.problems)


def warnings(called, **config):
    return short(find_warnings(calling(called, **config), 0))


@pytest.mark.parametrize(
    ("config", "path", "message"),
    [
        ({"params": {}}, "params.id", 'the parameter "id" is required'),
        ({"params": {"id": 1, "stat": "open"}}, "params.stat", 'unknown parameter "stat"; did you mean "state"?'),
        ({"params": {"id": "seven"}}, "params.id", 'expected a whole number, found "seven"'),
        ({"params": {"id": 1, "state": "opn"}}, "params.state", 'unknown value "opn"; did you mean "open"?'),
        ({"params": {"id": 1, "tags": [1, 2.5]}}, "params.tags[1]", "expected a whole number, found 2.5"),
        ({"params": {"id": 1, "note": ["a"]}}, "params.note", 'expected text, found ["a"]'),
        ({"body": None}, "body.sku", 'the field "sku" is required'),
        ({"body": {"sku": 7}}, "body.sku", "expected text, found 7; put it in quotes"),
        ({"body": "sku {{sku}}"}, "body", 'expected an object, found "sku {{sku}}"'),
        ({"body": {"sku": "A", "lines": [{"qty": "2"}]}}, "body.lines[0].qty", 'expected a whole number, found "2"'),
        ({"body": {"sku": "A", "lines": [{"qt": 2}]}}, "body.lines[0].qt", 'unknown field "qt"; did you mean "qty"?'),
    ],
)
def test_a_mistake_is_found_on_deploying(config, path, message):
    assert mistakes(PUT, **GOOD | config) == {path: message}


@pytest.mark.parametrize(
    "config",
    [
        {"params": {"id": "7", "tags": "3", "note": 5, "state": None}},
        {"params": {"id": "1{{n}}", "state": "{{s}}ed"}},
        {"params": "{{p}}", "body": "{{b}}"},
        {"params": {"{{name}}": 1}, "body": {"{{name}}": 1}},
        {"body": {"sku": "A {{n}}", "lines": [{"qty": "{{n}}"}, {"qty": 2.0}, "{{line}}"]}},
    ],
)
def test_what_may_be_right_passes(config):
    assert warnings(PUT, **GOOD | config) == {}


def test_what_a_document_may_have_left_out_is_a_warning():
    assert warnings(PUT, **GOOD | {"body": {"sku": "A", "line": []}}) == {
        "body.line": 'unknown field "line"; did you mean "lines"?'
    }
    schemes = {"components": {"securitySchemes": {"key": {"type": "http", "scheme": "Bearer"}}}}
    guarded = operation(deprecated=True, security=[{"key": []}], top=schemes)
    assert set(warnings(guarded, body={}, paginate=True)) == {"credential", "operation", "body", "paginate"}
    assert warnings(operation(security=[{"key": []}, {}], top=schemes)) == {}


def test_a_credential_stands_in_for_a_token_and_for_a_server():
    called = operation(param("token", "header", required=True), top={"servers": []})
    assert set(mistakes(called)) == {"credential", "params.token"}
    assert request_for(called, credential="shop")["url"] == "/orders"


def test_names_get_a_suggestion():
    def only(**config):
        [(path, message)] = problems(alone(node("api", **config)))
        return path.rpartition(".")[2], message.rpartition("; ")[2]

    assert only(connector="slak", operation="x") == ("connector", 'did you mean "slack"?')
    assert only(connector="slack", operation="postMesage") == ("operation", 'did you mean "postMessage"?')
    assert "cauce connectors add" in only(connector="zzz", operation="x")[1]


def test_a_stored_definition_needs_no_connector_and_shows_as_it_was_written():
    workflow = calling(PUT, **GOOD)
    stored = compile_deployed(loads(workflow.stored()))
    built = stored.nodes["n"]
    assert built.module.run({}, built.config, StaticContext())["_action"].request == request_for(PUT, **GOOD)
    assert loads(as_written(workflow.stored())) == stored.document == workflow.document
    assert b"schema" not in workflow.stored() and [each.level for each in features_of(stored)] == [2]
    assert 'unknown key "$operations"' in problems(loads(workflow.stored()))[0][1]


@pytest.mark.parametrize(("old", "new"), [(b'"format":1', b'"format":2'), (b"sheets.get_rows", b"sheets.later")])
def test_an_operation_from_a_later_release_is_lacking_and_never_guessed_at(old, new):
    stored = calling(replace(PUT, adapter="sheets.get_rows"), **GOOD).stored()
    assert compile_deployed(loads(stored.replace(old, new))).nodes["n"].lacking

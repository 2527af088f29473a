"""What holds for every shipped connector. How each behaves is in tests/integration/effects/test_api.py."""

import msgspec
import pytest

from benchmarks.connectors.samples import sample, sample_call
from cauce.connectors.hooks import hook
from cauce.connectors.model import Operation
from cauce.connectors.search import search
from cauce.connectors.shipped import shipped, shipped_names
from cauce.credentials.registry import parse_credential
from cauce.workflow.definition.compile import compile_deployed, compile_workflow
from cauce.workflow.definition.warnings import find_warnings
from cauce.workflow.module import Resumption
from cauce.workflow.pins import with_pins
from cauce.workflow.templates import StaticContext, bind, compile_template
from cauce.workflow.values import dumps, loads
from tests.support.connectors import calling
from tests.support.definitions import LIMITS, alone, chain

OPERATIONS = {f"{name}.{id}": each for name in shipped_names() for id, each in shipped(name).operations.items()}
NOW = "2026-05-11T09:30:00.000Z"


def having(field):
    chosen = {id: each for id, each in OPERATIONS.items() if getattr(each, field) is not None}
    return pytest.mark.parametrize("operation", chosen.values(), ids=chosen)


def node_for(operation, **config):
    workflow = calling(operation, credential="c", **config)
    assert find_warnings(workflow, 0) == []
    return workflow.nodes["n"]


@having("method")
def test_each_can_be_stored_and_called(operation):
    assert msgspec.json.decode(dumps(operation), type=Operation) == operation
    built = node_for(operation, **sample_call(operation))
    assert "{" not in built.module.run({}, built.config, StaticContext())["_action"].request["url"]


@having("paginate")
def test_paging_finds_the_items_and_the_next_page(operation):
    built, context = node_for(operation, **sample_call(operation, only_required=True), paginate=True), StaticContext()
    first = built.module.run({}, built.config, context)
    url = first["_action"].request["url"]
    page = {"status": 200, "headers": {"link": "<?page=2>; rel=next"}, "body": sample(operation.answer), "url": url}
    second = built.module.resume({}, built.config, context, Resumption(first["_state"], page, None, list))
    assert len(second["_part"]) == 1 and second["_action"].request != first["_action"].request
    for name in operation.paginate.get("query", ()):
        assert name in operation.parameters
    for name in operation.paginate.get("body", ()):
        assert name in operation.body.schema["properties"]


@having("poll")
def test_a_ready_poll_needs_only_what_its_operation_requires(operation):
    call = {"connector": "shop", "operation": "op", "credential": "c", **sample_call(operation, only_required=True)}
    document = chain(triggers={"new": {"type": "poll", "api": call}})
    workflow = compile_workflow(document, LIMITS, connectors={"shop": {"op": operation}})
    assert find_warnings(workflow, 0) == []
    kind, poll, _ = workflow.triggers["new"]
    fetching = alone(kind.fires.node(poll, document["triggers"]["new"]))
    built = compile_deployed(loads(with_pins(fetching, workflow.operations))).nodes["n"]
    answer, context = sample(operation.answer, NOW), StaticContext(now_ms=10**12)
    if built.config.paginate:
        answer = compile_template(operation.paginate["items"]).render(bind(context, _page={"body": answer}))
    [item] = kind.fires.items(poll, bind(context, input=answer))
    assert kind.fires.key(poll, bind(context, input=item))
    cursors = None, kind.fires.cursor(poll, bind(context, input=item))
    first, later = (
        built.module.run({}, built.config, bind(context, input={"_cursor": each}))["_action"] for each in cursors
    )
    assert (first != later) == ("cursor" in operation.poll)


@pytest.mark.parametrize("name", shipped_names())
def test_a_credential_needs_only_its_secret(name):
    secrets = {"bearer": {"token": "t"}, "oauth2": {"clientId": "i", "clientSecret": "s"}, "url": {}}
    for known in shipped(name).heading.credentials:
        assert parse_credential(known | secrets[known["type"]]).items() >= known.items()


def test_the_hooks_that_deployed_workflows_name_are_all_still_there():
    released = """
        airtable.formula drive.query drive.upload_file gmail.addresses gmail.create_draft gmail.get_message gmail.html
        gmail.send_mail notion.with_values sheets.append_rows sheets.get_rows sheets.update_row slack.blocks
        slack.message_text telegram.message_text
    """.split()  # noqa: SIM905
    assert all(callable(hook(name)) for name in released)
    for each in OPERATIONS.values():
        named = {
            each.adapter,
            *(p.escape for p in each.parameters.values()),
            *(each.body.escapes.values() if each.body else ()),
        }
        assert named <= {"", *released}


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("slack send", "slack.postMessage"),
        ("ADD row sheet", "sheets.appendRows"),
        ("chat.delete", "slack.deleteMessage"),
    ],
)
def test_search(words, first):
    found = search(words, [(name, shipped(name).heading.title, shipped(name).index()) for name in shipped_names()], 5)
    assert f"{found[0][0]}.{found[0][1].id}" == first

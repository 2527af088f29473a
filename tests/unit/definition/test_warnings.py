from pathlib import Path

import pytest

from cauce.workflow.definition.compile import compile_workflow
from cauce.workflow.definition.files import check_files
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.warnings import MAX_WARNINGS, find_warnings, references
from cauce.workflow.limits import Limits
from tests.support.definitions import alone, chain, node

NOW_MS = 1_780_000_000_000
URL = "https://shop.example/orders"


def warnings(entry=None, **top):
    workflow = compile_workflow(alone(entry or node("end"), **top), Limits())
    return {warning.path: warning.message for warning in find_warnings(workflow, NOW_MS)}


@pytest.mark.parametrize(
    ("schedule", "meant"),
    [
        ("0 */5 * * * *", "*/5 * * * *"),
        ("0 0 9 * * *", "0 9 * * *"),
        ("0 0 9 * * 1-5", "0 9 * * 1-5"),
        ("0 0 9 * * 1", "0 9 * * 1"),
        ("*/10 * * * * *", "* * * * * */10"),
        ("30 15 10 * * *", "15 10 * * * 30"),
    ],
)
def test_a_cron_that_looks_seconds_first_is_rewritten(schedule, meant):
    assert warnings(schedule=schedule)["schedule"].endswith(f'write "{meant}"')


@pytest.mark.parametrize("schedule", ["0 30 9 * * MON-FRI", "0 0 12 * * ?"])
def test_so_is_one_that_is_not_valid_as_it_stands(schedule):
    with pytest.raises(DefinitionError, match="if the first field is meant as seconds"):
        warnings(schedule=schedule)


@pytest.mark.parametrize(
    "schedule",
    ["* * * * * *", "* * * * * */5", "* * * * * 5", "0 9 * * * 30", "0 9 * * 1-5 0", "0 0 29 2 *", "@daily"],
)
def test_a_likely_cron_passes(schedule):
    assert warnings(schedule=schedule) == {}


def test_a_schedule_that_never_fires():
    assert "never fires" in warnings(schedule="0 0 1-7 * 1#3")["schedule"]


def test_a_schedule_whose_empty_input_does_not_fit():
    assert '"id"' in warnings(schedule="@daily", inputSchema={"required": ["id"]})["schedule"]
    assert (
        warnings(schedule="@daily", inputSchema={"type": "object"}) == warnings(inputSchema={"required": ["id"]}) == {}
    )


@pytest.mark.parametrize(("code", "line"), [("const a = 1;\nreturn a +;", 2), ("if (data) {", 1), ("let a; let a", 1)])
def test_a_syntax_error_names_its_line(code, line):
    message = warnings(node("code", code=code))["modules.n.config.code"]
    assert message.startswith("SyntaxError") and message.endswith(f"(line {line})")


@pytest.mark.parametrize(
    "code", ["return await data // done", "throw new SyntaxError('mine')", "}); for (;;) {} (function () {"]
)
def test_code_is_parsed_and_never_run(code):
    assert warnings(node("code", code=code)) == {}


def test_code_that_takes_too_long_to_parse_is_given_up():
    slow = "".join(f"let a{n} = a{n // 2};" for n in range(60_000)) + "("
    workflow = compile_workflow(chain(*(node("code", code=code) for code in ("return 1", "(", slow))), Limits())
    assert [warning.path for warning in find_warnings(workflow, NOW_MS)] == ["modules.n2.config.code"]


@pytest.mark.parametrize(
    ("config", "path"),
    [
        ({"headers": {"Authorization": "Bearer hush"}}, "headers.Authorization"),
        ({"headers": {"x-api-key": "hush"}}, "headers.x-api-key"),
        ({"headers": {"X-Door": "Bearer hush-hush-hush-hush"}}, "headers.X-Door"),
        ({"query": {"access_token": "hush"}}, "query.access_token"),
        ({"url": URL + "?a={{a}}&api_key=hush"}, "url"),
        ({"url": "https://ann:hush@shop.example"}, "url"),
    ],
)
def test_a_written_secret_is_pointed_at_and_not_repeated(config, path):
    ((where, message),) = warnings(node("http", **{"url": URL} | config)).items()
    assert where == f"modules.n.config.{path}" and "credential" in message and "hush" not in message


def test_a_secret_from_the_run_is_not_a_written_one():
    headers = {"Authorization": "Bearer {{token}}", "Cookie": None, "Accept": "text/csv", "Idempotency-Key": "k"}
    assert warnings(node("http", url=URL + "?token=t{{t}}&pageToken=2", headers=headers, query="{{q}}")) == {}


def test_warnings_are_bounded():
    headers = {f"X-Secret-{n}": "s" for n in range(500)}
    assert len(warnings(node("http", url=URL, headers=headers))) == MAX_WARNINGS


def test_references_are_the_names_that_are_written_out():
    document = chain(
        node("http", url=URL, credential="shop"),
        node("sql", query="select 1", credential="db"),
        node("sendmail", to="a@example.test", body="hi"),
        node("subworkflow", workflow="child"),
        node("subworkflow", workflow="{{which}}"),
        node("subworkflow", workflow="itself"),
        name="itself",
        errorWorkflow="alert",
        webhook={"auth": "github", "credential": "hook"},
    )
    found = [(each.kind, each.name, each.location[-1]) for each in references(compile_workflow(document, Limits()))]
    assert sorted(found) == [
        *(("credential", name, "credential") for name in ("db", "hook", "shop", "smtp")),
        ("workflow", "alert", "errorWorkflow"),
        ("workflow", "child", "workflow"),
    ]


def test_the_examples_give_no_warning():
    files = check_files([Path(__file__).parents[3] / "examples/workflows"], Limits())
    assert [warning for file in files for warning in find_warnings(file.workflow, NOW_MS)] == []


def test_a_key_on_a_header_in_capitals():
    keys = ['{{_request.headers["X-Id"]}}', '{{_request.headers["x-id"].toUpperCase()}}']
    assert [list(warnings(webhook={"idempotencyKey": key})) for key in keys] == [["webhook.idempotencyKey"], []]


def test_a_trigger_whose_id_other_runs_show():
    yearly = {"type": "schedule", "schedule": "0 0 1 1 *"}
    assert list(warnings(triggers={"webhook": yearly, "yearly": yearly})) == ["triggers.webhook"]

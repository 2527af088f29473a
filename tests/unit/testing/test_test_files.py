import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.workflow.definition.files import check_files
from cauce.workflow.limits import Limits

EXAMPLES = Path(__file__).parents[3] / "examples" / "workflows"

FLOW = """
name: prices
start: each
modules:
  each: {type: iterator, config: {items: "{{skus}}", concurrency: 2, nextModule: fetch}}
  fetch: {type: http, config: {url: "https://shop.example/{{_item}}", nextModule: all}}
  all: {type: merge, config: {nextModule: sum}}
  sum: {type: transform, config: {output: {total: "{{mergedResult.sum(row => row.price)}}"}}}
"""
ONE_NODE = "name: one\nstart: it\nmodules:\n  it: "
PRICED = "input: {skus: [a, b]}\nresults: {fetch: {output: {price: 2}}}\n"


def cauce_test(*arguments):
    return CliRunner().invoke(app, ["test", *map(str, arguments)])


@pytest.fixture
def problems(tmp_path):
    def run(test, workflow=FLOW):
        (tmp_path / "flow.yaml").write_text(workflow)
        (tmp_path / "flow.test.yaml").write_text(test)
        result = cauce_test(tmp_path, "--json")
        found = [problem for test in json.loads(result.stdout)["tests"] for problem in test["problems"]]
        assert result.exit_code == bool(found)
        return found

    return run


def test_every_example_has_tests_that_pass_and_starts_nothing_by_itself():
    result = cauce_test(EXAMPLES, "--json")
    assert result.exit_code == 0, result.stdout
    tested = {Path(test["file"]).name.partition(".")[0] for test in json.loads(result.stdout)["tests"]}
    workflows = [file.workflow for file in check_files([EXAMPLES], Limits())]
    assert tested == {workflow.name for workflow in workflows} - {"hello"}
    assert not [
        workflow.name for workflow in workflows if workflow.options.schedule and workflow.options.active_schedule
    ]


def test_an_iteration_can_have_results_of_its_own(problems):
    test = """
input: {skus: [a, b, c]}
results:
  fetch: {output: {price: 1}, after: 10s}
  fetch[1]: [{error: {retryable: true}}, {output: {price: 100}}]
expect:
  output: {total: 102}
  elapsed: 11s
  path: [each, "fetch[0]", "fetch[1]", "fetch[2]", all, sum]
  requests:
    fetch[1]: [{url: "https://shop.example/b"}, {method: GET}]
"""
    assert problems(test) == []


@pytest.mark.parametrize(
    ("expect", "problem"),
    [
        ("{output: {total: 5}}", "output.total\n  expected 5\n  found    4"),
        ("{output: {}}", "output.total\n  expected nothing\n  found    4"),
        ("{status: error}", "status: expected error, found success"),
        ("{path: [each, all]}", "path, after each\n  expected all\n  found    fetch[0] → fetch[1] → all → sum"),
        ("{requests: {fetch: []}}", "requests.fetch.length\n  expected 0\n  found    2"),
        ("{requests: {'fetch[0]': {body: 1}}}", 'requests["fetch[0]"].body\n  expected 1\n  found    nothing'),
        ("{answer: {status: 201}}", "answer.status\n  expected 201\n  found    200"),
        ("{variables: {n: 1}}", "variables.n\n  expected 1\n  found    nothing"),
        ("{elapsed: 1h}", 'elapsed\n  expected "1h"\n  found    "0s"'),
        ("{outpt: 1}", 'expect.outpt: unknown key "outpt"; did you mean "output"?'),
        ("{requests: {fech: []}}", 'expect.requests.fech: there is no node "fech"; did you mean "fetch"?'),
    ],
)
def test_what_falls_short_is_named(problems, expect, problem):
    assert problems(f"{PRICED}expect: {expect}") == [problem]


def test_true_is_not_one_and_a_part_must_be_there(problems):
    flow = ONE_NODE + "{type: transform, config: {output: [1, some text]}}"
    assert problems("expect: {output: [1.0, {$contains: [some, text]}]}", flow) == []
    assert len(problems("expect: {output: [true, {$contains: other}]}", flow)) == 2


@pytest.mark.parametrize(
    ("node", "result", "output"),
    [
        ("{type: http, config: {url: 'https://shop.example'}}", "{output: 7}", 7),
        ("{type: task, config: {taskType: resize}}", "{output: 7}", 7),
        ("{type: wait, config: {message: paid}}", "{output: 7, after: 7d}", 7),
        ("{type: subworkflow, config: {workflow: other}}", "{output: 7}", 7),
        ("{type: code, config: {code: return 6 * 7}}", "{run: true}", 42),
    ],
)
def test_whatever_is_outside_needs_a_canned_result(problems, node, result, output):
    [refusal] = problems("input: {}", ONE_NODE + node)
    assert refusal.startswith("it: it has no canned result")
    assert problems(f"results: {{it: {result}}}\nexpect: {{output: {output}}}", ONE_NODE + node) == []


@pytest.mark.parametrize(
    ("results", "problem"),
    [
        ("{run: true}", "only a `code` or"),
        ("[{output: {price: 1}}, {output: {price: 1}}]", "its 2 canned results are used up"),
        ("{output: 1, timeout: true}", "give only one of"),
        ("{price: 1}", 'unknown key "price"'),
    ],
)
def test_results_that_cannot_serve_are_refused(problems, results, problem):
    [found] = problems(f"input: {{skus: [a, b, c]}}\nresults: {{fetch: {results}}}")
    assert problem in found


def test_a_message_that_comes_too_late_is_a_timeout(problems):
    flow = ONE_NODE + "{type: wait, config: {message: paid, timeout: 1d}}"
    assert problems("results: {it: {after: 2d}}\nexpect: {error: {type: TIMEOUT}, elapsed: 1d}", flow) == []


def test_files_as_windows_saves_them_and_junit(tmp_path):
    (tmp_path / "año 1.yaml").write_text(FLOW)
    tests = [{"name": "none <&\x1b", "input": {"skus": []}}, {"name": "no input"}]
    text = json.dumps({"tests": tests}, indent=2).replace("\n", "\r\n")
    (tmp_path / "año 1.test.json").write_bytes(text.encode("utf-8-sig"))
    (tmp_path / "orphan.test.yml").write_text("input: {}")
    result = cauce_test(tmp_path, "--junit", tmp_path / "out" / "junit.xml")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "1 passed, 2 failed")
    assert "\x1b" not in result.stdout
    root = ElementTree.parse(tmp_path / "out" / "junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "TEMPLATE_ERROR" in root.find(".//failure").text
    assert "there is no orphan.json" in root.find(".//error").text
    assert cauce_test(tmp_path / "año 1.yaml", "-k", "NONE").exit_code == 0


def test_finding_no_test_is_a_failure(tmp_path):
    result = cauce_test(tmp_path)
    assert (result.exit_code, "found no NAME.test.json" in result.stderr) == (1, True)


def test_the_manuals_example_prints_what_the_manual_shows(tmp_path, monkeypatch):
    page = (EXAMPLES.parents[1] / "docs" / "testing.md").read_text()
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    assert cauce_test().stdout == page.partition("$ cauce test\n")[2].partition("```")[0]


LISTING = ONE_NODE + "{type: http, config: {url: rows, credential: shop, paginate: %s}}"


def test_each_page_is_a_result_and_the_node_is_one_visit(problems):
    test = """
results:
  it:
    - {output: {data: [1, 2], next: b}}
    - {error: {retryable: true}}
    - {output: {data: [3]}}
expect:
  output: [1, 2, 3]
  path: [it]
  requests: {it: [{url: rows}, {url: "rows?after=b"}, {url: "rows?after=b"}]}
"""
    assert problems(test, LISTING % '{items: "{{_page.body.data}}", query: {after: "{{_page.body.next}}"}}') == []


@pytest.mark.parametrize(("link", "url"), [("?page=2", "rows?page=2"), ("https://shop.example/2",) * 2])
def test_a_page_may_have_headers(problems, link, url):
    results = [{"output": [1], "headers": {"Link": f"<{link}>; rel=next"}}, {"output": [2]}]
    test = {"results": {"it": results}, "expect": {"output": [1, 2], "requests": {"it": [{}, {"url": url}]}}}
    assert problems(json.dumps(test), LISTING % "{}") == []
    assert "only for a node with `paginate`" in problems(json.dumps(test), LISTING % "null")[0]


def caller(**config):
    return ONE_NODE + json.dumps({"type": "subworkflow", "config": {"workflow": "prices", **config}})


@pytest.mark.parametrize(
    ("config", "results", "expect"),
    [
        ({}, "prices/fetch: {output: {price: 2}, after: 1s}", "output: {total: 4}, path: [it], elapsed: 1s"),
        ({}, "it: {output: 7}", "output: 7, requests: {prices/fetch: []}"),
        ({}, "prices/fetch: {error: {type: HTTP_ERROR}}", "error: {type: HTTP_ERROR, nodeId: it}"),
        ({"timeout": "5s"}, "prices/fetch: {pending: true}", "error: {type: TIMEOUT}, elapsed: 5s"),
        (
            {"retries": 1},
            "'prices/fetch[0]': {output: {price: 1}}, 'prices/fetch[1]': [{error: {}}, {output: {price: 2}}]",
            "output: {total: 3}, requests: {'prices/fetch[0]': {url: 'https://shop.example/a'}}",
        ),
        ({"wait": False, "id": "x"}, "", "output: {workflowId: x, existing: false}, requests: {prices/fetch: []}"),
        (
            {"wait": False},
            "it: {run: true}, prices/fetch: {after: 1s}",
            "elapsed: 0s, requests: {prices/fetch: [{}, {}]}",
        ),
    ],
    ids=["runs", "canned", "fails", "times out", "goes on where it failed", "detached", "detached and run"],
)
def test_a_sub_workflow_beside_the_file(problems, tmp_path, config, results, expect):
    (tmp_path / "child.yaml").write_text(FLOW)
    assert problems(f"input: {{skus: [a, b]}}\nresults: {{{results}}}\nexpect: {{{expect}}}", caller(**config)) == []


def test_what_a_sub_workflow_lacks_is_named(problems, tmp_path):
    assert 'no valid file beside the test holds the workflow "prices"' in problems("input: {}", caller())[0]
    (tmp_path / "child.yaml").write_text(FLOW)
    assert "add `prices/fetch: {output: …}`" in problems("input: {skus: [a]}", caller())[0]
    assert 'did you mean "prices/fetch"' in problems("results: {prices/fech: {}}", caller())[0]
    assert "nest deeper" in problems("input: {}", caller(workflow="one"))[0]


def test_a_trigger_gives_its_first_node_and_its_input(problems):
    flow = (
        FLOW
        + """  note: {type: transform, config: {output: ["{{full}}", "{{_run.trigger}}", "{{_run.scheduledAt}}"]}}
triggers: {nightly: {type: schedule, schedule: "0 2 * * *", input: {full: true}, start: note}}"""
    )
    assert (
        problems("trigger: nightly\nexpect: {output: [true, nightly, '2030-01-07T09:00:00.000Z']}\ntests: [{}]", flow)
        == []
    )
    assert problems("trigger: nigtly", flow) == ['trigger: there is no trigger "nigtly"; did you mean "nightly"?']

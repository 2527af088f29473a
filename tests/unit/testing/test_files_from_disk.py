import json

import pytest
from typer.testing import CliRunner

from cauce.cli.main import app

FLOW = """
name: flow
start: read
modules:
  read: {type: csv, config: {input: "{{file}}", stream: true, nextModule: each}}
  each: {type: iterator, config: {batchSize: 2, nextModule: save}}
  save: {type: sql, config: {credential: db, query: "select save({{_item}})", nextModule: all}}
  all: {type: merge, config: {nextModule: list}}
  list: {type: sql, config: {credential: db, query: "select * from t", stream: true, nextModule: write}}
  write: {type: csv, config: {action: write, nextModule: answer}}
  answer: {type: respond}
"""
TEST = """
input: {file: {$file: in.csv}}
results: {save: {}, list: {output: [{n: 9}]}}
expect:
  path: [read, each, "save[0]", "save[1]", all, list, write, answer]
  requests: {save: [{params: [[{n: "1"}, {n: "2"}]]}, {params: [[{n: "3"}]]}]}
  output: {$file: out.csv, filename: data.csv}
  answer: {body: {$file: out.csv}}
"""


@pytest.fixture
def problems(tmp_path):
    (tmp_path / "in.csv").write_bytes(b"n\n1\n2\n3\n")
    (tmp_path / "out.csv").write_bytes(b"n\r\n9\r\n")

    def run(test, workflow=FLOW, **env):
        (tmp_path / "flow.yaml").write_text(workflow)
        (tmp_path / "flow.test.yaml").write_text(test)
        result = CliRunner().invoke(app, ["test", str(tmp_path), "--json"], env=env)
        return [problem for test in json.loads(result.stdout)["tests"] for problem in test["problems"]]

    return run


def test_a_test_takes_files_from_disk_and_sees_datasets_as_lists(problems):
    assert problems(TEST) == []
    assert {problem.split("\n")[0].split(".")[0] for problem in problems(TEST.replace("{n: 9}", "{n: 8}"))} == {
        "output",
        "answer",
    }
    assert problems(TEST.replace("in.csv", "gone.csv")) == [
        'input.file: cannot read "gone.csv": No such file or directory'
    ]


def test_a_file_too_large_for_a_payload_is_stored(problems, tmp_path):
    (tmp_path / "big.csv").write_bytes(b"n\n" + b"1\n" * 5_000)
    flow = "name: flow\nstart: read\nmodules:\n  read: {type: csv, config: {stream: true, nextModule: count}}\n"
    flow += '  count: {type: transform, config: {output: "{{count}}"}}'
    assert problems("input: {$file: big.csv}\nexpect: {output: 5000}", flow, CAUCE_MAX_PAYLOAD_BYTES="5000") == []


def test_streamed_pages_are_canned_as_any_others(problems):
    flow = "name: flow\nstart: get\nmodules:\n"
    flow += "  get: {type: http, config: {url: 'https://a.test', paginate: {}, stream: true}}"
    test = "results: {get: [{output: [1, 2], headers: {Link: '</2>; rel=next'}}, {output: [3]}]}\n"
    test += "expect: {output: [1, 2, 3]}"
    assert problems(test, flow) == []


def test_cauce_run_takes_a_file_and_saves_what_it_makes(tmp_path):
    (source := tmp_path / "in.csv").write_bytes(b"n\n1\n")
    (flow := tmp_path / "flow.yaml").write_text(
        'name: flow\nstart: read\nmodules:\n  read: {type: csv, config: {input: "{{file}}", stream: true}}'
    )
    result = CliRunner().invoke(app, ["run", str(flow), "-f", f"file={source}", "--save", str(tmp_path / "out")])
    assert (result.exit_code, (tmp_path / "out" / "rows.jsonl").read_text()) == (0, '{"n":"1"}\n')

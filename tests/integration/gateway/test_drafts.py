import json

import psycopg

from cauce.client import Client
from cauce.engine.environment import Environment
from cauce.testing.runner import run_file
from tests.support.definitions import chain, node, unique


def flow(name, words, **options):
    modules = {"say": node("transform", output=words, nextModule="stop"), "stop": node("fail")}
    return {"name": name, "start": "say", "modules": modules, **options}


def try_out(gateway, definition, **request):
    return gateway.api("POST", "/draft-runs", {"definition": definition, "wait": True, **request})


def test_a_draft_run_is_marked_and_leaves_the_version_the_overview_and_rehearsals_alone(gateway, cluster):
    live, draft = flow(name := unique("tried"), "live"), flow(name, "{{word}}")
    cluster.deploy(live)
    whole = try_out(gateway, draft, input={"word": "whole"})
    part = try_out(gateway, draft, input={"word": "part"}, stopAfter="say")
    assert (whole["status"], part["status"], part["output"], part["version"]) == ("error", "success", "part", 0)
    real = gateway.api("POST", f"/workflows/{name}/runs", {"wait": True})
    assert (real["version"], real["steps"][0]["data"]) == (1, "live")

    for run, definition, last in [(whole, draft, None), (part, draft, "say"), (real, live, None)]:
        followed = gateway.api("GET", f"/runs/{run['workflowId']}/definition")
        assert followed == {"definition": definition, "stopAfter": last}
    for bounds in ({}, {"endedSince": "2020-01-01T00:00:00Z"}):
        listed = gateway.api("GET", "/runs", params={"workflow": name, **bounds})["runs"]
        assert [run["draft"] for run in listed] == [False, True, True]
        listed = gateway.api("GET", "/runs", params={"workflow": name, "excludeDrafts": True, **bounds})["runs"]
        assert [run["workflowId"] for run in listed] == [real["workflowId"]]
    assert gateway.api("GET", "/overview", params={"workflow": name})["total"]["runs"] == 1
    with psycopg.connect(cluster.database_url) as database:
        rollup = database.execute("SELECT sum(runs) FROM cauce_history.activity WHERE workflow = %s", [name])
        assert rollup.fetchall() == [(1,)]
    for method in ("GET", "POST"):
        assert gateway.http.request(method, f"/api/v1/runs/{whole['workflowId']}/retry").status_code == 409
    assert gateway.api("POST", "/rehearse", {"definition": live})["runs"] == 1
    with Client(cluster.grpc_address) as client:
        assert client.get_run(part["workflowId"]).draft


def test_a_known_id_gives_the_same_run_after_it_has_ended(gateway):
    draft = flow(unique("tried"), "{{uuid()}}")
    for chosen in (unique("id"), None):
        first = try_out(gateway, draft, workflowId=chosen, stopAfter="say")
        assert try_out(gateway, draft, workflowId=first["workflowId"], stopAfter="say") == first


def test_what_cannot_run_is_refused_with_its_place(gateway):
    draft = flow(unique("tried"), "hi", inputSchema={"type": "object", "required": ["id"]})
    for request, path in [
        ({"definition": draft | {"start": "gone"}}, "start"),
        ({"definition": draft, "stopAfter": "gone"}, "stopAfter"),
        ({"definition": draft, "input": []}, ""),
    ]:
        answer = gateway.http.post("/api/v1/draft-runs", json=request)
        assert (answer.status_code, answer.json()["errors"][0]["path"]) == (422, path)


def test_a_whole_draft_run_becomes_a_test_and_a_part_does_not(gateway, tmp_path):
    draft = flow(unique("tried"), "{{var.word}}", variables={"word": "new"})
    whole, part = try_out(gateway, draft), try_out(gateway, draft, stopAfter="say")
    (tmp_path / "flow.json").write_text(json.dumps(draft))
    (test := tmp_path / "any.test.json").write_text(json.dumps(gateway.api("GET", f"/runs/{whole['workflowId']}/test")))
    assert [verdict.problems for verdict in run_file(test, Environment())] == [[]]
    assert gateway.http.get(f"/api/v1/runs/{part['workflowId']}/test").status_code == 409


def test_a_batched_draft_has_each_of_its_inputs_checked(gateway):
    definition = chain(batch={"size": 9, "wait": "1h"}, inputSchema={"type": "object", "required": ["n"]})

    def tried(input):
        return gateway.http.post("/api/v1/draft-runs", json={"definition": definition, "input": input, "wait": True})

    assert tried([{"n": 1}, {"n": 2}]).json()["output"] == [{"n": 1}, {"n": 2}]
    assert tried({"n": 1}).json()["output"] == [{"n": 1}]
    assert tried([{"n": 1}, {}]).status_code == 422

"""An agent's runs on a real cluster: what history says of them, and playing them again."""

import copy
import json
from uuid import uuid4

import pytest
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.engine.environment import Environment
from cauce.testing.runner import run_file
from tests.support.definitions import node
from tests.support.mock_api import MockApi, reply
from tests.support.providers import NUMBER, results_in, says

SEVEN = ("find", {"number": 7})


class Recorded:
    """Two runs of one session. In each, a call fails, the same call then succeeds, and a file goes with the prompt."""

    def __init__(self, cluster, api):
        self.cluster, self.api, self.name = cluster, api, f"agent-{uuid4().hex}"
        credential = {"type": "llm", "baseUrl": api.url, "prices": {"m": {"input": 100, "output": 200}}}
        cluster.http.put(f"/api/v1/credentials/{self.name}", json=credential).raise_for_status()
        tools = {"find": {"inputSchema": NUMBER, "nextModule": "find"}}
        asking = {"credential": self.name, "model": "m", "prompt": "{{text}}", "files": "{{file}}", "session": "ana"}
        modules = {
            "agent": node("agent", "tell", tools=tools, **asking),
            "find": node("http", url=api.url + "/orders/{{number}}"),
            "tell": node("http", url=api.route("/tell"), method="POST", body={"text": "{{text}}"}),
        }
        cluster.deploy(workflow := {"name": self.name, "start": "agent", "modules": modules})
        self.workflow, self.runs = workflow, []
        file = cluster.http.post("/api/v1/files?filename=a.png", content=b"PNG", headers={"Content-Type": "image/png"})
        for text in ("First", "Second"):
            api.route("/orders/7", reply(status=404), reply("a mug"))
            self.script(says("", SEVEN), says("", SEVEN, ("nothing", {})), says("A mug."))
            body = {"input": {"text": text, "file": file.json()}}
            started = cluster.http.post(f"/api/v1/workflows/{self.name}/runs", json=body)
            self.runs.append(cluster.wait_for_run(started.json()["workflowId"]))
        self.last_asked = [each.json() for each in api.requests if each.path == "/chat/completions"][-1]

    def script(self, *answers):
        self.api.route("/chat/completions", *answers)

    def edited(self, **config):
        draft = copy.deepcopy(self.workflow)
        draft["modules"]["agent"]["config"].update(config)
        return draft

    def rehearse(self, draft, **options):
        self.api.requests.clear()
        answer = self.cluster.http.post("/api/v1/rehearse", json={"definition": draft, **options}, timeout=120)
        return answer.raise_for_status().json()

    def cli(self, *arguments):
        return CliRunner().invoke(app, [*arguments, "--url", self.cluster.url])


@pytest.fixture(scope="module")
def recorded(cluster):
    with MockApi() as api:
        yield Recorded(cluster, api)


def test_tokens_and_cost_are_kept_for_each_step_run_and_workflow(recorded):
    run, http = recorded.runs[0], recorded.cluster.http
    call = {"inputTokens": 10, "outputTokens": 5, "costUsd": 0.002}
    assert [step["usage"] for step in run["steps"] if step["usage"]] == [call] * 3
    assert run["usage"] == {"inputTokens": 30, "outputTokens": 15, "costUsd": 0.006}
    [workflow] = http.get("/api/v1/overview", params={"workflow": recorded.name}).json()["workflows"]
    assert workflow["usage"] == {"inputTokens": 60, "outputTokens": 30, "costUsd": 0.012}
    shown = recorded.cli("runs", "show", run["workflowId"]).output
    assert "30 tokens in, 15 out, $0.0060" in shown and shown.count("call 0") == 2


def test_the_model_is_given_the_session_and_a_stored_file(recorded):
    asked = [each["content"] for each in recorded.last_asked["messages"] if each["role"] == "user"]
    assert asked[0] == "First\n[The file a.png came with this.]"
    assert asked[1][0]["image_url"]["url"] == "data:image/png;base64,UE5H"
    assert len(results_in(recorded.last_asked)) == 6


def test_a_session_can_be_read_and_forgotten(recorded):
    http, route = recorded.cluster.http, f"/api/v1/workflows/{recorded.name}/sessions/ana"
    assert [exchange[-1]["text"] for exchange in http.get(route).json()["exchanges"]] == ["A mug."] * 2
    assert (http.delete(route).status_code, http.get(route).status_code) == (204, 404)


def test_a_rehearsal_calls_nobody_and_sees_a_changed_prompt(recorded):
    assert recorded.rehearse(recorded.workflow)["same"] == 2
    [group] = recorded.rehearse(recorded.edited(system="Be brief."))["groups"]
    assert (group["runs"], [change["path"] for change in group["example"]["changes"]]) == (2, ["request.system"])
    assert not recorded.api.requests


def test_a_run_becomes_a_test_with_its_session(recorded, tmp_path):
    exported = recorded.cluster.http.get(f"/api/v1/runs/{recorded.runs[1]['workflowId']}/test").raise_for_status()
    assert len(exported.json()["results"]["agent"]) == 3 and len(exported.json()["sessions"]["ana"]) == 1
    (tmp_path / "a.test.json").write_bytes(exported.content)
    for draft, passes in ((recorded.workflow, True), (recorded.edited(prompt="{{text}}!"), False)):
        (tmp_path / "a.json").write_text(json.dumps(draft))
        [verdict] = run_file(tmp_path / "a.test.json", Environment())
        assert (not verdict.problems) is passes, verdict.problems


def test_models_can_be_called_for_real_while_tools_answer_from_the_record(recorded):
    recorded.script(says("", SEVEN, SEVEN), says("It is a mug."), says("", ("find", {"number": 8})))
    report = recorded.rehearse(recorded.edited(system="Be brief."), callModels=True)
    assert {request.path for request in recorded.api.requests} == {"/chat/completions"}
    second_turn = recorded.api.requests[1].json()
    assert second_turn["messages"][0]["content"] == "Be brief." and "UE5H" in str(second_turn)
    failed, found = results_in(second_turn)[-2:]
    assert "404" in failed and found == "a mug" and len(results_in(second_turn)) == 5
    answered, strayed = report["models"]["runs"]
    assert (answered["recorded"]["answers"], answered["rehearsed"]["answers"]) == (["A mug."], ["It is a mug."])
    assert (answered["stoppedAt"], strayed["stoppedAt"]) == ("tell", "find")
    assert strayed["rehearsed"]["calls"] == ['find {"number":8}']
    assert (report["models"]["recorded"]["costUsd"], report["models"]["rehearsed"]["costUsd"]) == (0.012, 0.006)


def test_the_command_shows_both_answers(recorded, tmp_path):
    recorded.script(says("No idea."))
    (tmp_path / "a.json").write_text(json.dumps(recorded.workflow))
    result = recorded.cli("rehearse", str(tmp_path / "a.json"), "--call-models", "--last", "1")
    assert result.exit_code == 1 and "A mug." in result.output and "No idea." in result.output
    assert "Rehearsed: 10 tokens in, 5 out, $0.0020." in result.output

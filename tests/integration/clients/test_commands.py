import json
import os
import pty
import re
import signal
import subprocess
import termios
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.cluster import CAUCE
from tests.support.definitions import chain, node, unique
from tests.support.gateway import ADMIN_TOKEN
from tests.support.keys import service_account
from tests.support.local import PATIENCE_S, free_port, wait_for
from tests.support.mock_api import MockApi, reply

NASTY = "\x1b[2J\x9b\u202e[bold]\r\nx"


def parsed(result):
    return json.loads(result.stdout)


def started(cauce, workflow, count):
    """Showing a run waits for history to know it."""
    ids = [cauce("start", workflow).stdout.strip() for _ in range(count)]
    for run_id in ids:
        cauce("runs", "show", run_id, "--json")
    return ids


def test_deploy_reports_every_mistake_and_then_deploys_nothing(cauce, cluster, tmp_path):
    good = chain()
    (tmp_path / "a.json").write_text("\ufeff" + json.dumps(good))
    (tmp_path / "b.json").write_text(json.dumps(good))
    (tmp_path / "c.yaml").write_text("name: c\nname: c\nstart: a\nmodules: {a: {type: edn}}")
    (tmp_path / "d.json").write_text('{"name": 1,}')
    said = cauce("deploy", tmp_path, tmp_path / "gone.json", code=1).stderr
    for line in ("b.json: name: ", "c.yaml: name: dup", "c.yaml: modules.a.type: ", "d.json: line 1", "gone.json: can"):
        assert line in said
    for name in ("b.json", "c.yaml", "d.json"):
        (tmp_path / name).unlink()
    assert "a.json: ok" in cauce("deploy", tmp_path, "--dry-run").stdout
    assert cluster.http.get(f"/api/v1/workflows/{good['name']}").status_code == 404
    assert f"deployed {good['name']}, version 1" in cauce("deploy", tmp_path).stdout
    assert parsed(cauce("deploy", tmp_path, "--json"))["files"][0]["changed"] is False


def test_deploy_warns_of_what_neither_the_cluster_nor_the_files_hold(cauce, tmp_path):
    child = chain()
    parent = chain(node("subworkflow", workflow=child["name"]), errorWorkflow="no-such-alert")
    (tmp_path / "a.json").write_text(json.dumps(parent))
    (tmp_path / "b.json").write_text(json.dumps(child))
    warning = f'{tmp_path}/a.json: warning: errorWorkflow: there is no workflow "no-such-alert"'
    assert cauce("deploy", tmp_path).stderr.splitlines() == [warning]
    files = parsed(cauce("deploy", tmp_path, "--json"))["files"]
    assert [[each["path"] for each in file["warnings"]] for file in files] == [["errorWorkflow"], []]


def test_start_takes_input_from_anywhere_and_keeps_it_exact(cauce, cluster, tmp_path):
    workflow, data = cluster.deploy(chain()), {"n": 2**100 + 1, "text": "ñ" + NASTY}
    (tmp_path / "in.json").write_text(json.dumps(data), encoding="utf-16")
    for source in (json.dumps(data), f"@{tmp_path}/in.json", "-"):
        result = cauce("start", workflow, "--input", source, "--wait", input=json.dumps(data))
        assert parsed(result) == data
        assert result.stdout.replace("\n", "").isprintable()


def test_start_tells_a_failure_from_a_slow_run(cauce, cluster):
    failing, slow = (
        cluster.deploy(chain(node("fail", message="no"))),
        cluster.deploy(chain(node("delay", duration="1h"))),
    )
    assert "at n1: no" in cauce("start", failing, "--wait", code=1).stderr
    assert parsed(cauce("start", slow, "--timeout", "50ms", "--json", code=5))["status"] in ("running", "waiting")


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        (["start", "w", "--input", "{a}"], 2, "not valid JSON"),
        (["start", "w", "--input", "NaN"], 2, "not valid JSON"),
        (["start", "w", "--input", "[" * 100_000], 2, "nested"),
        (["start", "w", "--input", "in.json"], 2, "@in.json"),
        (["start", "w", "--input", "@gone.json"], 2, "cannot read"),
        (["start", "w", "--timeout", "soon"], 2, "not a duration"),
        (["start", "no-such-\udc80"], 1, "no workflow"),
        (["runs", "show", "no/such?run"], 1, 'no run "no/such?run"'),
        (["runs", "show", ".."], 1, "not a valid name"),
        (["runs", "list", "--since", "2030"], 2, "not a time"),
        (["runs", "cancel"], 2, "--all"),
        (["runs", "cancel", "--all", "--workflow", ""], 2, "empty"),
        (["runs", "retry", "r", "--workflow", "w"], 2, "either"),
        (["runs", "retry", "no-such-run"], 1, "no run"),
        (["log", "--partition", "9"], 1, "the cluster has 2"),
        (["status", "--url", "localhost:8080"], 2, "http://"),
        (["status", "--token", "tökén"], 2, "token"),
    ],
)
def test_a_mistake_gets_advice(cauce, arguments, code, advice):
    assert advice in cauce(*arguments, code=code).stderr


def test_a_wrong_address_is_named(cauce, cluster):
    for url in (f"http://127.0.0.1:{free_port()}", f"http://{cluster.grpc_address}", f"{cluster.url}/console"):
        assert url in cauce("status", "--url", url, code=3).stderr


def test_show_draws_loops_and_finds_a_late_failure(cauce, cluster):
    modules = {
        "each": node("iterator", nextModule="check"),
        "check": node("decision", condition="{{_item == 1100}}", truePath="bad", falsePath="join"),
        "bad": node("fail", message="unlucky", errorType="LUCK"),
        "join": node("merge"),
    }
    modules["each"]["config"]["items"] = "{{items}}"
    workflow = cluster.deploy({"name": unique("w"), "start": "each", "modules": modules})
    data = json.dumps({"items": list(range(1200))})
    run_id = parsed(cauce("start", workflow, "-i", data, "--wait", "--json", code=1))["workflowId"]
    shown = cauce("runs", "show", run_id).stdout
    assert re.findall(r"├─ item (\d+)", shown) == ["0", "1", "2", "1100"]
    assert re.search(r"└─ ✗ bad +fail +\w+ +LUCK: unlucky", shown)
    assert cauce("runs", "show", run_id, "--all").stdout.count("✓ check") == 1101
    *steps, last = map(json.loads, cauce("runs", "follow", run_id, "--json", code=1).stdout.splitlines())
    assert len(steps) == last["run"]["stepCount"] == 1103


def test_users_text_cannot_steer_the_terminal(cauce, cluster):
    workflow = cluster.deploy(chain(node("logger", message="{{text}}"), node("fail", message="{{text}}")))
    run_id = unique("[red]\u202e")
    results = [
        cauce("start", workflow, "-i", json.dumps({"text": NASTY}), "--id", run_id, "--wait", code=1),
        cauce("runs", "show", run_id, "--data"),
        cauce("runs", "show", run_id, "--json"),
        cauce("runs", "follow", run_id, code=1),
        cauce("runs", "list", "--workflow", workflow),
        cauce("runs", "retry", run_id, "--dry-run"),
    ]
    for result in results:
        assert "[bold]\\r\\nx" in result.output
        assert result.output_bytes.decode().replace("\n", "").isprintable()


def test_bulk_cancel_touches_only_what_the_filter_chose(cauce, cluster):
    chosen, other = (cluster.deploy(chain(node("delay", duration="1h"))) for _ in range(2))
    ids, (spared,) = started(cauce, chosen, 3), started(cauce, other, 1)
    assert "newest 2" in cauce("runs", "list", "-w", chosen, "-n", 2).stderr
    preview = cauce("runs", "cancel", "--workflow", chosen, "--since", "1h", "--dry-run")
    assert all(run_id in preview.stdout for run_id in ids)
    assert sorted(parsed(cauce("runs", "cancel", "--workflow", chosen, "--json"))["cancelled"]) == sorted(ids)
    assert [cluster.wait_for_run(run_id)["status"] for run_id in ids] == ["cancelled"] * 3
    assert cauce("runs", "cancel", ids[0], spared, code=1).stdout == "Cancelled 1 run, 1 refused.\n"


def test_bulk_retry_leaves_children_to_their_parents(cauce, cluster):
    error_type = unique("E")
    child = cluster.deploy(chain(node("fail", message="no", errorType=error_type)))
    parent = cluster.deploy(chain(node("subworkflow", workflow=child)))
    ids = started(cauce, parent, 2)
    wait_for(lambda: len(parsed(cauce("runs", "list", "--error-type", error_type, "--json"))["runs"]) == 4)
    cluster.deploy(chain(name=child))
    retried = parsed(cauce("runs", "retry", "--error-type", error_type, "--latest", "--json"))["retried"]
    assert sorted(retried) == sorted(ids)
    assert [cluster.wait_for_run(run_id)["status"] for run_id in ids] == ["success"] * 2


def test_bulk_retry_counts_the_children_that_a_sibling_has_resumed(cauce, cluster):
    child, key = cluster.deploy(chain(node("transform", output="{{missing}}"))), unique("k")
    # A parent that fails stops its other children. So it waits to retry these, and only the last one fails it.
    patient = node("subworkflow", workflow=child, retries=1, retryDelay="5m")
    workflow = chain(node("start"), node("iterator", items=list(range(29)), concurrency=29), patient, node("merge"))
    workflow["modules"]["n0"]["config"]["nextModule"] = ["n1", "gate"]
    workflow["modules"]["gate"] = node("wait", message="go", key=key, nextModule="last")
    workflow["modules"]["last"] = node("subworkflow", workflow=child)
    [parent] = started(cauce, cluster.deploy(workflow), 1)

    def failed():
        return len(parsed(cauce("runs", "list", "-w", child, "--status", "error", "-n", 0, "--json"))["runs"])

    wait_for(lambda: failed() == 29)
    cluster.http.post("/api/v1/messages", json={"message": "go", "key": key}).raise_for_status()
    cluster.wait_for_run(parent, ("error",))
    wait_for(lambda: failed() == 30)
    cluster.deploy(chain(name=child))
    assert cauce("runs", "retry", "--workflow", child, "--latest").stdout == "Retried 30 runs.\n"
    cluster.wait_for_run(parent, ("success",))


def test_a_retry_warns_of_a_change_to_a_finished_node(cauce, cluster):
    workflow = cluster.deploy(chain(node("transform", output=1), node("fail", message="no")))
    [run_id] = started(cauce, workflow, 1)
    cluster.deploy(chain(node("transform", output=2), node("fail", message="no"), name=workflow))
    assert re.search("Trigger +api", cauce("runs", "show", run_id).stdout)
    for flags in (["--dry-run"], []):
        assert "keep their old results: n1." in cauce("runs", "retry", run_id, "--latest", *flags).stderr
    cauce("runs", "retry", run_id, "--version", 1, "--latest", code=2)
    cauce("runs", "retry", "--all", "--version", 1, code=2)
    assert cauce("runs", "retry", run_id, "--version", 1).stdout == "Retried 1 run.\n"
    assert cluster.wait_for_run(run_id)["version"] == 1


def test_what_a_credential_loses_and_who_loses_it_is_told(cauce, cluster):
    name = unique("c")
    assert cauce("credentials", "set", name, "bearer", "baseUrl=https://shop.example", input="old").stderr == ""
    assert "no longer set: baseUrl" in cauce("credentials", "set", name, "bearer", input="new").stderr
    user = cluster.deploy(chain(node("http", url="orders", credential=name)))
    assert user in cauce("credentials", "delete", name).stderr


def test_triggers_are_listed_and_runs_start_in_their_place(cauce, cluster, client, tmp_path):
    with MockApi() as api:
        triggers = {
            "feed": {"type": "poll", "request": {"url": api.route("/", reply(status=503))}, "key": "{{id}}"},
            "yearly": {"type": "schedule", "schedule": "0 0 1 1 *", "input": {"n": 1}, "start": "own", "active": False},
        }
        workflow = chain(triggers=triggers, schedule="0 0 2 1 *")
        workflow["modules"]["own"] = node("transform", output=["{{_run.trigger}}", "{{n}}"])
        name = cluster.deploy(workflow)
        wait_for(lambda: re.search(r"feed +poll .* answered 503", cauce("triggers", name).stdout))
    listed = parsed(cauce("triggers", name, "--json"))["triggers"]
    assert [(each["id"], bool(each["nextAt"])) for each in listed] == [
        ("schedule", True),
        ("feed", True),
        ("yearly", False),
    ]

    (file := tmp_path / "draft.json").write_text(json.dumps(workflow))
    assert (
        parsed(cauce("start", name, "--trigger", "yearly", "-w")) == client.run(name, trigger="yearly") == ["yearly", 1]
    )
    draft = "start", file, "--draft", "--stop-after", "own", "-w"
    assert parsed(cauce(*draft, "--trigger", "yearly", "-i", '{"n": 2}')) == ["yearly", 2]
    assert 'run it as the trigger "yearly"' in cauce(*draft, code=1).stderr
    assert 'did you mean "yearly"' in cauce("start", name, "--trigger", "yerly", code=1).stderr
    cluster.http.delete(f"/api/v1/workflows/{name}")
    assert "no workflow" in cauce("triggers", name, code=1).stderr


def assert_holds(cluster, credential, password):
    hook = cluster.deploy(chain(webhook={"auth": "basic", "credential": credential}))
    answers = [cluster.http.post(f"/webhooks/{hook}", auth=("ada", each)) for each in (password, "wrong")]
    assert [answer.status_code for answer in answers] == [200, 401]


def test_a_secret_comes_from_stdin_or_the_environment(cauce, cluster):
    name = unique("c")
    cauce("credentials", "set", name, "basic", "username=ada", input="\ufeffpiped in\r\n")
    assert_holds(cluster, name, "piped in")
    cauce("credentials", "set", other := unique("c"), "Basic", "username=ada", "--from-env", "PW", env={"PW": "set"})
    assert_holds(cluster, other, "set")
    assert re.search(rf"{name} +basic", cauce("credentials", "list").stdout)
    assert parsed(cauce("credentials", "reseal", "--json"))["keyId"] == cluster.secret("credential-keys").split(":")[0]
    cauce("credentials", "delete", name)
    assert name not in cauce("credentials", "list", "--json").stdout


@pytest.mark.parametrize(
    "arguments", [["bearer", "token=hunter2"], ["bearer", "hunter2"], ["hunter2"], ["bearer", "--from-env", "hunter2"]]
)
def test_a_secret_among_the_arguments_is_refused_and_not_repeated(cauce, arguments):
    assert "hunter2" not in cauce("credentials", "set", "c", *arguments, code=2, input="x").output


def test_files_limits_and_a_test_of_the_credential(cauce, cluster, tmp_path):
    name, file = unique("c"), tmp_path / "key.json"
    with MockApi() as api:
        url = api.route("/token", reply({"access_token": "t"}), reply({"error": "invalid_grant"}, 400))
        file.write_text(json.dumps(service_account(url), indent=2), "utf-8-sig")
        cauce("credentials", "set", name, "jwt", f"privateKey@{file}", "rateLimit.limit=5", 'claims={"a": 1}')
        fields = cluster.http.get(f"/api/v1/credentials/{name}").json()["fields"]
        assert (fields["rateLimit"], fields["claims"]) == ({"limit": 5, "per": "1s"}, {"a": 1})
        assert cauce("credentials", "test", name).stdout == "Passed: the provider issued a token\n"
        cauce("credentials", "set", name, "jwt", input=file.read_bytes())
        assert "invalid_grant" in cauce("credentials", "test", name, code=1).stdout


def test_connect_waits_for_a_new_consent(cauce, cluster):
    name = unique("c")
    with MockApi() as api:
        urls = f"tokenUrl={api.route('/token', reply({'access_token': 't'}))}", f"authorizeUrl={api.url}/ask"
        cauce("credentials", "set", name, "oauth2", "clientId=me", "clientAuth=body", *urls, input="hush")
        assert re.search(rf"{name} .* needed", cauce("credentials", "list").stdout)
        for _ in range(2):
            with subprocess.Popen(
                [CAUCE, "credentials", "connect", name], stdout=subprocess.PIPE, text=True
            ) as command:
                state = parse_qs(urlsplit(command.stdout.readline().strip()).query)["state"]
                with pytest.raises(subprocess.TimeoutExpired):
                    command.wait(0.3)
                cluster.http.get("/oauth/callback", params={"state": state, "code": "c"}).raise_for_status()
                assert command.wait(PATIENCE_S) == 0
    assert b"client_secret=hush" in api.requests[0].body


def test_the_prompt_hides_the_secret(cluster):
    name, (terminal, device) = unique("c"), pty.openpty()
    command = [CAUCE, "credentials", "set", name, "basic", "username=ada", "--url", cluster.url]
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, start_new_session=True) as process:
        wait_for(lambda: not termios.tcgetattr(device)[3] & termios.ECHO)
        os.write(terminal, b"typed\n")
        assert process.wait(PATIENCE_S) == 0
    assert b"typed" not in os.read(terminal, 10_000)
    os.close(terminal)
    os.close(device)
    assert_holds(cluster, name, "typed")


def test_tokens_over_tls(cauce, secured, monkeypatch):
    monkeypatch.setenv("CAUCE_URL", secured.url)
    assert "SSL_CERT_FILE" in cauce("status", code=3).stderr
    monkeypatch.setenv("SSL_CERT_FILE", str(secured.ca))
    assert "CAUCE_TOKEN" in cauce("status", code=4).stderr
    monkeypatch.setenv("CAUCE_TOKEN", ADMIN_TOKEN)
    token = cauce("tokens", "create", name := unique("t"), "--scope", "read").stdout.strip()
    assert "1 engine, 2 partitions" in cauce("status", "--token", token).stdout
    wait_for(lambda: "The format level is 2.\n" in cauce("status").stdout)
    assert "admin" in cauce("tokens", "list", "--token", token, code=4).stderr
    cauce("tokens", "revoke", re.search(rf"(\w+) +{name} +read", cauce("tokens", "list").stdout)[1])
    assert "revoked" in cauce("status", "--token", token, code=4).stderr


def test_workflow_names_complete(cauce, cluster):
    workflow = cluster.deploy(chain(name=unique("0")))
    env = {"_CAUCE_COMPLETE": "complete_bash", "COMP_WORDS": f"cauce start {workflow[:-1]}", "COMP_CWORD": "2"}
    assert cauce(env=env, prog_name="cauce").stdout.split() == [workflow]


def test_following_shows_what_happens_and_ends_quietly(cauce, cluster):
    message = unique("m")
    workflow = cluster.deploy(chain(node("wait", message=message), node("delay", duration="1h")))
    run_id = cauce("start", workflow).stdout.strip()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([CAUCE, "runs", "follow", run_id], **pipes) as follower:
        assert any(f"on message {message}" in line for line in follower.stdout)
        follower.stdout.close()
        cluster.http.post("/api/v1/messages", json={"message": message})
        assert (follower.stderr.read(), follower.wait()) == ("", 1)
    # A test runner in the background may have been started with SIGINT ignored.
    heed_sigint = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([CAUCE, "start", workflow, "--wait"], **pipes, **heed_sigint) as waiter:
        assert "Waiting for run" in waiter.stderr.readline()
        waiter.send_signal(signal.SIGINT)
        assert (waiter.stderr.read().strip(), waiter.wait()) == ("", 130)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full")
def test_a_full_disk_is_named():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([CAUCE, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode != 0
    assert done.stderr.startswith("Error: cannot write: No space left")


def test_log_decodes_a_runs_records(cauce, cluster):
    workflow = cluster.deploy(chain())

    def records():
        # Compaction may get there first, so each try has a run of its own.
        run_id = cauce("start", workflow, "-i", '{"n": 7}').stdout.strip()
        lines = cauce("log", "--run", run_id, "--json").stdout.splitlines()
        return lines and (run_id, [json.loads(line) for line in lines])

    run_id, (command, *events) = wait_for(records)
    assert (command["type"], command["fields"]["run"]) == ("StartRun", run_id)
    assert '{"n": 7}' in json.dumps(events)
    assert {event["kind"] for event in events} == {"event"}


def test_a_file_runs_as_a_draft(cauce, tmp_path):
    check = node("decision", conditions=[{"field": "paid", "operator": "exists"}], truePath="ship")
    modules = {"check": check, "ship": node("transform", output="sent", nextModule="stop"), "stop": node("fail")}
    name = unique("tried")
    (file := tmp_path / "flow.json").write_text(json.dumps({"name": name, "start": "check", "modules": modules}))
    up_to_ship = ["start", file, "--draft", "--wait", "--stop-after", "ship"]
    run = parsed(cauce(*up_to_ship, "--input", '{"paid": true}', "--json"))
    assert run["output"] == "sent"
    assert f"{name}, a draft up to ship" in cauce("runs", "show", run["workflowId"]).stdout
    assert "never came to ship" in cauce(*up_to_ship, code=1).stderr
    cauce("start", file, "--draft", "--wait", "--input", '{"paid": true}', code=1)
    wait_for(lambda: f"{name} (draft)" in cauce("runs", "list", "-w", name, "-s", "error").stdout)
    assert parsed(cauce("runs", "retry", "-w", name, "--json")) == {"retried": [], "refused": []}
    assert "needs --draft" in cauce("start", name, "--stop-after", "ship", code=2).stderr

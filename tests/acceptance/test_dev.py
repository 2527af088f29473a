"""`cauce dev` itself: supervision, crashes, watched files and refusals."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.cluster import CAUCE, DevCluster
from tests.support.connectors import openapi
from tests.support.definitions import chain, node
from tests.support.local import free_port, open_directory, wait_for
from tests.support.mock_api import MockApi, reply

HELLO = Path(__file__).parents[2] / "examples/workflows/hello.json"


@pytest.fixture(scope="module")
def folder():
    with open_directory() as path:
        shutil.copy(HELLO, path)
        (path / "broken.yaml").write_text("name: broken\nstart: a\nmodules: {a: {type: strat}}")
        yield path


@pytest.fixture(scope="module")
def dev(folder):
    with DevCluster(folder) as running:
        yield running


def greeting(dev, workflow="hello"):
    return dev.http.post(f"/webhooks/{workflow}", json={"name": "Ada"}).json().get("greeting")


def living(pids):
    return [p.pid for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != "zombie"]


def refusal(*arguments):
    """What a `cauce dev` that does not start has to say."""
    ports = [f"--port={free_port()}", f"--grpc-port={free_port()}"]
    result = subprocess.run([CAUCE, "dev", *ports, *arguments], capture_output=True, text=True)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def test_files_are_deployed_and_a_broken_one_is_explained(dev):
    assert greeting(dev) == "Hello, Ada!"
    assert "broken.yaml is not deployed: modules.a.type" in dev.output


def test_new_and_changed_files_are_deployed(dev, folder):
    (folder / "inner").mkdir()
    for word in ("Hola", "Salut"):
        text = json.dumps(json.loads(HELLO.read_text()) | {"name": "año"}).replace("Hello", word)
        (folder / "draft").write_text(text, encoding="utf-8-sig")
        (folder / "draft").replace(folder / "inner/saved by an editor.json")
        wait_for(lambda word=word: greeting(dev, "año") == f"{word}, Ada!")


def test_a_saved_document_becomes_a_connector_that_its_workflows_take_up_and_that_outlives_a_crash(dev, folder):
    def save(path):
        document = openapi({path: {"get": {"operationId": "ping"}}}, servers=[{"url": api.url}])
        (folder / "draft").write_text(json.dumps(document))
        (folder / "draft").replace(folder / "calls/shop.openapi.json")

    with MockApi() as api:
        (folder / "calls").mkdir()
        workflow = chain(node("api", connector="shop", operation="ping"))
        (folder / "calls/ping.json").write_text(json.dumps(workflow))
        for path in ("/old", "/new"):
            api.route(path, reply(path))
            save(path)
            wait_for(lambda path=path: dev.http.post(f"/webhooks/{workflow['name']}", json={}).json() == path)
    shutil.rmtree(folder / "calls")
    dev.kill_everything()
    dev.start()
    assert dev.http.get("/api/v1/connectors/shop/operations/ping").json()["path"] == "/new"


def test_a_restart_deploys_only_the_files_that_have_changed(dev, folder):
    def saying(word, name):
        return json.loads(HELLO.read_text().replace("Hello", word)) | {"name": name}

    for name in ("untouched", "edited", "deleted"):
        (folder / f"{name}.json").write_text(json.dumps(saying("File", name)))
        wait_for(lambda name=name: dev.http.get(f"/api/v1/workflows/{name}/file").json()["file"])
        dev.deploy(saying("Console", name))
    dev.http.delete("/api/v1/workflows/deleted")
    dev.stop()
    (folder / "edited.json").write_text(json.dumps(saying("Edit", "edited")))
    dev.start()
    greetings = [greeting(dev, name) for name in ("untouched", "edited", "deleted")]
    assert greetings == ["Console, Ada!", "Edit, Ada!", "File, Ada!"]
    assert dev.http.get("/api/v1/workflows/untouched/file").json() == {"file": str(folder / "untouched.json")}
    (folder / "untouched.json").unlink()
    wait_for(lambda: dev.http.get("/api/v1/workflows/untouched/file").json() == {"file": None})


def test_status_names_every_process_and_secrets_stay_with_their_owner(dev):
    names = sorted(service["name"] for service in dev.services())
    assert names == ["engine", "gateway", "history", "journal", "postgres", "scheduler"]
    assert len(living(dev.pids())) == 6
    assert all((dev.data / name).stat().st_mode & 0o077 == 0 for name in ("status.json", "private", "postgres"))
    shown = dev.output + " ".join(part for pid in dev.pids() for part in psutil.Process(pid).cmdline())
    assert not any(dev.secret(name) in shown for name in ("cluster-token", "credential-keys", "database-password"))


def test_whatever_dies_comes_back_at_its_address(dev):
    before = dev.services()
    for service in before:
        os.kill(service["pid"], signal.SIGKILL)
    wait_for(lambda: len(set(dev.pids()) - {service["pid"] for service in before}) == len(before))
    wait_for(lambda: dev.wait_until_ready() or greeting(dev) == "Hello, Ada!")
    assert [service["address"] for service in dev.services()] == [service["address"] for service in before]


@pytest.mark.parametrize(
    "kill", [DevCluster.kill_everything, lambda dev: dev.stop(signal.SIGKILL)], ids=["all", "alone"]
)
def test_it_comes_back_with_its_data_after_kill_9(dev, kill):
    name = dev.deploy(json.loads(HELLO.read_text()) | {"name": f"kept-{dev.process.pid}"})
    old_pids, database_url, keys = dev.pids(), dev.database_url, dev.secret("credential-keys")
    kill(dev)
    dev.start()
    assert greeting(dev, name) == "Hello, Ada!"
    assert not living(old_pids)
    assert (dev.database_url, dev.secret("credential-keys")) == (database_url, keys)


def test_a_data_directory_in_use_is_refused(dev):
    pids = dev.pids()
    assert f"in use by another cauce dev (process {dev.process.pid})" in refusal(f"--data={dev.data}")
    assert sorted(living(pids)) == sorted(pids)


@pytest.mark.parametrize("flag", ["--port", "--grpc-port"])
def test_a_taken_port_is_refused(flag, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        [line] = refusal(f"--data={tmp_path}", f"{flag}={port}").splitlines()
    assert f"port {port}" in line
    assert line.endswith(f"with {flag}")


def test_a_service_that_cannot_start_stops_everything(tmp_path):
    output = refusal(f"--data={tmp_path}", "--database-url=nonsense")
    assert "DATABASE_URL must look like" in output
    assert not any(service["pid"] for service in json.loads((tmp_path / "status.json").read_text())["services"])


def test_ctrl_c_stops_everything_and_an_outside_database_is_left_alone(database_url):
    with DevCluster(HELLO, f"--database-url={database_url}", "--engines=2") as dev:
        assert greeting(dev) == "Hello, Ada!"
        assert (len(dev.pids("engine")), dev.pids("postgres"), dev.database_url) == (2, [], database_url)
        pids = dev.pids()
        assert dev.stop(signal.SIGINT) == 0
        assert not living(pids)
        assert "Traceback" not in dev.output

import json

import grpc
import pytest
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.client import AsyncClient, InvalidRequest, NotFound
from cauce.engine.environment import Environment
from cauce.testing.runner import run_file
from tests.support.definitions import chain, node
from tests.support.files import MIB, noise, whole

CSV = b"n,note\n" + b"".join(b"%d,%s\n" % (n, b"x" * 900) for n in range(1_500))
READ = node("csv", input="{{file}}", stream=True)


@pytest.fixture
def cauce(cluster):
    return lambda *arguments: CliRunner().invoke(app, [*map(str, arguments), "--url", cluster.url])


def test_the_client_uploads_downloads_and_reads_rows(client, cluster, tmp_path):
    (path := tmp_path / "año.csv").write_bytes(CSV)
    file = client.upload(path)
    assert file == {"filename": "año.csv", "contentType": "text/csv", "size": len(CSV), "id": file["id"]}
    assert (b"".join(client.download(file)), b"".join(client.download(whole(b"small")))) == (CSV, b"small")
    dataset = client.run(cluster.deploy(chain(READ)), {"file": file})
    assert [int(row["n"]) for row in client.rows(dataset)] == list(range(1_500))
    assert [row["n"] for row in client.rows(dataset | {"offset": 1_200, "count": 2})] == ["1200", "1201"]
    with pytest.raises(NotFound):
        list(client.download({"id": f"cauce-file-{'f' * 32}"}))
    answer = cluster.http.post(f"/webhooks/{cluster.deploy(chain(READ, node('respond')))}", json={"file": file})
    assert answer.json() == list(client.rows(dataset))


@pytest.mark.parametrize("size", [0, 2 * MIB + 1])
async def test_the_async_client_does_too(cluster, size):
    async with AsyncClient(cluster.grpc_address) as client:
        file = await client.upload(noise(size), filename="a.bin")
        assert b"".join([part async for part in client.download(file)]) == noise(size)


def test_the_command_saves_a_file_under_a_harmless_name(cauce, tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_bytes(CSV)
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    file = json.loads(cauce("files", "upload", path, "--name", "../.profile").stdout)
    assert cauce("files", "download", file["id"]).exit_code == 0
    assert {each.name: each.read_bytes() for each in folder.iterdir()} == {"profile": CSV}
    assert "exists" in cauce("files", "download", file["id"]).stderr
    assert cauce("files", "download", file["id"], "-o", "-").stdout_bytes == CSV
    assert "there is no file" in cauce("files", "download", f"cauce-file-{'f' * 32}").stderr


@pytest.mark.parametrize("output", ["{{_item.length}}", "{{_item.map(row => 1).length}}"])
def test_a_run_with_a_file_is_started_rehearsed_and_exported(cauce, cluster, tmp_path, output):
    (path := tmp_path / "a.csv").write_bytes(CSV)
    loop = [node("iterator", batchSize=400), node("transform", output=output), node("merge")]
    workflow = chain(READ, *loop, node("jsonl", action="write", input="{{mergedResult}}"), node("jsonl"))
    run = json.loads(cauce("start", cluster.deploy(workflow), "-f", f"file={path}", "--wait", "--json").stdout)
    assert run["output"] == [400, 400, 400, 300]

    (draft := tmp_path / "flow.json").write_text(json.dumps(workflow))
    cluster.wait_for_run(run["workflowId"])
    assert (rehearsed := cauce("rehearse", draft)).exit_code == 0, rehearsed.output
    assert "1 " in rehearsed.output
    (test := tmp_path / "flow.test.json").write_text(cluster.http.get(f"/api/v1/runs/{run['workflowId']}/test").text)
    assert [verdict.problems for verdict in run_file(test, Environment())] == [[]]

    workflow["modules"]["n3"]["config"]["output"] = output.replace("}}", " + 1}}")
    draft.write_text(json.dumps(workflow))
    assert "401" in cauce("rehearse", draft).output


async def test_a_refusal_that_crosses_an_async_upload_keeps_its_cause():
    async def refuse(_requests, context):
        await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "too large")

    methods = {"UploadFile": grpc.stream_unary_rpc_method_handler(refuse)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("cauce.v1.WorkflowService", methods)])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    try:
        async with AsyncClient(address) as client:
            for _ in range(1_500):  # gRPC loses the status of under one in a hundred.
                with pytest.raises(InvalidRequest, match="too large"):
                    await client.upload(bytes(4 * MIB))
    finally:
        await server.stop(0)

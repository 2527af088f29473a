"""Effects with files that are too large for a payload."""

import base64
import email
import email.policy
import gzip

import psycopg
import pytest

from cauce.workflow.limits import Limits
from tests.support.effects import open_nodes
from tests.support.files import MIB, content_of, noise, put_file, put_rows
from tests.support.mock_api import reply

LIMITS = Limits(max_payload_bytes=100_000, max_file_bytes=4 * MIB, max_loaded_file_bytes=2 * MIB)
ZIP = {"Content-Type": "application/zip", "Content-Disposition": 'attachment; filename="all.zip"'}


@pytest.fixture
async def nodes():
    async with open_nodes(LIMITS) as opened:
        yield opened


@pytest.mark.parametrize("size", [76_000, 100_001, 3 * MIB])
@pytest.mark.parametrize("packed", [False, True])
async def test_a_download_that_does_not_fit_is_stored(nodes, api, size, packed):
    content = noise(size)
    answer = reply(gzip.compress(content, 1), 200, ZIP | {"Content-Encoding": "gzip"}) if packed else None
    file = await nodes.output("http", url=api.route("/", answer or reply(content, 200, ZIP)))
    assert file == {"filename": "all.zip", "contentType": "application/zip", "size": size, "id": file["id"]}
    assert await content_of(nodes.files, file) == content


async def test_a_download_that_fits_keeps_its_shape_unless_it_is_streamed(nodes, api):
    url = api.route("/", reply(noise(74_000), 200, ZIP))
    assert base64.b64decode((await nodes.output("http", url=url))["base64"]) == noise(74_000)
    assert nodes.files.store.files == {}
    answer = await nodes.output("http", url=api.route("/a.json", reply([1])), stream=True, fullResponse=True)
    assert (answer["status"], answer["body"]["filename"]) == (200, "a.json")
    assert await content_of(nodes.files, answer["body"]) == b"[1]"


@pytest.mark.parametrize("packed", [False, True])
async def test_a_download_past_the_limit_is_refused_and_leaves_nothing(nodes, api, packed):
    content = bytes(4 * MIB + 1)
    answer = reply(gzip.compress(content), headers={"Content-Encoding": "gzip"}) if packed else reply(content)
    error = await nodes.failure("http", url=api.route("/", answer))
    assert (error.type, "CAUCE_MAX_FILE_BYTES" in error.message, error.retryable) == ("LIMIT_EXCEEDED", True, False)
    assert nodes.files.store.files == {}


async def test_a_download_that_is_cut_short_is_retried_and_leaves_nothing(nodes, api):
    answer = reply(noise(2 * MIB), headers={"Content-Length": 3 * MIB, "Connection": "close"})
    error = await nodes.failure("http", url=api.route("/", answer))
    assert (error.type, error.retryable, nodes.files.store.files) == ("HTTP_ERROR", True, {})


async def test_a_secret_is_masked_in_a_stored_download(nodes, api):
    credential = nodes.credential("c", type="bearer", token="a-long-enough-secret")
    url = api.route("/", reply(b"x" * 200_000 + b"a-long-enough-secret."))
    assert (await content_of(nodes.files, await nodes.output("http", url=url, credential=credential)))[-5:] == b"x***."


async def test_a_stored_file_is_sent_whole_also_after_a_redirect(nodes, api):
    file = await put_file(nodes.files, content := noise(3 * MIB), content_type="video/mp4")
    url = api.route("/a", reply(b"", 307, {"Location": api.route("/b")}))
    await nodes.output("http", file, method="PUT", url=url, bodyType="file", body="{{_input}}")
    assert [(each.headers["Content-Type"], each.body) for each in api.requests] == [("video/mp4", content)] * 2


async def test_stored_files_are_parts_of_a_form(nodes, api):
    large, empty = await put_file(nodes.files, noise(2 * MIB), "a.bin"), await put_file(nodes.files, b"", "b.bin")
    data = {"note": "hello", "files": [large | {"filename": "renamed.bin"}, empty]}
    await nodes.output("http", data, method="POST", url=api.route("/"), bodyType="multipart", body="{{_input}}")
    [sent] = api.requests
    form = email.message_from_bytes(f"Content-Type: {sent.headers['Content-Type']}\r\n\r\n".encode() + sent.body)
    parts = [(part.get_filename(), part.get_payload(decode=True)) for part in form.get_payload()]
    assert parts == [(None, b"hello"), ("renamed.bin", noise(2 * MIB)), ("b.bin", b"")]


async def test_a_missing_file_sends_nothing(nodes, api):
    file = {"filename": "a", "contentType": "a/b", "size": 1, "id": f"cauce-file-{'0' * 32}"}
    error = await nodes.failure("http", file, method="PUT", url=api.route("/"), bodyType="file", body="{{_input}}")
    assert (error.type, error.retryable, api.requests) == ("FILE_ERROR", False, [])


@pytest.mark.parametrize("body", [{"rows": "{{batch}}"}, '{"rows": {{batch}}}'])
async def test_a_dataset_in_json_goes_as_its_rows(nodes, api, body):
    dataset = await put_rows(nodes.files, [{"n": n, "text": "a\nb"} for n in range(10)])
    await nodes.output("http", {"batch": dataset | {"count": 2, "offset": 3}}, url=api.route("/"), body=body)
    assert api.requests[0].json() == {"rows": [{"n": 3, "text": "a\nb"}, {"n": 4, "text": "a\nb"}]}


async def test_a_stored_file_is_its_bytes_for_bytea(nodes, database_url):
    credential = nodes.credential("db", type="postgres", url=database_url)
    file = await put_file(nodes.files, content := noise(MIB + 1))
    await nodes.output("sql", credential=credential, query="create table t (one bytea, described jsonb)")
    await nodes.output("sql", {"f": file}, credential=credential, query="insert into t values ({{f}}, {{f}})")
    with psycopg.connect(database_url) as connection:
        assert connection.execute("select * from t").fetchall() == [(content, file)]
    query = "select cardinality({{[f, f]}}::bytea[])"
    error = await nodes.failure("sql", {"f": file}, credential=credential, query=query)
    assert (error.type, "CAUCE_MAX_LOADED_FILE_BYTES" in error.message) == ("LIMIT_EXCEEDED", True)

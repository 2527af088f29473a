import base64
import gzip
import socket

import psycopg
import pytest

from tests.support.definitions import node
from tests.support.files import MIB, download, noise, upload
from tests.support.gateway import ADMIN_TOKEN, Gateway, bearer
from tests.support.local import wait_for


@pytest.fixture(scope="module")
def small(cluster):
    with Gateway(cluster, max_payload_bytes=100_000, max_file_bytes=4 * MIB) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def echo(small):
    return small.hook()


def in_chunks(content):
    return (content[first : first + 50_000] for first in range(0, len(content), 50_000))


@pytest.mark.parametrize("size", [0, 5, 3 * MIB + 1])
def test_an_upload_comes_back_as_a_download_and_never_as_a_page(small, size):
    file = upload(small.http, in_chunks(noise(size)), 'año "1"\r\n.html', "text/html")
    assert file == {"filename": 'año "1"  .html', "contentType": "text/html", "size": size, "id": file["id"]}
    answer = small.http.get(f"/api/v1/files/{file['id']}")
    assert answer.content == noise(size)
    assert answer.headers["content-disposition"] == "attachment; filename*=UTF-8''a%C3%B1o%20%221%22%20%20.html"
    assert answer.headers["x-content-type-options"] == "nosniff"
    assert answer.headers["content-security-policy"].startswith("sandbox;")
    assert small.http.head(f"/api/v1/files/{file['id']}").headers["content-length"] == str(size)


def test_ranges(small):
    content = noise(2 * MIB)
    path = f"/api/v1/files/{upload(small.http, content)['id']}"
    cases = {"0-9": content[:10], f"{MIB - 2}-{MIB + 2}": content[MIB - 2 : MIB + 3], "-4": content[-4:]}
    for wanted, expected in (cases | {f"{2 * MIB - 3}-": content[-3:], "5-99999999": content[5:]}).items():
        answer = small.http.get(path, headers={"Range": f"bytes={wanted}"})
        assert (answer.status_code, answer.content) == (206, expected)
    assert small.http.get(path, headers={"Range": f"bytes={2 * MIB}-"}).status_code == 416
    assert small.http.get(path, headers={"Range": "bytes=0-1,5-6"}).content == content


def test_uploading_needs_the_right_to_run_and_downloading_that_to_read(small):
    runner, reader = bearer(small.token("run")), bearer(small.token("read"))
    assert small.anonymous.post("/api/v1/files", content=b"a", headers=reader).status_code == 403
    path = f"/api/v1/files/{small.anonymous.post('/api/v1/files', content=b'a', headers=runner).json()['id']}"
    assert [small.anonymous.get(path, headers=each).status_code for each in ({}, runner, reader)] == [401, 403, 200]
    assert {small.http.get(f"/api/v1/files/{id}").status_code for id in ("x%00", f"cauce-file-{'f' * 32}")} == {404}


@pytest.mark.parametrize("path", ["/api/v1/files", None])
def test_a_file_past_the_limit_is_refused_however_it_comes(small, echo, path):
    content, packed = bytes(4 * MIB + 1), {"Content-Encoding": "gzip"}
    for body, headers in ((content, {}), (in_chunks(content), {}), (gzip.compress(content), packed)):
        answer = small.http.post(path or echo, content=body, headers=headers)
        assert (answer.status_code, "CAUCE_MAX_FILE_BYTES" in answer.text) == (413, True)


def test_an_upload_that_breaks_off_is_never_a_file(small, cluster):
    with psycopg.connect(cluster.database_url, autocommit=True) as database:
        opened = "SELECT id FROM journal.files WHERE state = 'open'"
        with socket.create_connection(("127.0.0.1", small.port)) as connection:
            head = f"POST /api/v1/files HTTP/1.1\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: {4 * MIB}"
            connection.sendall(f"{head}\r\n\r\n".encode() + noise(2 * MIB))
            ids = [id for (id,) in wait_for(lambda: database.execute(opened).fetchall())]
        dropped = "SELECT 1 FROM journal.files WHERE id = ANY (%s) AND state = 'dropped'"
        wait_for(lambda: database.execute(dropped, [ids]).fetchall())


@pytest.mark.parametrize("size", [80_000, 100_001, 2 * MIB])
@pytest.mark.parametrize("how", ["whole", "chunked", "packed"])
def test_a_webhooks_large_body_becomes_a_stored_file(small, echo, size, how):
    content, headers = noise(size), {"Content-Type": "image/png"}
    body = {"whole": content, "chunked": in_chunks(content), "packed": gzip.compress(content, 1)}[how]
    headers |= {"Content-Encoding": "gzip"} if how == "packed" else {}
    data = small.http.post(f"{echo}?a=1", content=body, headers=headers).json()
    assert data == {"a": "1", "body": {"filename": "body", "contentType": "image/png", "size": size} | data["body"]}
    assert download(small.http, data["body"]) == content


def test_a_large_form_keeps_its_fields_and_stores_its_uploads(small, echo):
    uploads = [("scan", ("año.pdf", noise(2 * MIB), "application/pdf")), ("scan", ("b.txt", b"b", "text/plain"))]
    data = small.http.post(echo, data={"name": "José", "empty": ""}, files=uploads).json()
    assert (data["name"], data["empty"], [file["filename"] for file in data["scan"]]) == (
        "José",
        "",
        ["año.pdf", "b.txt"],
    )
    assert [download(small.http, file) for file in data["scan"]] == [noise(2 * MIB), b"b"]
    fitting = small.http.post(echo, files=uploads[1:]).json()
    assert fitting == {"scan": {"filename": "b.txt", "contentType": "text/plain", "base64": "Yg=="}}
    assert small.http.post(echo, data={"note": "x" * 100_001}, files=uploads).status_code == 413


def test_respond_streams_a_stored_file(small):
    file = upload(small.http, noise(3 * MIB), "a.pdf", "application/pdf")
    hook = small.hook(node("respond", status=201))
    answer = small.http.post(hook, json=file | {"filename": "b.pdf"})
    assert (answer.status_code, answer.headers["content-type"]) == (201, "application/pdf")
    assert (answer.headers["content-disposition"], answer.content) == (
        "attachment; filename*=UTF-8''b.pdf",
        noise(3 * MIB),
    )
    assert small.http.post(hook, json=file | {"id": f"cauce-file-{'f' * 32}"}).status_code == 404


def test_a_stored_file_is_attached_to_a_mail(small, cluster):
    file = upload(small.http, content := noise(MIB + 7, b"mail"))
    hook = small.hook(node("sendmail", to="ada@example.com", attachments="{{_input}}"))
    assert small.http.post(hook, json=file).is_success
    mails = (path.read_bytes().replace(b"\r", b"").replace(b"\n", b"") for path in cluster.data.rglob("*.eml"))
    assert any(base64.b64encode(content) in mail for mail in mails)

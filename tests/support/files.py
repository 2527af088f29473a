"""Stored files and datasets, for tests."""

import base64
import hashlib

import pytest

from cauce.workflow.errors import NodeError
from cauce.workflow.values import dumps
from tests.support.effects import result_of

MIB = 2**20


def noise(size, seed=b""):
    return hashlib.shake_128(seed).digest(size)


def upload(http, content, filename="file.bin", content_type="application/octet-stream"):
    answer = http.post(
        "/api/v1/files", params={"filename": filename}, content=content, headers={"Content-Type": content_type}
    )
    assert answer.is_success, answer.text
    return answer.json()


def download(http, file):
    answer = http.get(f"/api/v1/files/{file.get('id') or file['dataset']}")
    assert answer.is_success, answer.text
    return answer.content


async def put_file(files, content, filename="file.bin", content_type="application/octet-stream"):
    async with files.new_file() as writer:
        await writer.write(content)
        await writer.seal(filename, content_type)
    return {"filename": filename, "contentType": content_type, "size": len(content), "id": writer.id}


async def put_rows(files, rows):
    async with files.new_dataset() as writer:
        for row in rows:
            await writer.write(dumps(row) + b"\n")
        await writer.seal()
    return {"dataset": writer.id, "count": writer.rows}


async def content_of(files, file):
    return b"".join([chunk async for chunk in files.read(file.get("id") or file["dataset"])])


def whole(content, filename="file.bin", content_type="application/octet-stream"):
    return {"filename": filename, "contentType": content_type, "base64": base64.b64encode(content).decode()}


def bytes_of(file):
    return base64.b64decode(file["base64"])


def convert(node_type, data, **config):
    """What a format's node gives when it works on the spot, as in a test."""
    return result_of(node_type, data, **config)["data"]


def refusal(node_type, data, **config):
    with pytest.raises(NodeError) as caught:
        convert(node_type, data, **config)
    return caught.value.message

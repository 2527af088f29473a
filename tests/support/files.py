"""Stored files and datasets, for tests."""

import hashlib

from cauce.workflow.values import dumps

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

"""Uploading and downloading files, and looking into datasets."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from msgspec import Meta, Raw

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Body, Call, Download, Paged, Request, Text, View, operation
from cauce.gateway.problems import invalid, not_found
from cauce.gateway.roles import TokenScope
from cauce.gateway.uploads import file_too_large, store_upload
from cauce.workflow.limits import MIB

_PAGE_BYTES = 4 * MIB

Position = Annotated[int, Meta(ge=0, le=2**53)]


class NewFile(Request, frozen=True, kw_only=True):
    filename: Text = "file"
    content_type: Text = ""
    size: Position = 0
    """If it is known beforehand, a file that is too large is refused at once."""


class FileId(Request, frozen=True, kw_only=True):
    id: Text


class FileFrom(FileId, frozen=True, kw_only=True):
    offset: Position = 0


class DatasetRows(Paged, frozen=True, kw_only=True):
    id: Text
    offset: Position = 0


class File(View, frozen=True):
    filename: str
    content_type: str
    size: int
    id: str


class FilePart(View, frozen=True):
    content: bytes


class RowPage(View, frozen=True):
    rows: Raw
    count: int
    next_page_token: str


@operation(TokenScope.RUN, "POST /files", rpc="UploadFile", body=Body.BYTES)
async def upload_file(backend: Backend, request: NewFile, call: Call) -> File:
    """Store a file, and give the value that stands for it in a run's data."""
    backend.allowance.admit_bytes()
    files = backend.files()
    if request.size > files.max_bytes:
        raise file_too_large(files)
    assert call.content is not None
    return File(*await store_upload(files, call.content, request.filename, request.content_type))


@operation(TokenScope.READ, "GET /files/{id}")
async def download_file(backend: Backend, request: FileId) -> Download:
    """Download a stored file, or a dataset as JSON Lines. It takes a `Range`."""
    files = backend.files()
    return Download(files, request.id, await files.describe(request.id))


@operation(TokenScope.READ, rpc="DownloadFile")
async def stream_file(backend: Backend, request: FileFrom) -> AsyncIterator[FilePart]:
    async with aclosing(backend.files().read(request.id, request.offset)) as parts:
        async for content in parts:
            yield FilePart(content)


@operation(TokenScope.READ, "GET /datasets/{id}", rpc="ListRows")
async def list_rows(backend: Backend, request: DatasetRows) -> RowPage:
    """List a dataset's rows, from `offset` on."""
    files, token = backend.files(), request.page_token
    if token and not (token.isascii() and token.isdigit()):
        raise invalid("pageToken", "expected the nextPageToken of the page before")
    if (count := (await files.describe(request.id)).rows) is None:
        raise not_found("dataset", request.id)
    start, rows, size_bytes = int(token or request.offset), list[bytes](), 0
    async with aclosing(files.lines(request.id, start, min(start + request.limit, count))) as parts:
        while size_bytes < _PAGE_BYTES and (lines := await anext(parts, None)):
            rows += lines.splitlines()
            size_bytes += len(lines)
    return RowPage(Raw(b"[%b]" % b",".join(rows)), count, str(start + len(rows)) if start + len(rows) < count else "")

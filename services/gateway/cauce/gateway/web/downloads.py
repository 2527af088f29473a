"""Serves a stored file. It may be a stranger's, so a browser must never open it as one of this site's pages."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.types import Send

from cauce.effects.files import as_attachment
from cauce.file_store.api import FileError
from cauce.file_store.files import Files
from cauce.gateway.operations.operation import Download
from cauce.gateway.problems import Problem
from cauce.gateway.web.exchange import Request, Response, Stream
from cauce.workflow.datasets import Dataset
from cauce.workflow.headers import STORED_BODY
from cauce.workflow.values import loads

log = logging.getLogger(__name__)

_RANGE = re.compile(r"bytes=(?=-?[0-9])([0-9]{0,18})-([0-9]{0,18})")
_STORED_BODY = STORED_BODY.encode()
_HEADERS = (
    (b"accept-ranges", b"bytes"),
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"sandbox; default-src 'none'"),
    (b"x-content-type-options", b"nosniff"),
)


def download_response(request: Request, download: Download) -> Response:
    files, id, description = download
    size, tag = description.size, f'"{id}"'
    headers = [
        (b"content-type", description.content_type.strip().encode()),
        (b"content-disposition", as_attachment(description.filename).encode()),
        (b"etag", tag.encode()),
        *_HEADERS,
    ]
    wanted = _range(request.header(b"range"), size) if request.header(b"if-range") in ("", tag) else None
    start, end = wanted or (0, size)
    if wanted:
        headers.append((b"content-range", b"bytes %d-%d/%d" % (start, end - 1, size)))
    return Response(206 if wanted else 200, headers, Stream(end - start, files.read(id, start, end)))


async def with_stored_body(response: Response, files: Files) -> Response:
    """A run's answer, with the file or the dataset that it names as its body."""
    headers = [header for header in response.headers if header[0] != _STORED_BODY]
    if len(headers) == len(response.headers):
        return response
    named = loads(dict(response.headers)[_STORED_BODY])
    dataset = Dataset.of(named)
    description = await files.describe(dataset.id if dataset else named["id"])
    if dataset is None:
        return Response(response.status, headers, Stream(description.size, files.read(named["id"])))
    return Response(
        response.status, headers, Stream(None, _as_list(files.lines(dataset.id, dataset.start, dataset.end)))
    )


async def _as_list(rows: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
    before = b"["
    async with aclosing(rows):
        async for lines in rows:
            yield before + lines[:-1].replace(b"\n", b",")
            before = b","
    yield b"[]" if before == b"[" else b"]"


async def send_stream(request: Request, send: Send, response: Response, timeout_s: float) -> None:
    """If it breaks off, the connection is closed, which tells the caller that the body is not whole."""
    status, headers, body = response
    assert isinstance(body, Stream)
    if body.size is not None:
        headers = (*headers, (b"content-length", b"%d" % body.size))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    gone = asyncio.create_task(request.disconnected())
    try:
        async with aclosing(body.chunks) as chunks:
            while request.method != "HEAD" and not gone.done() and (chunk := await anext(chunks, None)) is not None:
                async with asyncio.timeout(timeout_s):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})
    except (FileError, TimeoutError) as error:
        log.warning("a download was broken off: %s", str(error) or "its caller stopped reading")
    finally:
        gone.cancel()


def _range(header: str, size: int) -> tuple[int, int] | None:
    """HTTP lets a server send the whole file for a header that it does not take, such as one with several ranges."""
    if not (match := _RANGE.fullmatch(header)) or not size:
        return None
    first, last = match.groups()
    start = int(first) if first else max(size - int(last), 0)
    end = min(int(last) + 1, size) if first and last else size
    if start >= size:
        raise Problem(416, f"the file has {size:,} bytes", headers=[(b"content-range", b"bytes */%d" % size)])
    return (start, end) if start < end else None

"""A body that is too large for a run's data. Its files go to the store, and the data names them."""

from collections.abc import AsyncIterator, Callable

from cauce.effects.files import filename_in, parse_content_type
from cauce.effects.media import is_json_type
from cauce.file_store.files import Files
from cauce.gateway.problems import Problem
from cauce.gateway.uploads import file_too_large, store_upload
from cauce.gateway.web.exchange import FORM, Request
from cauce.gateway.webhooks.bodies import Part, charset_of, collect, fields_of, filename_of
from cauce.gateway.webhooks.multipart import MULTIPART, Head, Multipart
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json


def can_be_stored(content_type: str) -> bool:
    """A workflow expects the fields of JSON and of a form, and would not understand a file in their place."""
    media_type = parse_content_type(content_type)[0]
    return media_type != FORM and not is_json_type(media_type)


async def stored_fields(
    request: Request, files: Files, limits: Limits, see: Callable[[bytes], None] | None = None
) -> dict[str, Json]:
    """Those of a multipart body, with every upload stored, or else the whole body as the file `body`.

    `see` is shown the content of a multipart body's parts as it passes.
    """
    if request.stored_fields is None:
        if request.declared_bytes > files.max_bytes:
            raise file_too_large(files)
        content_type = request.header(b"content-type")
        if parse_content_type(content_type)[0] == MULTIPART:
            request.stored_fields = collect(fields_of(await _Parts(request, files, limits, see).read()))
        else:
            filename = filename_in(request.header(b"content-disposition")) or "body"
            file = await store_upload(files, request.stream(), filename, content_type)
            request.stored_fields = {"body": file.to_json()}
    return request.stored_fields


class _Parts:
    def __init__(self, request: Request, files: Files, limits: Limits, see: Callable[[bytes], None] | None) -> None:
        self._request, self._files, self._limits, self._see = request, files, limits, see
        self._found = self._take_apart()
        self._next: Head | bytes | None = None
        self._held_bytes = 0

    async def read(self) -> list[Part]:
        parts: list[Part] = []
        self._next = await anext(self._found, None)
        charset = ""
        while isinstance(head := self._next, Head):
            self._hold(len(head.disposition) + len(head.content_type))
            if filename := filename_of(head, charset):
                parts.append(Part(head, await store_upload(self._files, self._content(), filename, head.content_type)))
            else:
                parts.append(Part(head, await self._whole_content()))
                charset = charset or charset_of(parts[-1:])
        return parts

    async def _take_apart(self) -> AsyncIterator[Head | bytes]:
        multipart = Multipart(self._request.header(b"content-type"))
        async for chunk in self._request.stream():
            for found in multipart.feed(chunk):
                yield found
        multipart.check_complete()

    async def _content(self) -> AsyncIterator[bytes]:
        while isinstance(found := await anext(self._found, None), bytes):
            if self._see:
                self._see(found)
            yield found
        self._next = found

    async def _whole_content(self) -> bytes:
        content = bytearray()
        async for chunk in self._content():
            self._hold(len(chunk))
            content += chunk
        return bytes(content)

    def _hold(self, size_bytes: int) -> None:
        self._held_bytes += size_bytes
        if self._held_bytes > self._limits.max_payload_bytes:
            limit = self._limits.describe("max_payload_bytes")
            raise Problem(413, f"the fields that are not files have more bytes than {limit}")
        self._request.hold_at_least(self._held_bytes)

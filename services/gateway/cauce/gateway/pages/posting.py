"""What a browser sends back from a page, and the files that a page offers."""

from collections.abc import Callable
from functools import partial

from cauce.effects.files import BINARY, File, as_attachment, is_stored, labels_of, parse_content_type
from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Download
from cauce.gateway.pages.fields import Fields, Posted
from cauce.gateway.problems import Problem
from cauce.gateway.web.downloads import download_response
from cauce.gateway.web.exchange import Request, Response, method_not_allowed
from cauce.gateway.webhooks.bodies import read_data
from cauce.gateway.webhooks.large_bodies import stored_fields
from cauce.gateway.webhooks.multipart import MULTIPART
from cauce.workflow.limits import MIB
from cauce.workflow.values import Json

_METHODS = ("GET", "HEAD", "POST")
_INLINE_BYTES = MIB
"""Far below the limit on a payload, since an approval holds a file both in its input and in its details."""


def check_method(request: Request) -> None:
    if request.method not in _METHODS:
        raise method_not_allowed(_METHODS)


def has_large_upload(request: Request) -> bool:
    is_multipart = parse_content_type(request.header(b"content-type"))[0] == MULTIPART
    return is_multipart and not 0 < request.declared_bytes <= _INLINE_BYTES


async def read_posted(
    backend: Backend, request: Request, workflow: str, fields: Fields, see: Callable[[bytes], None] | None = None
) -> Posted:
    """`see` is shown the content of what goes to the store."""
    if fields.takes_files and has_large_upload(request):
        backend.allowance.admit_bytes()
        return await stored_fields(request, backend.files(), backend.limits, see)
    read = partial(read_data, await request.body(), request.header(b"content-type"), {}, backend.limits)
    posted, _ = await backend.offload.run(workflow, read)
    if not isinstance(posted, dict):
        raise Problem(400, "expected the fields of a form")
    return posted


async def download(backend: Backend, request: Request, value: Json) -> Response:
    """Never as a page, which would have the console's origin."""
    filename = labels_of(value, "the file")[0]
    if is_stored(value):
        files = backend.files()
        description = (await files.describe(value["id"]))._replace(filename=filename, content_type=BINARY)
        return download_response(request, Download(files, value["id"], description))
    headers = [
        (b"content-type", BINARY.encode()),
        (b"content-disposition", as_attachment(filename).encode()),
        (b"x-content-type-options", b"nosniff"),
        (b"cache-control", b"no-store"),
    ]
    return Response(200, headers, File.from_json(value, "the file").content)

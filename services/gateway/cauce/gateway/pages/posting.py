"""What a browser sends back from a page, and the files that a page offers."""

from functools import partial
from urllib.parse import quote

from cauce.effects.files import BINARY, File
from cauce.gateway.backend import Backend
from cauce.gateway.pages.fields import Posted
from cauce.gateway.problems import Problem
from cauce.gateway.web.exchange import Request, Response, method_not_allowed
from cauce.gateway.webhooks.bodies import read_data
from cauce.workflow.values import Json

_METHODS = ("GET", "HEAD", "POST")


def check_method(request: Request) -> None:
    if request.method not in _METHODS:
        raise method_not_allowed(_METHODS)


async def read_posted(backend: Backend, request: Request, workflow: str) -> Posted:
    read = partial(read_data, await request.body(), request.header(b"content-type"), {}, backend.limits)
    posted, _ = await backend.offload.run(workflow, read)
    if not isinstance(posted, dict):
        raise Problem(400, "expected the fields of a form")
    return posted


def download(value: Json) -> Response:
    """Never as a page, which would have the console's origin."""
    file = File.from_json(value, "the file")
    headers = [
        (b"content-type", BINARY.encode()),
        (b"content-disposition", f"attachment; filename*=UTF-8''{quote(file.filename, safe='')}".encode()),
        (b"x-content-type-options", b"nosniff"),
        (b"cache-control", b"no-store"),
    ]
    return Response(200, headers, file.content)

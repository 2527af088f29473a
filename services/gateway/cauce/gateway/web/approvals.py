"""The pages behind `approvalUrl` links. Mail scanners follow links, so opening one only asks."""

import base64
import hashlib
from html import escape

from cauce.credentials.keyring import KeyringError
from cauce.gateway.backend import Backend
from cauce.gateway.operations.memory import publish
from cauce.gateway.problems import Problem, as_problem
from cauce.gateway.web.exchange import Request, Response, method_not_allowed
from cauce.records.commands import PublishMessage
from cauce.workflow.values import dumps

_METHODS = ("GET", "HEAD", "POST")
_REMEMBERED_MS = 365 * 24 * 3_600_000

_STYLE = """
:root { color-scheme: light dark; font: 1.05rem/1.5 system-ui, sans-serif }
main { max-width: 28rem; margin: 18vh auto 0; padding: 0 1.5rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem }
button { font: inherit; padding: .6rem 1.6rem; border: 0; border-radius: .4rem; color: #fff; background: #0b6e75 }
"""
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style><main><h1>{title}</h1><p>{text}</p>{form}</main></html>
"""
_FORM = '<form method="post"><button>Confirm</button></form>'
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest())
_POLICY = b"default-src 'none'; style-src 'sha256-%b'; form-action 'self'; frame-ancestors 'none'" % _STYLE_HASH
_HEADERS = [
    (b"content-type", b"text/html; charset=utf-8"),
    (b"content-security-policy", _POLICY),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-robots-tag", b"noindex"),
]


async def serve_approval(backend: Backend, request: Request) -> Response:
    request.route = "/approvals/{token}"
    if request.method not in _METHODS:
        raise method_not_allowed(_METHODS)
    try:
        key, choice = backend.keyring.read_approval(request.path.removeprefix("/approvals/"))
    except (KeyringError, Problem):
        return _page(404, "This link is not valid", "Check that the whole address was copied.")
    if request.method != "POST":
        return _page(200, "Confirm your answer", f"You are about to answer “{choice}”.", _FORM)
    command = PublishMessage("approval", key, dumps({"choice": choice}), _REMEMBERED_MS, once=True)
    try:
        published = await publish(backend, command)
    except Exception as error:
        return _page(as_problem(error).status, "Please try again", "Your answer may not have been recorded.", _FORM)
    if published.duplicate:
        return _page(409, "Already answered", "An answer was recorded earlier, and it stands.")
    return _page(200, "Thank you", f"Your answer, “{choice}”, is recorded. You can close this page.")


def _page(status: int, title: str, text: str, form: str = "") -> Response:
    return Response(status, _HEADERS, _PAGE.format(title=title, text=escape(text), form=form, style=_STYLE).encode())

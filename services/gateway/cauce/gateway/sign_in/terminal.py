"""`cauce login`: a browser that is signed in vouches for a terminal, with a code that only that terminal can use."""

import hashlib
import re
from contextlib import suppress

from cauce.credentials.keyring import KeyringError
from cauce.gateway.audit import Act
from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import to_time
from cauce.gateway.pages.rendering import notice, page
from cauce.gateway.problems import Problem
from cauce.gateway.sign_in.browser import redirect
from cauce.gateway.web.callers import signed_in_visitor
from cauce.gateway.web.exchange import JSON, Request, Response, json_body
from cauce.records.audit import WHOLE_CLUSTER
from cauce.service.clock import now_ms
from cauce.workflow.values import dumps

_PURPOSE = "terminal"
_CODE_LIFE_MS = 5 * 60_000


async def vouch(backend: Backend, request: Request) -> Response:
    """With a `port`, the code goes to this machine alone. Without, the person copies it."""
    query = dict(request.query)
    challenge, port = query.get("challenge", ""), query.get("port", "")
    if not re.fullmatch("[0-9a-f]{64}", challenge) or not re.fullmatch("[0-9]{0,5}", port):
        raise Problem(400, "this is not the whole address that `cauce login` gave")
    caller = await signed_in_visitor(backend, request)
    if request.method != "POST":
        warning = "Confirm only if you ran “cauce login” yourself just now."
        return page(200, "confirm", "Sign in to the command line", f"It will act as {caller.name}.", about=warning)
    code = backend.keyring.link_token(_PURPOSE, [caller.id, caller.session, challenge, now_ms() + _CODE_LIFE_MS])
    if port:
        return redirect(f"http://127.0.0.1:{port}/?code={code}")
    return notice(200, "Paste this into your terminal, and give it to nobody", code)


async def redeem(backend: Backend, request: Request) -> Response:
    fields, _ = json_body(await request.body(), None, backend.limits)
    with suppress(KeyringError, TypeError, KeyError):
        id, parent, challenge, until_ms = backend.keyring.read_link(_PURPOSE, fields["code"])
        proven = hashlib.sha256(str(fields["verifier"]).encode(errors="replace")).hexdigest() == challenge
        if proven and now_ms() < until_ms and (person := await backend.people.find(id)):
            act = Act("session.begin", person.name, {"terminal": True})
            async with backend.audit.recording(person.as_caller(id), WHOLE_CLUSTER, act):
                token, session = await backend.people.branch_session(id, parent)
            answer = {"name": person.name, "token": token, "expiresAt": to_time(session.expires_ms)}
            return Response(200, [JSON, (b"cache-control", b"no-store")], dumps(answer))
    raise Problem(400, "the code is wrong or has expired: run `cauce login` again")

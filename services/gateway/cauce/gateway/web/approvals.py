"""The pages behind `approvalUrl` links. Mail scanners follow links, so opening one only asks."""

from cauce.credentials.keyring import KeyringError
from cauce.gateway.backend import Backend
from cauce.gateway.operations.memory import publish
from cauce.gateway.problems import Problem, as_problem
from cauce.gateway.web.exchange import Request, Response, method_not_allowed
from cauce.gateway.web.notice import notice
from cauce.records.commands import PublishMessage
from cauce.workflow.values import dumps

_METHODS = ("GET", "HEAD", "POST")
_REMEMBERED_MS = 365 * 24 * 3_600_000
_FORM = '<form method="post"><button>Confirm</button></form>'


async def serve_approval(backend: Backend, request: Request) -> Response:
    request.route = "/approvals/{token}"
    if request.method not in _METHODS:
        raise method_not_allowed(_METHODS)
    try:
        key, choice = backend.keyring.read_approval(request.path.removeprefix("/approvals/"))
    except (KeyringError, Problem):
        return notice(404, "This link is not valid", "Check that the whole address was copied.")
    if request.method != "POST":
        return notice(200, "Confirm your answer", f"You are about to answer “{choice}”.", _FORM)
    command = PublishMessage("approval", key, dumps({"choice": choice}), _REMEMBERED_MS, once=True)
    try:
        published = await publish(backend, command)
    except Exception as error:
        return notice(as_problem(error).status, "Please try again", "Your answer may not have been recorded.", _FORM)
    if published.duplicate:
        return notice(409, "Already answered", "An answer was recorded earlier, and it stands.")
    return notice(200, "Thank you", f"Your answer, “{choice}”, is recorded. You can close this page.")

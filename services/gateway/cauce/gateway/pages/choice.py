"""The page behind an `approvalUrl` link, which holds its answer and only asks for a confirmation."""

from cauce.gateway.audit import Act
from cauce.gateway.backend import Backend
from cauce.gateway.pages.rendering import notice, page
from cauce.gateway.problems import Problem, as_problem, expect, is_rejected
from cauce.gateway.roles import LINK_HOLDER
from cauce.gateway.web.exchange import Request, Response
from cauce.records.approvals import LINK_MESSAGE, AnswerLink
from cauce.records.commands import PublishMessage
from cauce.records.replies import Done, Published, Reason
from cauce.workflow.values import dumps

_REMEMBERED_MS = 365 * 24 * 3_600_000


class _NotOpen(Problem):
    def __init__(self, title: str, text: str) -> None:
        super().__init__(409, text)
        self.title = title


async def serve_choice(
    backend: Backend,
    request: Request,
    key: str,
    choice: str,
    about: str = "",
    workflow: str = "",
    own: tuple[str, int, int] | None = None,
) -> Response:
    """`own` names the run that the link belongs to, if one: see `AnswerLink`."""
    source = f"{workflow}: {key}" if workflow else key
    if request.method != "POST":
        return page(
            200, "confirm", about or "Confirm your answer", f"You are about to answer “{choice}”.", about=source
        )
    data = dumps({"choice": choice})
    act = Act("approval.answer", own[0] if own else workflow, {"workflow": workflow})
    try:
        async with backend.audit.recording(LINK_HOLDER, backend.namespace, act):
            await _answer(backend, key, data, own)
    except Exception as error:
        if isinstance(error, _NotOpen):
            return notice(409, error.title, error.detail)
        status = as_problem(error).status
        return page(status, "confirm", "Please try again", "Your answer may not have been recorded.", about=source)
    return notice(200, "Thank you", f"Your answer, “{choice}”, is recorded. You can close this page.")


async def _answer(backend: Backend, key: str, data: bytes, own: tuple[str, int, int] | None) -> None:
    if own is None:
        message = PublishMessage(LINK_MESSAGE, key, data, _REMEMBERED_MS, once=True)
        answered_before = expect(await backend.call_home(message), Published).duplicate
    else:
        reply = await backend.call_home(AnswerLink(own[0], own[1], key, own[2], data))
        if is_rejected(reply, Reason.NOT_FOUND):
            raise _NotOpen("Too late", "The run that asked has been answered already, or has stopped.")
        if not (answered_before := is_rejected(reply, Reason.CONFLICT)):
            expect(reply, Done)
    if answered_before:
        raise _NotOpen("Already answered", "An answer was recorded earlier, and it stands.")

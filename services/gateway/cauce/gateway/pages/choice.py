"""The page behind an `approvalUrl` link, which holds its answer and only asks for a confirmation."""

from cauce.gateway.backend import Backend
from cauce.gateway.pages.rendering import notice, page
from cauce.gateway.problems import as_problem, expect, is_rejected
from cauce.gateway.web.exchange import Request, Response
from cauce.records.approvals import LINK_MESSAGE, AnswerLink
from cauce.records.commands import PublishMessage
from cauce.records.replies import Done, Published, Reason
from cauce.workflow.values import dumps

_REMEMBERED_MS = 365 * 24 * 3_600_000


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
    try:
        if own is None:
            message = PublishMessage(LINK_MESSAGE, key, data, _REMEMBERED_MS, once=True)
            answered_before = expect(await backend.call_home(message), Published).duplicate
        else:
            reply = await backend.call_home(AnswerLink(own[0], own[1], key, own[2], data))
            if is_rejected(reply, Reason.NOT_FOUND):
                return notice(409, "Too late", "The run that asked has been answered already, or has stopped.")
            if not (answered_before := is_rejected(reply, Reason.CONFLICT)):
                expect(reply, Done)
    except Exception as error:
        status = as_problem(error).status
        return page(status, "confirm", "Please try again", "Your answer may not have been recorded.", about=source)
    if answered_before:
        return notice(409, "Already answered", "An answer was recorded earlier, and it stands.")
    return notice(200, "Thank you", f"Your answer, “{choice}”, is recorded. You can close this page.")

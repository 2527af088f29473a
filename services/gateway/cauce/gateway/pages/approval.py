"""The page behind an approval link. Mail scanners follow links, so opening one decides nothing."""

from contextlib import suppress

from cauce.credentials.keyring import KeyringError
from cauce.gateway.approvals import (
    answer_approval,
    approvers_of,
    check_approver,
    closed,
    fields_schema,
    find_approval,
    read_answer,
    show_time,
)
from cauce.gateway.audit import Act
from cauce.gateway.backend import Backend
from cauce.gateway.pages.choice import serve_choice
from cauce.gateway.pages.controls import Control
from cauce.gateway.pages.fields import Fields
from cauce.gateway.pages.posting import check_method, download, read_posted
from cauce.gateway.pages.rendering import notice, page, refusal, sentence
from cauce.gateway.pages.shown import Display
from cauce.gateway.problems import Problem, as_problem
from cauce.gateway.roles import Caller, Via
from cauce.gateway.web.callers import signed_in_visitor
from cauce.gateway.web.exchange import Request, Response
from cauce.records.approvals import APPROVAL_LINK, RUN_LINK, Approval, ApprovalStatus
from cauce.workflow.values import Json, loads

_DECISION, _NAME = "_decision", "_by"
_NAME_CHARACTERS = 100
_TITLES = {
    401: "Sign in",
    403: "This is for someone else",
    404: "This request is no longer open",
    409: "This request is no longer open",
}


async def serve_approval(backend: Backend, request: Request) -> Response:
    request.route = "/approvals/{token}"
    check_method(request)
    if (link := _read_link(backend, request.path.removeprefix("/approvals/"))) is None:
        return notice(404, "This link is not valid", "Check that the whole address was copied.")
    purpose, values = link
    if purpose != APPROVAL_LINK:
        return await serve_choice(backend, request, *values)
    try:
        return await _serve(backend, request, *values)
    except Exception as error:
        problem = as_problem(error, request.traceparent)
        return refusal(problem, _TITLES.get(problem.status, "Please try again"))


def _read_link(backend: Backend, token: str) -> tuple[str | None, Json] | None:
    for purpose in (APPROVAL_LINK, RUN_LINK, None):
        with suppress(KeyringError, Problem):
            return purpose, backend.keyring.read_link(purpose, token)
    return None


async def _serve(backend: Backend, request: Request, id: str, recipient: str | None) -> Response:
    approval = await find_approval(backend, id)
    if approval.status is not ApprovalStatus.OPEN:
        return notice(409, approval.title, sentence(closed(approval).detail))
    person = await signed_in_visitor(backend, request) if approvers_of(approval) else None
    if person is not None:
        check_approver(approval, person)
        recipient = person.name
    display = Display(loads(approval.question)["details"], "?file=")
    if (wanted := dict(request.query).get("file")) is not None:
        if (file := {str(place): each for place, each in enumerate(display.files)}.get(wanted)) is None:
            return notice(404, "There is no such file", "Go back to the request, and choose one there.")
        return await download(backend, request, file)
    fields = Fields(fields_schema(approval))
    name = Control("by", _NAME, (_NAME,), "Your name", "It is recorded with your answer.", True, "text", {})
    if request.method == "POST":
        posted = await read_posted(backend, request, approval.workflow, fields)
        if posted.get(_DECISION) not in ("approve", "reject"):
            raise Problem(400, "the answer must come from one of the page's two buttons")
        approved = posted[_DECISION] == "approve"
        data = await read_answer(backend, approval, fields, posted, approved)
        typed = name.read([posted.get(_NAME)])
        if not recipient and not isinstance(typed, str):
            name.error = "Fill this in."
        elif not fields.problems:
            # Anyone with the link can type any name, and the record must not pass that off as more.
            by = recipient or f"{' '.join(str(typed).split())[:_NAME_CHARACTERS]} (by link)"
            act = Act("approval.answer", id, {"approved": approved, "workflow": approval.workflow})
            caller = person or Caller(by, Via.LINK, {})
            async with backend.audit.recording(caller, backend.namespace, act):
                await answer_approval(backend, id, approval, approved, data, caller)
            return notice(
                200, "Approved" if approved else "Rejected", f"Your answer to “{approval.title}” is recorded."
            )
        fields.ask_for_files_again(posted)
    if not recipient:
        fields.controls.append(name)
    values = {"form": fields, "problems": fields.problems, "shown": display.shown, "about": _about(approval, recipient)}
    return page(422 if fields.problems else 200, "approval", approval.title, "", decision_field=_DECISION, **values)


def _about(approval: Approval, recipient: str | None) -> str:
    asked = f"Asked by {approval.workflow} on {show_time(approval.opened_ms)}."
    until = f" Open until {show_time(approval.deadline_ms)}." if approval.deadline_ms else ""
    return asked + until + (f" You answer as {recipient}." if recipient else "")

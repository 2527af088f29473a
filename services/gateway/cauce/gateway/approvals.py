"""An approval as the API and its page both need it."""

from datetime import UTC, datetime

from cauce.gateway.backend import Backend
from cauce.gateway.pages.fields import Fields, Posted
from cauce.gateway.problems import Problem, expect, is_rejected
from cauce.gateway.roles import Caller
from cauce.logstream.records import Reply
from cauce.records.approvals import AnswerApproval, Approval, ApprovalFound, ApprovalStatus, GetApproval
from cauce.records.replies import Reason
from cauce.workflow.definition.input_schema import InputCheck, compile_input_schema
from cauce.workflow.values import Json, encode_payload, loads

_FATES = {
    ApprovalStatus.APPROVED: "it was approved by {by} on {at}",
    ApprovalStatus.REJECTED: "it was rejected by {by} on {at}",
    ApprovalStatus.EXPIRED: "the time for an answer ran out on {at}",
    ApprovalStatus.WITHDRAWN: "it was withdrawn on {at}, since its run no longer needed an answer",
    ApprovalStatus.HALTED: "its run has stopped; if that is retried, it can be answered again",
}


async def find_approval(backend: Backend, id: str) -> Approval:
    query = GetApproval(id)
    return _found(await backend.call_home(query) if await backend.may_send(query) else None).approval


async def find_open_approval(backend: Backend, id: str) -> Approval:
    if (approval := await find_approval(backend, id)).status is not ApprovalStatus.OPEN:
        raise closed(approval)
    return approval


async def answer_approval(
    backend: Backend, id: str, asked: Approval, approved: bool, fields: Json, caller: Caller
) -> Approval:
    """`asked` is how it was found. A 409 tells what has become of it since."""
    check_approver(asked, caller)
    by = caller.name
    found = _found(await backend.call_home(AnswerApproval(id, approved, encode_payload(fields, backend.limits), by)))
    if not found.answered_now:
        raise closed(found.approval)
    return found.approval


async def read_answer(
    backend: Backend, approval: Approval, fields: Fields, posted: Posted, approved: bool
) -> dict[str, Json]:
    """From what was typed. It leaves its errors in `fields`."""
    return await backend.offload.run(
        approval.workflow,
        lambda: fields.read(posted, fields_check(approval, approved), backend.limits, requires=approved),
    )


def approvers_of(approval: Approval) -> list[str]:
    names: list[str] = loads(approval.question).get("approvers", [])
    return names


def check_approver(approval: Approval, caller: Caller) -> None:
    """Not even an admin answers in another's place."""
    if (names := approvers_of(approval)) and not caller.is_among(names):
        raise Problem(403, f"only {', '.join(names)} may answer this, and you are {caller.name}")


def closed(approval: Approval) -> Problem:
    fate = _FATES[approval.status].format(by=approval.by, at=show_time(approval.closed_ms))
    return Problem(409, fate, members={"approval": approval.status})


def fields_schema(approval: Approval) -> dict[str, Json]:
    return loads(approval.question)["fields"] or {"properties": {}, "additionalProperties": False}


def fields_check(approval: Approval, approved: bool) -> InputCheck:
    """Whoever rejects need not fill in what only a yes calls for."""
    schema = {key: value for key, value in fields_schema(approval).items() if approved or key != "required"}
    return compile_input_schema(schema, None)


def show_time(instant_ms: int) -> str:
    return f"{datetime.fromtimestamp(instant_ms / 1000, UTC):%d %B %Y at %H:%M} UTC".lstrip("0")


def _found(reply: Reply | None) -> ApprovalFound:
    if reply is None or is_rejected(reply, Reason.NOT_FOUND):
        raise Problem(404, "there is no such approval, or it closed long ago")
    return expect(reply, ApprovalFound)

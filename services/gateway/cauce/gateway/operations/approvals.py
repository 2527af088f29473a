"""Approvals: the inbox, and answering."""

from datetime import datetime

from msgspec import Raw, field, json

from cauce.gateway.approvals import answer_approval, fields_check, find_approval, find_open_approval
from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Call, Paged, Request, Text, View, operation, to_time
from cauce.gateway.problems import all_invalid
from cauce.gateway.roles import TokenScope
from cauce.history_client.queries import ListApprovals
from cauce.records import approvals as records
from cauce.workflow.values import Json, encode_payload


class ApprovalQuery(Paged, frozen=True, kw_only=True):
    workflow: Text | None = None
    workflow_id: Text | None = None


class ApprovalId(Request, frozen=True, kw_only=True):
    id: Text


class Decision(ApprovalId, frozen=True, kw_only=True):
    approved: bool
    fields: dict[str, Json] = field(default_factory=dict)


class Approval(View, frozen=True):
    id: str
    workflow_id: str
    workflow: str
    node_id: str
    title: str
    details: Raw | None
    fields: Raw | None
    """A JSON Schema. This and `details` are gone once it has closed."""
    status: str
    by: str | None
    opened_at: datetime
    due_at: datetime | None
    closed_at: datetime | None


class ApprovalPage(View, frozen=True):
    approvals: list[Approval]
    next_page_token: str


class Asking(View, frozen=True):
    workflow: str
    count: int


class Inbox(View, frozen=True):
    workflows: list[Asking]


@operation(TokenScope.READ, "GET /approvals", rpc="ListApprovals")
async def list_approvals(backend: Backend, request: ApprovalQuery) -> ApprovalPage:
    """List the open approvals, oldest first."""
    query = ListApprovals(request.workflow, request.workflow_id, request.limit, request.page_token)
    page = await backend.history.list_approvals(query)
    return ApprovalPage([show_approval(*each) for each in page.items], page.next_page_token)


@operation(TokenScope.READ, "GET /inbox")
async def count_approvals(backend: Backend, request: Request) -> Inbox:
    """Count the open approvals of each workflow."""
    counts = sorted((await backend.history.count_approvals()).items())
    return Inbox([Asking(*each) for each in counts])


@operation(TokenScope.READ, "GET /approvals/{id}", rpc="GetApproval")
async def get_approval(backend: Backend, request: ApprovalId) -> Approval:
    """Get an approval, or what became of it."""
    return show_approval(request.id, await find_approval(backend, request.id))


@operation(TokenScope.RUN, "POST /approvals/{id}", rpc="AnswerApproval")
async def decide(backend: Backend, request: Decision, call: Call) -> Approval:
    """Approve or reject. A second or late answer is a 409."""
    approval = await find_open_approval(backend, request.id)
    text, limits = encode_payload(request.fields, backend.limits), backend.limits
    breaches = await backend.offload.run(
        approval.workflow, lambda: fields_check(approval, request.approved).breaches(text, limits)
    )
    if errors := [(each.path, each.message) for each in breaches if request.approved or each.keyword != "required"]:
        raise all_invalid("the fields do not fit the approval's schema", errors)
    return show_approval(
        request.id, await answer_approval(backend, request.id, approval, request.approved, request.fields, call.caller)
    )


def show_approval(id: str, approval: records.Approval) -> Approval:
    question = json.decode(approval.question, type=dict[str, Raw] | None) or {}
    return Approval(
        id=id,
        workflow_id=approval.step.run,
        workflow=approval.workflow,
        node_id=approval.node,
        title=approval.title,
        details=question.get("details"),
        fields=question.get("fields"),
        status=approval.status.value,
        by=approval.by or None,
        opened_at=to_time(approval.opened_ms),
        due_at=to_time(approval.deadline_ms or None),
        closed_at=to_time(approval.closed_ms or None),
    )

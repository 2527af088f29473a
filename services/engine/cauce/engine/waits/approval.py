"""A question to a person. Its record outlives the step, so that a late visitor is told what became of it."""

from functools import partial

from msgspec import Raw
from msgspec.structs import replace

from cauce.engine.appliers.approvals import approval_set
from cauce.engine.runs import links, outcomes
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit, iso_time
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.tables import Tables
from cauce.engine.state.values import OpenStep
from cauce.records.approvals import (
    APPROVAL_LINK,
    Approval,
    ApprovalSet,
    ApprovalStatus,
    BranchesStarted,
    approval_id,
)
from cauce.records.names import local_name
from cauce.records.values import StepRef, Waiting, WaitKind
from cauce.workflow.actions import AskPerson
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import check_size, dumps, encode_payload, loads

_NONCE_BYTES = 8
_VERDICTS = {ApprovalStatus.APPROVED: True, ApprovalStatus.REJECTED: False}


class ApprovalWait(Wait):
    kind = WaitKind.APPROVAL
    action = AskPerson

    def prepare(self, visit: Visit, action: AskPerson) -> Opening:
        live, limits, now_ms = visit.live, visit.limits, visit.live.work.result.now_ms
        # The seed is the same for each attempt.
        # Those that a loop opens at once are listed by id, so that begins with the iteration.
        iteration = "".join(f"{index:06x}" for index in visit.path)
        id = approval_id(live.id, f"{iteration}{visit.random.randbytes(_NONCE_BYTES).hex()}{visit.attempt}")
        question = {"details": action.details, "fields": action.fields, "recipients": action.recipients}
        if action.approvers:
            question["approvers"] = action.approvers
        approval = Approval(
            visit.ref, live.header.workflow, visit.node.id, action.title, encode_payload(question, limits), now_ms,
            visit.deadline_ms, notify=action.notify, remind_every_ms=action.remind_every_ms, reminders=action.reminders,
        )  # fmt: skip
        notices = notices_of(visit, id, approval)
        if len(visit.scope.queue) + len(visit.scope.open) + len(notices) * len(action.notify) > limits.max_branches:
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the branches exceed {limits.describe('max_branches')}")
        approval = replace(approval, due_ms=next_reminder_ms(approval, 0, now_ms))
        request = dumps({"title": action.title} | {key: value for key, value in question.items() if value})
        waiting = Waiting(self.kind, action.title, id, visit.deadline_ms)
        return Opening(waiting, request, partial(_open, live, id, approval, notices))

    def due(self, visit: Visit, step: OpenStep) -> None:
        conclude(visit, step, ApprovalStatus.EXPIRED)

    def outlasts_failure(self, step: OpenStep) -> bool:
        """So that a retry asks nobody twice, and the links that were sent still work."""
        return True

    def let_go(self, live: LiveRun, ref: StepRef, step: OpenStep) -> None:
        _close(live, step.waiting.key, ApprovalStatus.WITHDRAWN, "")

    def closed(self, tables: Tables, run: str, id: int, step: OpenStep) -> None:
        if (approval := tables.approvals.get(step.waiting.key)) and approval.status is ApprovalStatus.OPEN:
            approval_set(tables, ApprovalSet(step.waiting.key, None))


def conclude(visit: Visit, step: OpenStep, status: ApprovalStatus, by: str = "", fields: bytes = b"{}") -> None:
    at = iso_time(visit.live.work.result.now_ms)
    _close(visit.live, step.waiting.key, status, by)
    answer = {"approved": _VERDICTS.get(status), "by": by or None, "at": at, "fields": Raw(fields)}
    outcomes.succeed(visit, step, dumps(answer))


def notices_of(visit: Visit, id: str, approval: Approval) -> list[bytes]:
    """The input of `notify`, for each recipient."""
    if not approval.notify:
        return []
    question, input = loads(approval.question), Raw(visit.live.json(visit.payload))
    recipients = question["recipients"] or [None]
    check_size(len(recipients) * (len(approval.question) + len(input)), visit.limits)
    common = {"title": approval.title, "details": question["details"], "reminder": approval.reminded, "input": input}
    live, id = visit.live, local_name(id)
    return [dumps({"url": links.url(live, APPROVAL_LINK, [id, to]), "to": to} | common) for to in recipients]


def notify(live: LiveRun, approval: Approval, notices: list[bytes]) -> None:
    for notice in notices:
        live.emit(BranchesStarted(live.id, approval.step.scope, approval.node, approval.notify, live.store(notice)))


def next_reminder_ms(approval: Approval, reminded: int, now_ms: int) -> int:
    due_ms = now_ms + approval.remind_every_ms
    wanted = approval.remind_every_ms and reminded < approval.reminders
    return due_ms if wanted and not 0 < approval.deadline_ms <= due_ms else 0


def _open(live: LiveRun, id: str, approval: Approval, notices: list[bytes]) -> None:
    live.emit(ApprovalSet(id, approval))
    notify(live, approval, notices)


def _close(live: LiveRun, id: str, status: ApprovalStatus, by: str) -> None:
    now_ms = live.work.result.now_ms
    approval = replace(live.tables.approvals[id], status=status, by=by, closed_ms=now_ms, question=b"null")
    live.emit(ApprovalSet(id, replace(approval, due_ms=now_ms + live.limits.history_retention_seconds * 1000)))

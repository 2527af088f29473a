"""People's answers, and the reminders that ask for them."""

from msgspec.structs import replace

from cauce.engine.runs import links, outcomes
from cauce.engine.runs.execution import advance
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.wait import WAITS
from cauce.engine.waits import approval as asking
from cauce.engine.work import Work, handler
from cauce.records.approvals import (
    AnswerApproval,
    AnswerLink,
    Approval,
    ApprovalFound,
    ApprovalPutOff,
    ApprovalSet,
    ApprovalStatus,
    GetApproval,
    TendApproval,
)
from cauce.records.replies import Done, Reason
from cauce.records.values import ROOT_SCOPE, StepRef, WaitKind


@handler
def get_approval(work: Work, command: GetApproval) -> None:
    if (approval := _as_it_stands(work, command.id)) is not None:
        work.result.with_response(ApprovalFound(approval))


@handler
def answer_approval(work: Work, command: AnswerApproval) -> None:
    if (approval := _as_it_stands(work, command.id)) is None:
        return
    if approval.status is not ApprovalStatus.OPEN or (found := outcomes.awaiting(work, approval.step)) is None:
        work.result.with_response(ApprovalFound(approval))
        return
    visit, step = found
    # The timer may be a moment late, and the deadline is what was promised.
    in_time = not 0 < approval.deadline_ms <= work.result.now_ms
    if in_time:
        status = ApprovalStatus.APPROVED if command.approved else ApprovalStatus.REJECTED
        asking.conclude(visit, step, status, command.by, command.fields)
    else:
        asking.conclude(visit, step, ApprovalStatus.EXPIRED)
    work.result.with_response(ApprovalFound(work.tables.approvals[command.id], in_time))
    advance(visit.live, visit.scope_id)


@handler
def tend_approval(work: Work, command: TendApproval) -> None:
    id, now_ms = command.id, work.result.now_ms
    if (approval := work.tables.approvals.get(id)) is None or approval.due_ms != command.due_ms:
        return
    if approval.status is not ApprovalStatus.OPEN or (found := outcomes.awaiting(work, approval.step)) is None:
        work.result.append_record(ApprovalSet(id, None))
        return
    visit, reminded = found[0], approval.reminded + 1
    visit.live.emit(ApprovalPutOff(id, reminded, asking.next_reminder_ms(approval, reminded, now_ms)))
    if visit.live.active:
        # The run may have moved to another version since.
        known = tuple(node for node in approval.notify if node in visit.node.targets)
        approval = replace(approval, reminded=reminded, notify=known)
        asking.notify(visit.live, approval, asking.notices_of(visit, id, approval))
        advance(visit.live, visit.scope_id)


@handler
def answer_link(work: Work, command: AnswerLink) -> None:
    run = work.tables.runs.get(command.run)
    if run is None or run.started_ms != command.started_ms or run.stopped:
        work.reject(Reason.NOT_FOUND, "the run has ended")
        return
    live = LiveRun(work, command.run)
    answers = links.answers_of(live, command.key)
    if answers.taken != command.answered_before or answers.early is not None:
        work.reject(Reason.CONFLICT, "an answer was recorded earlier")
        return
    work.result.with_response(Done())
    if (ref := _waiting_for(live, command.key)) is None or (found := outcomes.awaiting(work, ref)) is None:
        links.set_answers(live, command.key, replace(answers, early=command.data))
        return
    visit, step = found
    WAITS[WaitKind.MESSAGE].let_go(visit.live, ref, step)
    outcomes.succeed(visit, step, command.data)
    advance(visit.live, visit.scope_id)


def _waiting_for(live: LiveRun, key: str) -> StepRef | None:
    for scope_id, scope in live.scopes_under(ROOT_SCOPE):
        for step_id, step in scope.open.items():
            if (
                step.waiting.kind is WaitKind.MESSAGE
                and step.waiting.key == key
                and links.is_for_links(live, step.waiting.name)
            ):
                return StepRef(live.id, scope_id, step_id, step.attempt)
    return None


def _as_it_stands(work: Work, id: str) -> Approval | None:
    """Or else None and a rejection."""
    if (approval := work.tables.approvals.get(id)) is None:
        work.reject(Reason.NOT_FOUND, "there is no such approval, or it closed long ago")
    elif approval.status is ApprovalStatus.OPEN and (
        (run := work.tables.runs.get(approval.step.run)) is None or run.stopped
    ):
        return replace(approval, status=ApprovalStatus.HALTED)
    return approval

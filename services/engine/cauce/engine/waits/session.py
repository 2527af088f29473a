"""The wait for a session's turn, or for its home to confirm a new entry."""

from functools import partial

from cauce.engine.runs.sessions import holder_of
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.values import OpenStep
from cauce.records.sessions import DRAFT_PREFIX, Applicant, Claim, ExtendSession, JoinSession, SessionsClaimed
from cauce.records.values import Waiting, WaitKind
from cauce.workflow.actions import UseSession
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import dumps, encode_payload
from cauce.workflow.wording import show

JOIN, _EXTEND = "join", "extend"
_MOST_CLAIMS = 1_000


class SessionWait(Wait):
    kind = WaitKind.SESSION
    action = UseSession

    def prepare(self, visit: Visit, action: UseSession) -> Opening:
        live, first_step = visit.live, visit.token.first_step or visit.step
        workflow, key = live.header.workflow, DRAFT_PREFIX * live.header.is_draft + action.key
        holder, applicant = holder_of(live, first_step), Applicant(visit.ref, action.ttl_ms, action.length)
        if action.entry is None:
            _check_claim(visit, key)
            name, then = JOIN, partial(_join, visit, JoinSession(workflow, key, holder, applicant), first_step)
        else:
            entry = encode_payload(action.entry, visit.limits)
            name, then = _EXTEND, partial(live.work.send, ExtendSession(workflow, key, holder, applicant, entry))
        return Opening(Waiting(self.kind, name, action.key), dumps({name: action.key}), then)

    def outlasts_failure(self, step: OpenStep) -> bool:
        """An entry cannot be called back, so a retry would add it twice."""
        return step.waiting.name == _EXTEND


def _join(visit: Visit, join: JoinSession, first_step: int) -> None:
    live = visit.live
    live.emit(SessionsClaimed(live.id, (*live.header.claims, Claim(join.key, visit.scope_id, first_step))))
    live.work.send(join)


def _check_claim(visit: Visit, key: str) -> None:
    claims, frame = visit.live.header.claims, visit.scope.frame
    if len(claims) >= _MOST_CLAIMS:
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"a run can use {_MOST_CLAIMS:,} sessions at a time")
    while frame is not None:
        around = visit.live.scope(frame.parent)
        if Claim(key, frame.parent, around.open[frame.step].token.first_step) in claims:
            message = f"session: {show(frame.iterator)} has the same one, and is waiting for this node; use another key"
            raise NodeError(ErrorType.TEMPLATE_ERROR, message)
        frame = around.frame

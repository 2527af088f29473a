"""Approvals, and the answers that `approvalUrl` links have given a run."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables
from cauce.engine.state.values import Token
from cauce.records.approvals import (
    Approval,
    ApprovalPutOff,
    ApprovalSet,
    ApprovalStatus,
    BranchesStarted,
    LinkAnswersSet,
    TendApproval,
)


@applier
def approval_set(tables: Tables, event: ApprovalSet) -> None:
    if event.approval is None or event.approval.status is not ApprovalStatus.OPEN:
        _replace(tables, event.id, event.approval)
        return
    # Its id is random, so to look for it would miss anew each time that the command is tried.
    tables.approvals.create(event.id, event.approval)
    _set_timer(tables, event.id, event.approval)


@applier
def approval_put_off(tables: Tables, event: ApprovalPutOff) -> None:
    approval = replace(tables.approvals[event.id], reminded=event.reminded, due_ms=event.due_ms)
    _replace(tables, event.id, approval)


@applier
def link_answers_set(tables: Tables, event: LinkAnswersSet) -> None:
    run = tables.runs[event.run]
    earlier = tables.link_answers[event.run] if run.has_link_answers else {}
    tables.link_answers.put(event.run, earlier | {event.key: event.answers})
    tables.runs.put(event.run, replace(run, has_link_answers=True))


@applier
def branches_started(tables: Tables, event: BranchesStarted) -> None:
    scope = tables.scopes[key := f"{event.run}/{event.scope}"]
    added = tuple(Token(node, event.data, event.source, aside=True) for node in event.nodes)
    tables.put_scope(key, scope, replace(scope, queue=scope.queue + added), added=added)


def _replace(tables: Tables, id: str, approval: Approval | None) -> None:
    if due_ms := tables.approvals[id].due_ms:
        tables.clear_timer(due_ms, f"approval/{id}")
    tables.approvals.put(id, approval)
    _set_timer(tables, id, approval)


def _set_timer(tables: Tables, id: str, approval: Approval | None) -> None:
    if approval is not None and approval.due_ms:
        tables.set_timer(approval.due_ms, f"approval/{id}", TendApproval(id, approval.due_ms))

"""What a run and its child do when they hear from each other. `runs/family.py` has the rules."""

from itertools import chain

from msgspec.structs import replace

from cauce.engine.runs import attempts, ending, family, outcomes
from cauce.engine.runs.admission import admit
from cauce.engine.runs.execution import advance
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.resuming import resume
from cauce.engine.runs.versions import misfit
from cauce.engine.runs.wait import WAITS
from cauce.engine.work import Work, handler
from cauce.records.family import ChildActedOnce, ChildEnded, RejoinChild, RetryParent, RunRejoined, StopChild
from cauce.records.flow_events import RunForgotten
from cauce.records.values import ROOT_SCOPE, CatalogEntry, Effort, EntryKind, Failure, RunStatus, StepRef, Verdict
from cauce.workflow.errors import ErrorType


@handler
def child_ended(work: Work, command: ChildEnded) -> None:
    ref, effort = _visit_of(work, command.step, command.child) or (command.step, None)
    for_good = command.failure is None or command.verdict is Verdict.GONE
    parent = work.tables.runs.get(ref.run) if command.acted_once else None
    if parent is not None and parent.efforts is not None and not parent.acted_once:
        work.result.append_record(ChildActedOnce(ref.run))
    if not for_good and ref != command.step:
        return
    if command.failure is not None and effort is not None and effort.output is not None:
        return  # A late `RejoinChild` has found the child gone, because it had succeeded.
    if (found := outcomes.awaiting(work, ref)) is None:
        if for_good and effort is not None and command.failure:
            LiveRun(work, ref.run).note(ref, None)
        elif for_good and effort is not None:
            _keep_output(LiveRun(work, ref.run), command, Verdict.UNKNOWN)
        return
    visit, step = found
    if step.waiting.key not in ("", command.child):
        return
    if command.failure is None:
        if not outcomes.succeed(visit, step, command.output):
            _keep_output(visit.live, command, Verdict.GAVE_UP)
    else:
        effort = effort or Effort("", child=command.child, workflow=step.waiting.name)
        visit.live.note(ref, None if for_good else replace(effort, verdict=command.verdict))
        attempts.fail(visit.refreshed(), outcomes.error_of(command.failure, command.retryable))
    advance(visit.live, visit.scope_id)


@handler
def retry_parent(work: Work, command: RetryParent) -> None:
    id = command.step.run
    run = work.tables.runs.get(id)
    if run is not None and run.stopped and run.is_draft:
        run = None
    if run is not None and run.stopped:
        family.recall_failed_child(LiveRun(work, id))
    if run is None or (visit := _visit_of(work, command.step, command.child)) is None:
        work.send(RejoinChild(command.child, None))
    elif run.stopped:
        resume(work, id, _own_version(work, id))
    elif (found := outcomes.reopen(work, visit[0])) is not None and not WAITS[found[1].waiting.kind].under_way:
        # The child would otherwise stay queued for the rest of the pause before the next attempt.
        WAITS[found[1].waiting.kind].due(*found)
        advance(found[0].live, found[0].scope_id)


@handler
def rejoin_child(work: Work, command: RejoinChild) -> None:
    id, step = command.run, command.step
    if (run := work.tables.runs.get(id)) is None:
        if step is not None:
            message = f"the sub-workflow's run {id} can no longer be resumed; to start it afresh, retry again"
            family.report_absence(work, step, id, Failure(ErrorType.OUTCOME_UNKNOWN, message))
    elif run.awaits_parent:
        work.result.append_record(RunRejoined(id, step))
        admit(LiveRun(work, id))
    elif step is not None:
        work.result.append_record(RunRejoined(id, step))
        if run.stopped and not command.may_repeat and family.failed_unrepeatably(live := LiveRun(work, id)):
            family.report_end(live, step, run.status, b"null", run.failure, Verdict.UNREPEATABLE)
        elif run.stopped:
            # A new call would take the latest version, and the mend is often there.
            latest = work.tables.entry(EntryKind.WORKFLOW, run.workflow)
            fits = latest is not None and misfit(LiveRun(work, id), latest) is None
            family.recall_failed_child(LiveRun(work, id))
            resume(work, id, latest if latest and fits else _own_version(work, id), by_parent=True)


@handler
def stop_child(work: Work, command: StopChild) -> None:
    if (run := work.tables.runs.get(command.run)) is None:
        return
    live = LiveRun(work, command.run)
    if run.stopped:
        if run.suspended and not command.resumable:
            family.stop_children(live, (t for _, scope in live.scopes_under(ROOT_SCOPE) for t in scope.queue), False)
            live.emit(RunForgotten(command.run))
    elif command.resumable:
        ending.suspend(live)
    else:
        ending.end(live, RunStatus.CANCELLED)


def _keep_output(live: LiveRun, ended: ChildEnded, verdict: Verdict) -> None:
    """The child has succeeded and is gone, so a further attempt at its node can only get its output from here."""
    if (visit := _visit_of(live.work, ended.step, ended.child)) is not None:
        ref, effort = visit
        verdict = Verdict.UNREPEATABLE if ended.acted_once else verdict
        live.note(ref, replace(effort, verdict=verdict, output=live.store(ended.output)))


def _visit_of(work: Work, began: StepRef, child: str) -> tuple[StepRef, Effort] | None:
    """Where the visit that started the child stands now. If its token is queued, the attempt is 0."""
    if (scope := work.tables.scopes.get(f"{began.run}/{began.scope}")) is None:
        return None
    likeliest = [(began.step, scope.open[began.step])] if began.step in scope.open else []
    opened = ((id, step.attempt, step.token) for id, step in chain(likeliest, scope.open.items()))
    for id, attempt, token in chain(opened, ((token.visit, 0, token) for token in scope.queue)):
        if token.effort is not None and token.effort.child == child:
            return StepRef(began.run, began.scope, id, attempt), token.effort
    return None


def _own_version(work: Work, id: str) -> CatalogEntry:
    run = work.tables.runs[id]
    entry = work.tables.entry(EntryKind.WORKFLOW, run.workflow, run.version)
    assert entry is not None
    return entry

"""The one path by which every run ends: let go of everything, then tell the caller and the parent."""

from functools import partial

from msgspec import Raw

from cauce.engine.runs import enclosures, family, sessions, windows
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.polls import poll_ended
from cauce.engine.runs.reporting import report_interruption
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.values import Run, Scope
from cauce.engine.topics import answer_topic, end_topic
from cauce.records.answers import answer_at_end
from cauce.records.commands import StartRun
from cauce.records.failures import error_json
from cauce.records.family import RunSuspended
from cauce.records.internal import ReleaseSlot
from cauce.records.names import local_name
from cauce.records.replies import RunAnswered, RunFinished
from cauce.records.run_events import RunEnded, RunResponded, StepInterrupted
from cauce.records.triggers import is_poll
from cauce.records.values import ROOT_SCOPE, Answer, Failure, Origin, Payload, RunStatus, StepRef, Verdict
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.values import dumps


def respond(live: LiveRun, answer: Answer) -> None:
    if not live.header.answered:
        live.emit(RunResponded(live.id, answer))
        live.work.result.notify(answer_topic(live.id), RunAnswered(live.id, answer))


def end(
    live: LiveRun,
    status: RunStatus,
    output: Payload = b"null",
    failure: Failure | None = None,
    verdict: Verdict = Verdict.UNKNOWN,
) -> None:
    """`verdict` is for a parent."""
    live.active = False
    if live.header.window:
        # History then shows what it had gathered.
        windows.close(live, live.workflow.options.batch is not None)
    root = live.scope(ROOT_SCOPE)
    if root.open or root.queue:
        resumable = status is RunStatus.ERROR or live.header.suspended
        interrupt(live, list(live.scopes_under(ROOT_SCOPE)), resumable, failure.type if failure else "")
    if failure is not None and not live.header.origin.failed_run:
        _start_error_workflow(live, live.header, failure)
    conclude(live, status, output, failure, verdict)


def cancel(live: LiveRun) -> None:
    if family.waiting_step(live.header.origin) is not None and live.tables.level >= family.LEVEL:
        # Its parent fails next, and a retry of that must not repeat what this one has done.
        suspend(live)
    else:
        end(live, RunStatus.CANCELLED)


def suspend(live: LiveRun) -> None:
    live.emit(RunSuspended(live.id))
    end(live, RunStatus.CANCELLED)


def conclude(live: LiveRun, status: RunStatus, output: Payload, failure: Failure | None, verdict: Verdict) -> None:
    """The part of an ending that reads neither steps nor definition, so that it works for a damaged run too."""
    work, run = live.work, live.header
    for claim in (run.slot, run.throttle):
        if claim is not None:
            work.result.send(claim.home, ReleaseSlot(claim.pool, live.id))
    if run.claims:
        sessions.leave_unused(live, ending=True)
    json = live.json(output)
    if run.origin.parent is not None and run.origin.parent.waits:
        family.report_end(live, run.origin.parent.step, status, json, failure, verdict)
    keep_until_ms = work.result.now_ms + (0 if is_poll(live.id) else _retention_ms(live))
    live.emit(ended := RunEnded(live.id, status, output, failure, keep_until_ms))
    work.result.append_post_commit_task(partial(work.environment.observer.run_ended, run, ended, work.result.now_ms))
    work.result.notify(answer_topic(live.id), RunAnswered(live.id, answer_at_end(ended, json)))
    work.result.notify(end_topic(live.id), RunFinished(live.id, run.workflow, run.version, status, json, failure))
    if is_poll(live.id):
        cut_short = None if status is RunStatus.SUCCESS else failure or Failure("CANCELLED", "the poll was cancelled")
        poll_ended(work, live.id, run.workflow, json, cut_short)


def _retention_ms(live: LiveRun) -> int:
    longest_ms = live.limits.history_retention_seconds * 1000
    return min(live.tables.settings_of(live.id).retention_ms or longest_ms, longest_ms)


def interrupt(live: LiveRun, scopes: list[tuple[int, Scope]], resumable: bool, error_type: str = "") -> None:
    """Close the scopes' open steps, innermost and latest first, so that their tokens queue in the old order."""
    if live.traced:
        enclosures.cut_short(live, scopes, error_type)
    for scope_id, scope in reversed(scopes):
        for step_id, step in sorted(scope.open.items(), reverse=True):
            wait = WAITS[step.waiting.kind]
            if not (resumable and wait.outlasts_failure(step)):
                wait.let_go(live, ref := StepRef(live.id, scope_id, step_id, step.attempt), step)
                report_interruption(live, ref, scope, step)
                live.emit(StepInterrupted(live.id, scope_id, step_id))
        family.stop_children(live, live.scope(scope_id).queue, resumable)


def _start_error_workflow(live: LiveRun, run: Run, failure: Failure) -> None:
    try:
        name = live.workflow.options.error_workflow
    except DefinitionError:
        return
    if name is not None:
        work = live.work
        report = {
            "workflowId": local_name(live.id),
            "workflow": local_name(run.workflow),
            "version": run.version,
            "input": Raw(live.json(run.input)),
            "error": Raw(error_json(failure)),
        }
        id = work.new_run_id(run.workflow)
        origin = Origin(traceparent=work.environment.observer.traceparent_of_run(live.id, run), failed_run=live.id)
        work.send(StartRun(id, live.stored_name(name), 0, dumps(report), origin=origin))

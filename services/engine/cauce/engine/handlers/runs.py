"""Commands about a run as a whole."""

import logging

from cauce.engine.appliers.blobs import SWEEP_BLOBS
from cauce.engine.runs import ending, freeing
from cauce.engine.runs.admission import begin, proceed, take_slot
from cauce.engine.runs.execution import advance
from cauce.engine.runs.live import LiveRun
from cauce.engine.state.values import Run
from cauce.engine.topics import run_topic
from cauce.engine.work import Work, handler
from cauce.records.answers import answer_at_end
from cauce.records.commands import AwaitRun, CancelRun, Until
from cauce.records.flow_events import BlobsSwept, DeadlineSet, RunForgotten
from cauce.records.internal import AdmitRun, ContinueRun, ExpireRun, FreeBlobs, SetMemory, SweepBlobs
from cauce.records.replies import Done, Reason, RunAccepted, RunAnswered, RunFinished
from cauce.records.run_events import MemoryChanged, RunEnded, Traced
from cauce.records.values import EntryKind, Failure, RunStatus
from cauce.workflow.errors import ErrorType
from cauce.workflow.values import dumps

log = logging.getLogger(__name__)

_PAUSED_DEADLINE_MS = 60_000
"""The least by which a deadline that passes during a pause is put off."""


@handler
def await_run(work: Work, command: AwaitRun) -> None:
    if (run := existing(work, command.run)) is not None:
        answer_about(work, command.run, run, command.until)


@handler
def cancel_run(work: Work, command: CancelRun) -> None:
    if (run := existing(work, command.run)) is None:
        return
    if run.stopped:
        work.reject(Reason.CONFLICT, f"the run has {'been cancelled' if run.suspended else 'failed'} already")
        return
    ending.cancel(LiveRun(work, command.run))
    work.result.with_response(Done())


@handler
def continue_run(work: Work, command: ContinueRun) -> None:
    if (run := work.tables.runs.get(command.run)) is None:
        return
    if run.status is RunStatus.QUEUED and run.runnable:
        begin(LiveRun(work, command.run))
        return
    advance(live := LiveRun(work, command.run))
    if live.active and not live.runnable and (node := next(iter(live.lacking.values()), None)):
        message = f"held until an engine can run this node: {node.lacking}"
        live.emit(Traced(live.id, work.result.position, node.id, "WARN", message))
        work.result.append_post_commit_task(lambda: log.warning("run %s is %s", command.run, message))


@handler
def free_blobs(work: Work, command: FreeBlobs) -> None:
    if work.tables.runs.get(command.run) is not None:
        freeing.free_blobs(LiveRun(work, command.run))


@handler
def admit_run(work: Work, command: AdmitRun) -> None:
    run = work.tables.runs.get(command.run)
    if run is None or (claim := run.throttle or run.slot) is None or claim.ticket != command.ticket:
        return
    if command.granted:
        take_slot(LiveRun(work, command.run), throttles=run.throttle is not None)
    else:
        ending.end(LiveRun(work, command.run), RunStatus.SKIPPED)


@handler
def set_memory(work: Work, command: SetMemory) -> None:
    run = work.tables.runs.get(command.run)
    if run is not None and run.status is RunStatus.RUNNING and not run.has_memory:
        live = LiveRun(work, command.run)
        # No deploy has given a draft's new variables their first values.
        declared = live.workflow.options.variables if run.is_draft else {}
        values = {key: dumps(value) for key, value in declared.items()} | command.values
        live.emit(MemoryChanged(command.run, dict(values), loaded=True))
        proceed(live)


@handler
def expire_run(work: Work, command: ExpireRun) -> None:
    run = work.tables.runs.get(command.run)
    if run is None or run.due_ms != command.due_ms:
        return
    if run.stopped:
        work.result.append_record(RunForgotten(command.run))
    elif work.tables.is_paused(EntryKind.WORKFLOW, run.lane):
        timeout_ms = LiveRun(work, command.run).workflow.options.timeout_ms or 0
        work.result.append_record(DeadlineSet(command.run, work.result.now_ms + max(timeout_ms, _PAUSED_DEADLINE_MS)))
    else:
        failure = Failure(ErrorType.TIMEOUT, "the run passed its workflow's timeout")
        ending.end(LiveRun(work, command.run), RunStatus.ERROR, failure=failure)


@handler
def sweep_blobs(work: Work, command: SweepBlobs) -> None:
    work.result.append_record(BlobsSwept(command.run, command.count, max(command.count - SWEEP_BLOBS, 0)))


def existing(work: Work, id: str) -> Run | None:
    """The run, or else None and a rejection."""
    if (run := work.tables.runs.get(id)) is None:
        work.reject(Reason.NOT_FOUND, f"no run {id!r} is under way or failed")
    return run


def answer_about(work: Work, id: str, run: Run, until: Until) -> None:
    """Give a caller who was not there at the start what it waits for, or have it wait."""
    result = work.result
    failed = run.stopped
    if until is Until.ANSWERED and run.answered:
        result.with_response(RunAnswered(id, work.tables.answers[id]))
    elif until is Until.ANSWERED and failed:
        result.with_response(RunAnswered(id, answer_at_end(RunEnded(id, run.status, b"null", run.failure), b"null")))
    elif until is Until.FINISHED and failed:
        result.with_response(RunFinished(id, run.workflow, run.version, run.status, b"null", run.failure))
    else:
        result.with_response(RunAccepted(id, run.workflow, run.version, run.status, True), run_topic(id, until))

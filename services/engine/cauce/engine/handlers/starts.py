"""Starting a run, at most once for each key or caller's id."""

import logging
from functools import partial

from msgspec.structs import replace

from cauce.engine.appliers.runs import receipt_of_id
from cauce.engine.handlers.catalog import runnable
from cauce.engine.handlers.runs import answer_about
from cauce.engine.runs import family, windows
from cauce.engine.runs.admission import admit, must_queue
from cauce.engine.runs.live import INLINE_BYTES, LiveRun
from cauce.engine.runs.polls import poll_ended
from cauce.engine.runs.tags import tag
from cauce.engine.state.tables import digest
from cauce.engine.topics import run_topic
from cauce.engine.work import Work, handler
from cauce.records.admission import CloseWindow
from cauce.records.backfill import RunBackfilled, StartBackfill
from cauce.records.commands import StartRun, Until
from cauce.records.coordination_events import ReceiptExpired, ReceiptIssued
from cauce.records.drafts import DRAFT_VERSION, DraftAttached, StartDraft
from cauce.records.internal import ExpireReceipt
from cauce.records.names import labelled, local_name
from cauce.records.replies import Reason, RunAccepted, RunAnswered
from cauce.records.routing import compound_key
from cauce.records.run_events import BlobStored, RunStarted
from cauce.records.triggers import RunTriggered, StartTriggered, is_poll
from cauce.records.values import EntryKind, Failure, RunStatus
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import dumps

log = logging.getLogger(__name__)


@handler
def start_run(work: Work, command: StartRun) -> None:
    entry = work.tables.entry(EntryKind.WORKFLOW, command.workflow)
    if entry is None:
        refuse_start(work, command, Reason.NOT_FOUND, f"there is no workflow named {local_name(command.workflow)!r}")
        return
    if command.version not in (0, entry.version) or (command.credential and _credential_changed(work, command)):
        refuse_start(work, command, Reason.STALE, "the workflow or its credential has changed")
        return
    receipt = digest(compound_key(command.workflow, command.idempotency_key)) if command.idempotency_key else ""
    if (command.caller_chose_id or receipt) and _answered_as_known(work, command, receipt):
        if command.origin.parent is not None:
            work.finish_step(
                command.origin.parent.step, dumps({"workflowId": local_name(command.run), "existing": True})
            )
        return
    try:
        workflow = work.environment.compiled(entry.body)
    except DefinitionError as error:
        refuse_start(work, command, Reason.INVALID, f"this engine cannot run {local_name(command.workflow)!r}: {error}")
        return
    if (trigger := _trigger_of(command)) and trigger not in workflow.triggers:
        refuse_start(work, command, Reason.INVALID, f"{workflow.name} has no trigger {trigger!r}")
        return
    if not command.version and (mistakes := _input_mistakes(work, workflow, command)):
        refuse_start(work, command, Reason.INVALID, f"the input fails the inputSchema of {workflow.name}: {mistakes}")
        return
    if workflow.options.gathering is None:
        admit(_create(work, command, workflow, entry.version, receipt))
    else:
        _gather(work, command, workflow, entry.version, receipt)


@handler
def start_triggered(work: Work, command: StartTriggered) -> None:
    start_run(work, command)


@handler
def start_backfill(work: Work, command: StartBackfill) -> None:
    start_run(work, command)


@handler
def start_draft(work: Work, command: StartDraft) -> None:
    if command.caller_chose_id and _answered_as_known(work, command, ""):
        return
    try:
        workflow = runnable(work, work.environment.compiled_draft(command.draft))
    except DefinitionError as error:
        refuse_start(work, command, Reason.INVALID, f"this engine cannot run the draft: {error}")
        return
    admit(_create(work, windows.as_gathered(command, workflow), workflow, DRAFT_VERSION, ""))


def refuse_start(work: Work, command: StartRun, reason: Reason, message: str) -> None:
    work.reject(reason, message)
    if command.origin.parent is not None:
        family.report_absence(work, command.origin.parent.step, command.run, Failure(ErrorType.UNKNOWN_ERROR, message))
    elif is_poll(command.run):
        poll_ended(work, command.run, command.workflow, b"", Failure(ErrorType.UNKNOWN_ERROR, message))
    elif command.origin.failed_run or command.origin.scheduled_ms or _trigger_of(command):
        work.result.append_post_commit_task(
            lambda: log.warning("could not start %s: %s", labelled(command.workflow), message)
        )


@handler
def expire_receipt(work: Work, command: ExpireReceipt) -> None:
    receipt = work.tables.receipts.get(command.key)
    if receipt is not None and receipt.expires_ms == command.due_ms:
        work.result.append_record(ReceiptExpired(command.key))


@handler
def close_window(work: Work, command: CloseWindow) -> None:
    run = work.tables.runs.get(command.run)
    if run is not None and run.window and work.tables.windows[run.window].due_ms == command.due_ms:
        _close_window(LiveRun(work, command.run))


def _gather(work: Work, command: StartRun, workflow: Workflow, version: int, receipt: str) -> None:
    gathering, home, parent = workflow.options.gathering, work.home_of(command.workflow), command.origin.parent
    assert gathering is not None
    gathers = work.environment.gathers
    if (parent is not None and parent.waits) or (command.caller_chose_id and (gathers or parent is not None)):
        message = f"{workflow.name} gathers several starts into one run, so start it with wait: false and without an id"
        refuse_start(work, command, Reason.INVALID, message)
        return
    if not gathers or type(command) is StartBackfill:
        admit(_create(work, windows.as_gathered(command, workflow), workflow, version, receipt))
        return
    if home != work.context.partition:
        work.send(replace(command, run=work.new_run_id_with(command.workflow)))
        return
    try:
        key = windows.window_key(work, command, _trigger_of(command), gathering)
    except NodeError as error:
        refuse_start(work, command, Reason.INVALID, f"{type(gathering).__name__.lower()}.key: {error.message}")
        return
    live = None if (window := work.tables.windows.get(key)) is None else LiveRun(work, window.run)
    if live is not None and windows.has_room(live, version, command.input):
        input = live.store(command.input)
        _issue_receipt(work, command, receipt, live.id, version)
        _accept(work, command, live.id, version, RunStatus.QUEUED)
    else:
        if live is not None:
            _close_window(live)
        live = _create(work, command, workflow, version, receipt, gathers=True)
        input = live.header.input
    if windows.join(live, key, input):
        _close_window(live)


def _close_window(live: LiveRun) -> None:
    windows.close(live, live.workflow.options.batch is not None)
    if live.workflow.options.tags:
        tag(live)
    admit(live)


def _issue_receipt(work: Work, command: StartRun, receipt: str, run: str, version: int) -> None:
    if receipt:
        expires_ms = work.result.now_ms + command.idempotency_ttl_ms
        work.result.append_record(ReceiptIssued(receipt, run, command.workflow, version, expires_ms))


def _accept(work: Work, command: StartRun, id: str, version: int, status: RunStatus) -> None:
    if (parent := command.origin.parent) is not None and not parent.waits:
        work.finish_step(
            parent.step,
            dumps({"workflowId": local_name(id)} | ({"existing": False} if command.caller_chose_id else {})),
        )
    work.result.with_response(RunAccepted(id, command.workflow, version, status), run_topic(id, command.until))


def _create(
    work: Work, command: StartRun, workflow: Workflow, version: int, receipt: str, gathers: bool = False
) -> LiveRun:
    result, id = work.result, command.run
    _issue_receipt(work, command, receipt, id, version)
    observer, origin = work.environment.observer, command.origin
    if (traceparent := observer.traceparent_for_run(id, origin.traceparent)) != origin.traceparent:
        origin = replace(origin, traceparent=traceparent)
    inline = len(command.input) <= INLINE_BYTES
    queued = gathers or (version != DRAFT_VERSION and must_queue(work, command.workflow, workflow.options))
    start = workflow.triggers[trigger].start if (trigger := _trigger_of(command)) else workflow.start
    result.append_record(
        RunStarted(
            id, command.workflow, version, start, command.input if inline else 0, origin,
            result.now_ms, queued, workflow.reads_context, receipt, command.caller_chose_id,
        )
    )  # fmt: skip
    if trigger:
        result.append_record(RunTriggered(id, trigger))
    if type(command) is StartBackfill:
        result.append_record(RunBackfilled(id))
    if type(command) is StartDraft:
        result.append_record(DraftAttached(id, command.draft))
    else:
        result.append_post_commit_task(partial(observer.run_started, command.workflow))
    if not inline:
        result.append_record(BlobStored(id, 0, command.input))
    if workflow.options.tags and not gathers:
        tag(LiveRun(work, id, workflow))
    _accept(work, command, id, version, RunStatus.QUEUED if queued else RunStatus.RUNNING)
    return LiveRun(work, id, workflow)


def _trigger_of(command: StartRun) -> str:
    if type(command) is StartDraft:
        return command.draft.trigger
    return command.trigger if isinstance(command, StartTriggered) else ""


def _credential_changed(work: Work, command: StartRun) -> bool:
    assert command.credential is not None
    name, version = command.credential
    entry = work.tables.entry(EntryKind.CREDENTIAL, name)
    return entry is None or entry.version != version


def _answered_as_known(work: Work, command: StartRun, key: str) -> bool:
    if command.caller_chose_id and (run := work.tables.runs.get(command.run)) is not None:
        answer_about(work, command.run, run, command.until)
        return True
    receipt = work.tables.receipts.get(receipt_of_id(command.run) if command.caller_chose_id else key)
    if receipt is None:
        return False
    if command.until is Until.ANSWERED and receipt.answer is not None:
        work.result.with_response(RunAnswered(receipt.run, receipt.answer))
    elif (run := work.tables.runs.get(receipt.run)) is not None:
        answer_about(work, receipt.run, run, command.until)
    else:
        work.result.with_response(RunAccepted(receipt.run, receipt.workflow, receipt.version, receipt.status, True))
    return True


def _input_mistakes(work: Work, workflow: Workflow, command: StartRun) -> str:
    origin = command.origin
    if origin.parent is None and (origin.scheduled_ms or origin.failed_run):
        return ""
    inputs = [command.input] if work.environment.gathers else workflow.inputs_in(command.input)
    try:
        mistakes = next(
            filter(None, (workflow.check_input.mistakes(each, work.environment.limits) for each in inputs)), []
        )
    except NodeError as error:
        return error.message
    return "; ".join(": ".join(filter(None, mistake)) for mistake in mistakes)

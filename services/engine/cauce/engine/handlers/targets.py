"""An operation's action on one run, which first checks what may have changed since history was asked."""

from cauce.engine.handlers.migrations import migrate, version_to_move_to
from cauce.engine.handlers.retries import retry, version_to_retry_on
from cauce.engine.runs import ending
from cauce.engine.runs.live import LiveRun
from cauce.engine.work import Work, handler
from cauce.records.operations import OWN_VERSION, Action, ActOnRun, NoteOutcome, Outcome
from cauce.records.values import ROOT_SCOPE, RunStatus, WaitKind

_REASON_CHARACTERS = 500


@handler
def act_on_run(work: Work, command: ActOnRun) -> None:
    order, run = command.order, work.tables.runs.get(command.run)
    if run is None or not _still_matches(live := LiveRun(work, command.run), command):
        report(work, command, Outcome.SKIPPED)
        return
    if order.action is Action.CANCEL:
        if not order.dry_run:
            ending.cancel(live)
        report(work, command, Outcome.DONE)
        return
    choose = version_to_retry_on if order.action is Action.RETRY else version_to_move_to
    if isinstance(entry := choose(live, run.version if order.version == OWN_VERSION else order.version), str):
        report(work, command, Outcome.REFUSED, entry)
    elif order.action is Action.RETRY:
        if not order.dry_run:
            retry(live, entry)
        report(work, command, Outcome.DONE)
    elif entry.version == run.version:
        report(work, command, Outcome.SKIPPED)
    elif order.dry_run or migrate(live, entry, command):
        report(work, command, Outcome.DONE)


def report(work: Work, command: ActOnRun, outcome: Outcome, reason: str = "") -> None:
    work.send(NoteOutcome(command.operation, command.place, outcome, reason[:_REASON_CHARACTERS]))


def _still_matches(live: LiveRun, command: ActOnRun) -> bool:
    run, order = live.header, command.order
    if order.on_version not in (None, run.version):
        return False
    if order.action is Action.RETRY:
        # One that has been retried since, perhaps by its family, has had the try that was asked for.
        return run.status is RunStatus.ERROR and run.resumed_ms <= command.since_ms
    if run.stopped:
        return False
    if order.status is None and order.waiting_at is None:
        return True
    steps = [step for _, scope in live.scopes_under(ROOT_SCOPE) for step in scope.open.values()]
    waits = [step for step in steps if step.waiting.kind is not WaitKind.LOOP]
    idle = run.status is RunStatus.RUNNING and bool(waits) and all(step.waiting.kind.is_idle for step in waits)
    if order.status not in (None, RunStatus.WAITING if idle else run.status):
        return False
    if order.waiting_at is not None and not (waits := [step for step in steps if step.token.node == order.waiting_at]):
        return False
    # A cancellation cannot be undone, so it spares a run whose wait ended meanwhile, even if another has begun.
    for_waiting = order.action is Action.CANCEL and (order.status is RunStatus.WAITING or order.waiting_at is not None)
    return not for_waiting or all(step.clock_ms <= command.since_ms for step in waits)

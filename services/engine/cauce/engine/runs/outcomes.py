"""Finds the step that an outcome is for, and gives it to that step."""

from cauce.engine.runs import attempts
from cauce.engine.runs.held import hold
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.values import OpenStep, Scope
from cauce.engine.work import Work
from cauce.records.run_events import StepInterrupted
from cauce.records.values import Failure, Payload, StepRef
from cauce.workflow.errors import NodeError
from cauce.workflow.values import loads


def reopen(work: Work, ref: StepRef) -> tuple[Visit, OpenStep] | None:
    """The step, unless that attempt is over."""
    if (found := _find(work, ref)) is None:
        return None
    scope, step = found
    return Visit.reopened(LiveRun(work, ref.run), ref.scope, scope, ref.step, step), step


def awaiting(work: Work, ref: StepRef) -> tuple[Visit, OpenStep] | None:
    """The step, unless that attempt is over or has failed and waits for the next."""
    found = reopen(work, ref)
    return found if found and WAITS[found[1].waiting.kind].under_way else None


def succeed(visit: Visit, step: OpenStep, output: bytes) -> bool:
    """False if the node's flags or a limit made it fail instead."""
    live, config = visit.live, visit.node.config
    if not live.active and (config.respond_data or config.stop_flow):
        hold(live, visit.ref, step, _take_output(live, step, output))
        return True
    passes_on = step.fixed_output == visit.payload
    return attempts.succeed(visit, None if passes_on else _take_output(live, step, output), step.next)


def error_of(failure: Failure, retryable: bool, retry_after_ms: int = 0, refused: bool = False) -> NodeError:
    details = loads(failure.details)
    return NodeError(
        failure.type, failure.message, details, retryable=retryable, retry_after_ms=retry_after_ms, refused=refused
    )


def keep(work: Work, ref: StepRef, output: bytes | None) -> None:
    """The outcome, or with None the failure, could not be processed, and will not come again by itself."""
    if (found := _find(work, ref)) is None or WAITS[found[1].waiting.kind].can_be_asked_again:
        return
    live, step = LiveRun(work, ref.run), found[1]
    if output is None:
        live.emit(StepInterrupted(ref.run, ref.scope, ref.step))
    else:
        hold(live, ref, step, _take_output(live, step, output))


def _find(work: Work, ref: StepRef) -> tuple[Scope, OpenStep] | None:
    scope = work.tables.scopes.get(f"{ref.run}/{ref.scope}")
    step = scope.open.get(ref.step) if scope else None
    return None if scope is None or step is None or step.attempt != ref.attempt else (scope, step)


def _take_output(live: LiveRun, step: OpenStep, output: bytes) -> Payload:
    if step.fixed_output is not None:
        return step.fixed_output
    return WAITS[step.waiting.kind].take_output(live, step, output)

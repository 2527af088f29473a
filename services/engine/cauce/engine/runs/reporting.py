"""Tells the observer of an attempt that has ended, once that is committed."""

from functools import partial

from cauce.engine.runs import enclosures
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.values import OpenStep, Scope
from cauce.engine.telemetry.observer import Attempt, Stretch
from cauce.records.stretches import StretchCompleted
from cauce.records.values import Failure, StepRef, WaitKind
from cauce.workflow.errors import ErrorType
from cauce.workflow.tracing import SpanLabel


def report_attempt(visit: Visit, failure: Failure | None = None, *, goes_elsewhere: bool = False) -> None:
    """`goes_elsewhere` is for a failure that ends the visit, and not its scope."""
    error_type = "" if failure is None else failure.type or ErrorType.UNKNOWN_ERROR
    live, node, opened = visit.live, visit.node, visit.scope.open.get(visit.step)
    result, observer = live.work.result, live.work.environment.observer
    kind = opened.waiting.kind if opened else None
    waited_ms = None if kind is None or not WAITS[kind].under_way else result.now_ms - visit.started_ms
    if (waited_ms is not None or error_type) and not live.header.is_draft:
        count = partial(observer.count_attempt, live.header.workflow, node.module.type, waited_ms, bool(error_type))
        result.append_post_commit_task(count)
    if live.traced:
        times_ms = visit.started_ms, result.now_ms
        token = visit.token if node.module.tracing else None
        label = _label(visit, opened, failure) if opened and kind is WaitKind.EFFECT else None
        inside = enclosures.key_around(live, visit.scope_id, visit.scope, token)
        _trace(
            live, Attempt(visit.ref, node.id, node.module.type, visit.path, kind, *times_ms, error_type, label, inside)
        )
        sequel = opened and opened.sequel
        if token and ((not sequel) if failure is None else goes_elsewhere and not (sequel and sequel.catches)):
            enclosures.visit_ended(live, visit.scope_id, visit.scope, token, error_type)


def report_stretch(live: LiveRun, scope: Scope, event: StretchCompleted) -> None:
    nodes, result = live.workflow.nodes, live.work.result
    stretch = Stretch(
        StepRef(live.id, event.scope, event.step, 1),
        [(id, nodes[id].module.type) for id in event.nodes[: len(event.outputs)]],
        event.path,
        result.now_ms,
        enclosures.key_around(live, event.scope, scope),
    )
    result.append_post_commit_task(partial(live.work.environment.observer.trace_stretch, live.header, stretch))


def report_interruption(live: LiveRun, ref: StepRef, scope: Scope, step: OpenStep) -> None:
    if live.traced and WAITS[kind := step.waiting.kind].under_way:
        path = scope.frame.path if scope.frame else ()
        attempt = Attempt(ref, step.token.node, "", path, kind, step.started_ms, live.work.result.now_ms)
        _trace(live, attempt._replace(inside=enclosures.key_around(live, ref.scope, scope, step.token)))


def _label(visit: Visit, step: OpenStep, failure: Failure | None) -> SpanLabel | None:
    if (tracing := visit.node.module.tracing) is None:
        return None
    outcome = visit.live.value(failure.details if failure else b"null" if visit.output is None else visit.output)
    return tracing.effect(visit.node.config, step.sequel and visit.live.value(step.sequel.state), outcome)


def _trace(live: LiveRun, attempt: Attempt) -> None:
    observer = live.work.environment.observer
    live.work.result.append_post_commit_task(partial(observer.trace_attempt, live.header, attempt))

"""Tells the observer of an attempt that has ended, once that is committed."""

from functools import partial

from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.values import OpenStep, Scope
from cauce.engine.telemetry.observer import Attempt
from cauce.records.values import StepRef


def report_attempt(visit: Visit, error_type: str = "") -> None:
    live, node, opened = visit.live, visit.node, visit.scope.open.get(visit.step)
    result, observer = live.work.result, live.work.environment.observer
    kind = opened.waiting.kind if opened else None
    waited_ms = None if kind is None or not WAITS[kind].under_way else result.now_ms - visit.started_ms
    if (waited_ms is not None or error_type) and not live.header.is_draft:
        count = partial(observer.count_attempt, live.header.workflow, node.module.type, waited_ms, bool(error_type))
        result.append_post_commit_task(count)
    if live.traced:
        times_ms = visit.started_ms, result.now_ms
        _trace(live, Attempt(visit.ref, node.id, node.module.type, visit.path, kind, *times_ms, error_type))


def report_interruption(live: LiveRun, ref: StepRef, scope: Scope, step: OpenStep) -> None:
    if live.traced and WAITS[kind := step.waiting.kind].under_way:
        path = scope.frame.path if scope.frame else ()
        _trace(live, Attempt(ref, step.token.node, "", path, kind, step.started_ms, live.work.result.now_ms))


def _trace(live: LiveRun, attempt: Attempt) -> None:
    observer = live.work.environment.observer
    live.work.result.append_post_commit_task(partial(observer.trace_attempt, live.header, attempt))

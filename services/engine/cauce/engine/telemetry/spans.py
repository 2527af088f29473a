"""The spans of a run and of its attempts.

A span's id is a digest of what the log says about it. So any engine can name a span before it has ended, and report
it after a restart, with nothing kept in memory. A run's `Origin` names its parent span, or its own if it has none.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache

from cauce.engine.state.values import Run
from cauce.engine.telemetry.observer import Attempt, Enclosure, Stretch
from cauce.records.names import labelled, local_name
from cauce.records.run_events import RunEnded
from cauce.records.values import StepRef
from cauce.service.tracing.api import MOST_VARIANTS, Span, SpanKind, Variant
from cauce.service.tracing.traceparent import span_id, with_span

_NS_PER_MS = 1_000_000
_ERROR_CODE = re.compile(r"[A-Z][A-Z0-9_]{0,63}")


def run_span_id(id: str, resumed_ms: int = 0) -> str:
    return _digest(f"run/{resumed_ms}/{id}")


def attempt_span_id(step: StepRef) -> str:
    return _digest(f"step/{step.step}/{step.attempt}/{step.run}")


def run_span(run: Run, event: RunEnded, now_ms: int) -> Span:
    """Each retry of a failed run has a span of its own, under the first."""
    kept, first_id = run.origin.traceparent, run_span_id(event.run)
    own_id = run_span_id(event.run, run.resumed_ms)
    parent_id = first_id if run.resumed_ms else span_id(kept)
    return Span(
        f"run {labelled(run.workflow)}",
        "CONSUMER",
        with_span(kept, own_id),
        "" if parent_id == own_id else parent_id,
        (run.resumed_ms or run.started_ms) * _NS_PER_MS,
        now_ms * _NS_PER_MS,
        {**_about(event.run, run), "cauce.run.status": event.status.value},
        error_code(event.failure.type) if event.failure else "",
    )


def attempt_span(run: Run, attempt: Attempt) -> Span:
    step = attempt.step
    attributes: dict[str, str | int | tuple[int, ...]] = {
        **_about(step.run, run),
        "cauce.node.id": attempt.node,
        "cauce.node.attempt": step.attempt,
        "cauce.node.status": "error" if attempt.error_type else "success" if attempt.module else "interrupted",
    }
    if attempt.module:
        attributes["cauce.node.type"] = attempt.module
    if attempt.label:
        attributes |= attempt.label.attributes
    if attempt.path:
        attributes["cauce.node.iteration"] = attempt.path
    kind: SpanKind = "CLIENT" if attempt.waited_for and attempt.waited_for.is_call else "INTERNAL"
    return Span(
        attempt.label.name if attempt.label else f"node {attempt.node}",
        kind,
        with_span(run.origin.traceparent, attempt_span_id(step)),
        _enclosure_id(step.run, run, attempt.inside),
        attempt.started_ms * _NS_PER_MS,
        attempt.ended_ms * _NS_PER_MS,
        attributes,
        attempt.error_type and error_code(attempt.error_type),
    )


def stretch_spans(run: Run, stretch: Stretch) -> Iterator[Span]:
    """As `attempt_span` of each node, but for their ids, which nothing else names."""
    first, at_ns = stretch.first, stretch.at_ms * _NS_PER_MS
    attributes: dict[str, str | int | tuple[int, ...]] = {**_about(first.run, run), "cauce.node.attempt": first.attempt}
    if stretch.path:
        attributes["cauce.node.iteration"] = stretch.path
    parent_id = _enclosure_id(first.run, run, stretch.inside)
    for start in range(0, len(stretch.nodes), MOST_VARIANTS):
        traceparent = with_span(run.origin.traceparent, _digest(f"stretch/{first.step}/{start}/{first.run}"))
        variants = list(map(_succeeded, stretch.nodes[start : start + MOST_VARIANTS]))
        yield Span("", "INTERNAL", traceparent, parent_id, at_ns, at_ns, attributes, "", variants)


@lru_cache(maxsize=4096)
def _succeeded(node: tuple[str, str]) -> Variant:
    id, module = node
    return Variant(f"node {id}", (("cauce.node.id", id), ("cauce.node.type", module), ("cauce.node.status", "success")))


def enclosure_span(run: Run, enclosure: Enclosure) -> Span:
    error_type = enclosure.error_type or enclosure.label.error_type
    return Span(
        enclosure.label.name,
        "INTERNAL",
        with_span(run.origin.traceparent, _enclosure_id(enclosure.run, run, enclosure.key)),
        _enclosure_id(enclosure.run, run, enclosure.inside),
        max(enclosure.started_ms, run.resumed_ms) * _NS_PER_MS,
        enclosure.ended_ms * _NS_PER_MS,
        {**_about(enclosure.run, run), **enclosure.label.attributes},
        error_type and error_code(error_type),
    )


def _enclosure_id(id: str, run: Run, key: str) -> str:
    """Without a key it is the run."""
    return _digest(f"{key}/{run.resumed_ms}/{id}") if key else run_span_id(id, run.resumed_ms)


def error_code(error_type: str) -> str:
    """A template or a worker may make an error's type out of data, so only what looks like a constant is passed on."""
    return error_type if _ERROR_CODE.fullmatch(error_type) else "_OTHER"


def _about(id: str, run: Run) -> dict[str, str | int]:
    return {
        "cauce.run.id": local_name(id),
        "cauce.workflow.name": labelled(run.workflow),
        "cauce.workflow.version": run.version,
    }


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()

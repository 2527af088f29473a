"""The observer of an engine in service."""

import logging

from cauce.engine.state.values import Run
from cauce.engine.telemetry import spans
from cauce.engine.telemetry.metrics import RunMetrics
from cauce.engine.telemetry.observer import Attempt, Enclosure, Observer, Stretch
from cauce.records.names import labelled, local_name
from cauce.records.run_events import RunEnded, Traced
from cauce.records.values import StepRef
from cauce.service.tracing.api import Tracer
from cauce.service.tracing.traceparent import is_sampled, span_id, trace_id, with_span

log = logging.getLogger("cauce.run")

_LEVELS = {"TRACE": logging.DEBUG, "DEBUG": logging.DEBUG, "WARN": logging.WARNING, "ERROR": logging.ERROR}


class Monitor(Observer):
    """Without a tracer, a caller's traceparent is passed on as it came."""

    def __init__(self, tracer: Tracer | None, *, log_node_lines: bool = True) -> None:
        self.metrics = RunMetrics()
        self._tallies = self.metrics.tallies
        self._tracer = tracer
        self._log_node_lines = log_node_lines

    def traceparent_for_run(self, id: str, parent: str) -> str:
        if self._tracer is None:
            return parent
        return self._tracer.begin(parent, span_id(parent) or spans.run_span_id(id))

    def traceparent_of_run(self, id: str, run: Run) -> str:
        kept = run.origin.traceparent
        return with_span(kept, spans.run_span_id(id, run.resumed_ms)) if self.traces(kept) else kept

    def traceparent_of_attempt(self, kept: str, step: StepRef) -> str:
        return with_span(kept, spans.attempt_span_id(step)) if self.traces(kept) else kept

    def traces(self, kept: str) -> bool:
        return self._tracer is not None and is_sampled(kept)

    def run_started(self, workflow: str) -> None:
        self._tallies[workflow].started += 1

    def run_ended(self, run: Run, event: RunEnded, now_ms: int) -> None:
        if not run.is_draft:
            tally = self._tallies[run.workflow]
            tally.ended[event.status] += 1
            tally.run_durations.add(now_ms - (run.resumed_ms or run.started_ms))
        if self._tracer is not None and is_sampled(run.origin.traceparent):
            self._tracer.export(spans.run_span(run, event, now_ms))
        if (failure := event.failure) is not None:
            log.info("the run failed: %s", spans.error_code(failure.type), extra=_ids(event.run, run, failure.node))

    def count_attempt(self, workflow: str, module: str, waited_ms: int | None, failed: bool) -> None:
        tally = self._tallies[workflow]
        tally.node_failures[module] += failed
        if waited_ms is not None:
            tally.node_durations[module].add(waited_ms)

    def trace_attempt(self, run: Run, attempt: Attempt) -> None:
        if self._tracer is not None:
            self._tracer.export(spans.attempt_span(run, attempt))

    def trace_stretch(self, run: Run, stretch: Stretch) -> None:
        if self._tracer is not None:
            for span in spans.stretch_spans(run, stretch):
                self._tracer.export(span)

    def trace_enclosure(self, run: Run, enclosure: Enclosure) -> None:
        if self._tracer is not None:
            self._tracer.export(spans.enclosure_span(run, enclosure))

    def line_written(self, run: Run, event: Traced) -> None:
        if self._log_node_lines and log.isEnabledFor(level := _LEVELS.get(event.level, logging.INFO)):
            log.log(level, "%s", event.message, extra=_ids(event.run, run, event.node))


def _ids(id: str, run: Run, node: str) -> dict[str, str]:
    return {
        "run_id": local_name(id),
        "trace_id": trace_id(run.origin.traceparent),
        "workflow": labelled(run.workflow),
        "node": node,
    }

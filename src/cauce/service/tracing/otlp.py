"""Samples, batches and sends spans with the OpenTelemetry SDK, which reads its own OTEL_* variables."""

import logging
import socket
import threading
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from cauce.service.tracing.api import Span
from cauce.service.tracing.traceparent import flags, is_sampled, random_id, span_id, trace_id, with_span

log = logging.getLogger(__name__)

_FLUSH_PATIENCE_S = 3
_SAMPLED = trace.TraceFlags.SAMPLED


class OtlpTracer:
    """A durable span may begin in one process and end in another, so the SDK gets each one ready-made."""

    def __init__(self, service: str, over_grpc: bool, compression: str) -> None:
        self._scope = InstrumentationScope("cauce", version("cauce"))
        defaults = {
            "service.name": f"cauce-{service}",
            "service.version": version("cauce"),
            "host.name": socket.gethostname(),
        }
        self._resource = Resource.create({**defaults, **OTELResourceDetector().detect().attributes})
        self._sampler = TracerProvider(resource=self._resource, shutdown_on_exit=False).sampler
        self._batches = BatchSpanProcessor(_exporter(over_grpc, compression))

    def begin(self, parent: str, span_id: str) -> str:
        context = trace.set_span_in_context(trace.NonRecordingSpan(_context(parent))) if parent else None
        trace_text = trace_id(parent) or random_id(32)
        sampled = self._sampler.should_sample(context, int(trace_text, 16), "").decision is Decision.RECORD_AND_SAMPLE
        other_flags = flags(parent) & ~_SAMPLED if parent else 0
        return f"00-{trace_text}-{span_id}-{other_flags | sampled:02x}"

    def export(self, span: Span) -> None:
        if not is_sampled(span.traceparent):
            return
        self._batches.on_end(
            ReadableSpan(
                span.name,
                _context(span.traceparent, remote=False),
                _context(with_span(span.traceparent, span.parent_id), span.kind in ("SERVER", "CONSUMER"))
                if span.parent_id
                else None,
                self._resource,
                {**span.attributes, "error.type": span.error_type} if span.error_type else span.attributes,
                kind=trace.SpanKind[span.kind],
                status=trace.Status(trace.StatusCode.ERROR if span.error_type else trace.StatusCode.UNSET),
                start_time=span.start_ns,
                end_time=max(span.start_ns, span.end_ns),
                instrumentation_scope=self._scope,
            )
        )

    def close(self) -> None:
        """The SDK would keep trying an absent collector for half a minute."""
        flushing = threading.Thread(target=self._batches.shutdown, daemon=True)
        flushing.start()
        flushing.join(_FLUSH_PATIENCE_S)
        if flushing.is_alive():
            log.warning("the collector did not take the last spans within %d s", _FLUSH_PATIENCE_S)


def _context(traceparent: str, remote: bool = True) -> trace.SpanContext:
    ids = int(trace_id(traceparent), 16), int(span_id(traceparent), 16)
    return trace.SpanContext(*ids, remote, trace.TraceFlags(flags(traceparent)))


def _exporter(over_grpc: bool, compression: str) -> SpanExporter:
    if over_grpc:
        from grpc import Compression
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter

        # Left to read the variable itself, this exporter fails on "none".
        methods = {"none": Compression.NoCompression, "gzip": Compression.Gzip, "deflate": Compression.Deflate}
        return GrpcExporter(compression=methods[compression])
    from opentelemetry.exporter.otlp.proto.http import Compression as HttpCompression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter

    return HttpExporter(compression=HttpCompression(compression))

"""Samples spans, and batches and sends them with the OpenTelemetry SDK, which reads its own OTEL_* variables."""

import logging
import socket
import threading
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Any, cast

from grpc import Compression
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from cauce.service.tracing.api import Sampling, Span
from cauce.service.tracing.encoding import add_spans
from cauce.service.tracing.traceparent import flags, is_sampled, random_id, trace_id

log = logging.getLogger(__name__)

_FLUSH_PATIENCE_S = 3
_GRPC_COMPRESSION = {"none": Compression.NoCompression, "gzip": Compression.Gzip, "deflate": Compression.Deflate}
_SAMPLED = trace.TraceFlags.SAMPLED
_ANY_SAMPLED = trace.SpanContext(1, 1, False, trace.TraceFlags(_SAMPLED))


class _Queued:
    """All that the SDK's queue asks of a span is whether it is sampled."""

    __slots__ = ("sender", "span")
    context = _ANY_SAMPLED

    def __init__(self, span: Span, sender: ExportTraceServiceRequest) -> None:
        self.span = span
        self.sender = sender


class OtlpTracer:
    """A durable span may begin in one process and end in another, so it comes here ready-made."""

    def __init__(self, service: str, over_grpc: bool, compression: str, sampling: Sampling) -> None:
        scope = InstrumentationScope("cauce", version("cauce"))
        defaults = {
            "service.name": f"cauce-{service}",
            "service.version": version("cauce"),
            "host.name": socket.gethostname(),
        }
        resource = Resource.create({**defaults, **OTELResourceDetector().detect().attributes})
        self._bound, self._obeys_parent = TraceIdRatioBased(sampling.ratio).bound, sampling.obeys_parent
        self._sender = encode_spans([ReadableSpan("", _ANY_SAMPLED, None, resource, instrumentation_scope=scope)])
        """A request without spans."""
        del self._sender.resource_spans[0].scope_spans[0].spans[:]
        self._batches = BatchSpanProcessor(_exporter(over_grpc, compression))

    def begin(self, parent: str, span_id: str) -> str:
        trace_text = trace_id(parent) or random_id(32)
        # The SDK's own rule. Asking its sampler would cost more than a span does.
        sampled = is_sampled(parent) if parent and self._obeys_parent else int(trace_text[16:], 16) < self._bound
        other_flags = flags(parent) & ~_SAMPLED if parent else 0
        return f"00-{trace_text}-{span_id}-{other_flags | sampled:02x}"

    def export(self, span: Span) -> None:
        if is_sampled(span.traceparent):
            self._batches.on_end(cast(ReadableSpan, _Queued(span, self._sender)))

    def flush(self) -> None:
        self._batches.force_flush()

    def close(self) -> None:
        """The SDK would keep trying an absent collector for half a minute."""
        flushing = threading.Thread(target=self._batches.shutdown, daemon=True)
        flushing.start()
        flushing.join(_FLUSH_PATIENCE_S)
        if flushing.is_alive():
            log.warning("the collector did not take the last spans within %d s", _FLUSH_PATIENCE_S)


def _encode(batch: Sequence[Any]) -> ExportTraceServiceRequest:
    """Takes the place of the exporters' encoder, for which they have no setting. A plug-in may use them too."""
    if not batch or type(batch[0]) is not _Queued:
        return encode_spans(batch)
    request = ExportTraceServiceRequest()
    request.CopyFrom(batch[0].sender)
    add_spans(request, (each.span for each in batch))
    return request


def _exporter(over_grpc: bool, compression: str) -> SpanExporter:
    module: Any = import_module(f"opentelemetry.exporter.otlp.proto.{'grpc' if over_grpc else 'http'}.trace_exporter")
    module.encode_spans = _encode
    # Left to read the variable itself, the gRPC exporter fails on "none".
    method = _GRPC_COMPRESSION[compression] if over_grpc else module.Compression(compression)
    exporter: SpanExporter = module.OTLPSpanExporter(compression=method)
    return exporter

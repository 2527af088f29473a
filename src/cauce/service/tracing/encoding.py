"""Spans as OTLP's messages. The SDK's encoder builds every attribute of every span anew, at many times a node's cost.

Protobuf reads messages that are joined end to end as one, so what recurs is encoded once.
"""

from collections.abc import Iterable
from functools import lru_cache

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.trace.v1 import trace_pb2 as pb

from cauce.service.tracing.api import Span, Variant
from cauce.service.tracing.traceparent import span_id, trace_id

_REMOTE_PARENT = pb.SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK | pb.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
_KINDS = {
    "SERVER": pb.Span.SPAN_KIND_SERVER,
    "CONSUMER": pb.Span.SPAN_KIND_CONSUMER,
    "CLIENT": pb.Span.SPAN_KIND_CLIENT,
    "INTERNAL": pb.Span.SPAN_KIND_INTERNAL,
}
_FAILED = pb.Span(status=pb.Status(code=pb.Status.STATUS_CODE_ERROR)).SerializeToString()
_SPAN_ID_TAG = pb.Span(span_id=bytes(8)).SerializeToString()[:-8]
_IDS = 1 << 64


def add_spans(request: ExportTraceServiceRequest, spans: Iterable[Span]) -> None:
    """To its first resource and scope."""
    framed = bytearray()
    for span in spans:
        common, id = _encode(span) + _SPAN_ID_TAG, int(span_id(span.traceparent), 16)
        for own in map(_variant, span.variants or [Variant(span.name, ())]):
            framed += b"".join((_frame(len(own) + len(common) + 8), own, common, id.to_bytes(8)))
            id = (id + 1) % _IDS
    request.resource_spans[0].scope_spans[0].MergeFromString(bytes(framed))


@lru_cache(maxsize=1024)
def _frame(size: int) -> bytes:
    """What comes before a span of this size. A text in the field with the same number is framed alike."""
    return InstrumentationScope(version=" " * size).SerializeToString()[:-size]


def _encode(span: Span) -> bytes:
    """Without its id and its name."""
    remote = span.parent_id and span.kind in ("SERVER", "CONSUMER")
    own = pb.Span(
        trace_id=bytes.fromhex(trace_id(span.traceparent)),
        parent_span_id=bytes.fromhex(span.parent_id),
        kind=_KINDS[span.kind],
        start_time_unix_nano=span.start_ns,
        end_time_unix_nano=max(span.start_ns, span.end_ns),
        flags=_REMOTE_PARENT if remote else pb.SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK,
    )
    failure = _FAILED + _attribute("error.type", span.error_type) if span.error_type else b""
    return b"".join((own.SerializeToString(), *map(_attribute, span.attributes, span.attributes.values()), failure))


@lru_cache(maxsize=4096)
def _variant(variant: Variant) -> bytes:
    name, attributes = variant
    return pb.Span(name=name).SerializeToString() + b"".join(_attribute(*each) for each in attributes)


@lru_cache(maxsize=4096, typed=True)
def _attribute(key: str, value: object) -> bytes:
    """Empty if OTLP cannot hold it. A count may be whatever a model's server said, and must not cost the batch."""
    span = pb.Span()
    encoded = span.attributes.add(key=key).value
    if isinstance(value, str):
        encoded.string_value = value
    elif isinstance(value, int) and value.bit_length() < 64:
        encoded.int_value = value
    elif isinstance(value, float):
        encoded.double_value = value
    elif isinstance(value, tuple):
        for item in value:
            encoded.array_value.values.add(int_value=item)
    else:
        return b""
    return span.SerializeToString()

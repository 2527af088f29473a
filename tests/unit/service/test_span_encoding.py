import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan

from cauce.service.tracing.api import Span, Variant
from cauce.service.tracing.encoding import add_spans

TRACE, PARENT = 0xABC, 0xDEF
ATTRIBUTES = {"text": "año", "empty": "", "number": -3, "zero": 0, "path": (0, 7)}


def ours(id, **fields):
    span = Span("one", "INTERNAL", f"00-{TRACE:032x}-{id:016x}-01", f"{PARENT:016x}", 5, 9, ATTRIBUTES)
    request = encode_spans([of_the_sdk(1)])
    del request.resource_spans[0].scope_spans[0].spans[:]
    add_spans(request, [span._replace(**fields)])
    return request


def of_the_sdk(id, name="one", kind="INTERNAL", remote=False, failed=False, more=()):
    return ReadableSpan(
        name,
        trace.SpanContext(TRACE, id, False),
        trace.SpanContext(TRACE, PARENT, remote),
        Resource.get_empty(),
        dict(more) | ATTRIBUTES | ({"error.type": "TIMEOUT"} if failed else {}),
        kind=trace.SpanKind[kind],
        status=trace.Status(trace.StatusCode.ERROR if failed else trace.StatusCode.UNSET),
        start_time=5,
        end_time=9,
    )


def plain(request):
    """An empty status is the same as none."""
    for span in request.resource_spans[0].scope_spans[0].spans:
        span.status.SetInParent()
    return request


@pytest.mark.parametrize("name", ["", "one", "x" * 20_000], ids=len)
def test_a_span_is_what_the_sdk_would_send(name):
    assert plain(ours(3, name=name)) == encode_spans([of_the_sdk(3, name)])


def test_so_is_a_failure_under_a_remote_parent():
    expected = of_the_sdk(3, kind="SERVER", remote=True, failed=True)
    assert ours(3, kind="SERVER", error_type="TIMEOUT") == encode_spans([expected])


def test_each_variant_is_a_span_with_the_next_id():
    variants = [Variant(name, (("node", name),)) for name in "abc"]
    expected = [of_the_sdk(id, name, more=more) for id, (name, more) in enumerate(variants, 255)]
    assert plain(ours(255, variants=variants)) == encode_spans(expected)


@pytest.mark.parametrize("count", [12.0, 2**63])
def test_an_odd_count_of_tokens_is_sent_or_left_out_as_by_the_sdk(count):
    more = {"tokens": count}
    assert plain(ours(3, attributes=more | ATTRIBUTES)) == encode_spans([of_the_sdk(3, more=more)])

"""An OTLP receiver on loopback, for gRPC and for HTTP."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as pb
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as pb_grpc
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from tests.support.local import wait_for
from tests.support.mock_api import MockApi, reply


@dataclass(frozen=True)
class ReceivedSpan:
    name: str
    trace: str
    id: str
    parent: str
    start_ns: int
    end_ns: int
    failed: bool
    attributes: dict
    resource: dict

    @property
    def traceparent(self):
        return f"00-{self.trace}-{self.id}-01"


class Collector(pb_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []
        self.received_bytes = b""

    def Export(self, request, context):
        self.received_bytes += request.SerializeToString()
        for batch in request.resource_spans:
            self.spans += [_read(span, batch.resource) for scope in batch.scope_spans for span in scope.spans]
        return pb.ExportTraceServiceResponse()

    def answer_http(self, request):
        body = zlib.decompress(request.body, wbits=47) if request.headers["Content-Encoding"] else request.body
        answer = self.Export(pb.ExportTraceServiceRequest.FromString(body), None)
        return reply(answer.SerializeToString(), headers={"Content-Type": "application/x-protobuf"})

    def named(self, name, trace=None, count=1):
        """Waits for at least `count` of them."""

        def enough():
            found = [span for span in self.spans if span.name == name and trace in (None, span.trace)]
            return found if len(found) >= count else None

        return wait_for(enough)


@contextmanager
def running_collector():
    collector = Collector()
    server = grpc.server(ThreadPoolExecutor(1))
    pb_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.grpc_url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        with MockApi() as http:
            http.route("/v1/traces", collector.answer_http)
            collector.http_url = http.url
            yield collector
    finally:
        server.stop(None)


def _read(span, resource):
    ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
    times_ns = span.start_time_unix_nano, span.end_time_unix_nano
    failed = span.status.code == Status.STATUS_CODE_ERROR
    return ReceivedSpan(span.name, *ids, *times_ns, failed, _attributes(span), _attributes(resource))


def _attributes(owner):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in owner.attributes}

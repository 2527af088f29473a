"""The span of one request. It names the route and never the path, which may hold a key or an approval's token."""

import time

from cauce.service.tracing.api import Attributes, Span, Tracer
from cauce.service.tracing.traceparent import random_id, span_id

WEBHOOK_ROUTE = "/webhooks/{workflow}"

_STARTING_RUNS = (
    "POST /api/v1/draft-runs",
    "POST /api/v1/workflows/{workflow}/runs",
    "cauce.v1.WorkflowService/StartRun",
)


class RequestSpan:
    """Without a caller's trace, it is reported only for requests that start runs: the rest are mostly polls."""

    def __init__(self, tracer: Tracer, parent: str) -> None:
        self.traceparent = tracer.begin(parent, random_id(16))
        self._tracer = tracer
        self._parent = parent
        self._start_ns = time.time_ns()

    def end_http(self, method: str, route: str, status: int) -> None:
        attributes: Attributes = {"http.request.method": method, "http.response.status_code": status}
        if route:
            attributes = {**attributes, "http.route": route}
        self._end(f"{method} {route}".rstrip(), attributes, str(status) if status >= 500 else "")

    def end_grpc(self, method: str, code: str) -> None:
        attributes = {"rpc.system.name": "grpc", "rpc.method": method, "rpc.response.status_code": code}
        self._end(method, attributes, code if code in ("INTERNAL", "UNAVAILABLE") else "")

    def _end(self, name: str, attributes: Attributes, error_type: str) -> None:
        if self._parent or name in _STARTING_RUNS or name.endswith(WEBHOOK_ROUTE):
            times_ns = self._start_ns, time.time_ns()
            self._tracer.export(
                Span(name, "SERVER", self.traceparent, span_id(self._parent), *times_ns, attributes, error_type)
            )

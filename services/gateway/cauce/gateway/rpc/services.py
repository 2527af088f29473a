"""Serves the operations as gRPC."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode
from msgspec import Struct

from cauce.file_store.writer import TRANSFER_BYTES
from cauce.gateway.backend import Backend
from cauce.gateway.guard import admit
from cauce.gateway.load import Seat, request_counter, too_slow
from cauce.gateway.operations import OPERATIONS
from cauce.gateway.operations.operation import Body, Call, Operation
from cauce.gateway.problems import Problem, as_problem
from cauce.gateway.roles import Caller
from cauce.gateway.rpc.messages import message_fields, request_fields
from cauce.gateway.tokens import DEVELOPER
from cauce.gateway.tracing import RequestSpan
from cauce.gateway.web.callers import identify_bearer
from cauce.service.tracing.api import Tracer
from cauce.service.tracing.traceparent import valid_traceparent
from cauce.v1 import task_pb2, workflow_pb2

Context = grpc.aio.ServicerContext[bytes, bytes]

SERVICES = (
    workflow_pb2.DESCRIPTOR.services_by_name["WorkflowService"],
    task_pb2.DESCRIPTOR.services_by_name["TaskService"],
)
SERVICE_NAMES = [service.full_name for service in SERVICES]

_CODES = {
    400: StatusCode.INVALID_ARGUMENT,
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.NOT_FOUND,
    408: StatusCode.RESOURCE_EXHAUSTED,
    409: StatusCode.FAILED_PRECONDITION,
    412: StatusCode.ABORTED,
    413: StatusCode.RESOURCE_EXHAUSTED,
    422: StatusCode.INVALID_ARGUMENT,
    429: StatusCode.RESOURCE_EXHAUSTED,
    503: StatusCode.UNAVAILABLE,
    507: StatusCode.RESOURCE_EXHAUSTED,
}
# The status travels percent-encoded in metadata, of which clients accept 8 KiB.
_MAX_DETAIL_BYTES = 2_000
_ANSWER_MARGIN_S = 0.5
_RETRY_AFTER = (("retry-after", "1"),)


def register_services(server: grpc.aio.Server, backend: Backend, tracer: Tracer | None) -> None:
    operations = {operation.rpc: operation for operation in OPERATIONS}
    for service in SERVICES:
        handlers = {rpc.name: _Method(backend, tracer, operations[rpc.name], rpc).handler for rpc in service.methods}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])


class _Method:
    """Takes its request as a stream, which is the same on the wire, to check the caller before it reads anything."""

    def __init__(self, backend: Backend, tracer: Tracer | None, operation: Operation, descriptor: Any) -> None:
        self._backend = backend
        self._tracer = tracer
        self._name = f"{descriptor.containing_service.full_name}/{descriptor.name}"
        self._operation = operation
        self._request = GetMessageClass(descriptor.input_type)
        self._response = GetMessageClass(descriptor.output_type)
        self.handler: grpc.RpcMethodHandler[bytes, bytes] = (
            grpc.stream_stream_rpc_method_handler(self._stream)
            if descriptor.server_streaming
            else grpc.stream_unary_rpc_method_handler(self._unary)
        )

    async def _unary(self, _: object, context: Context) -> bytes:
        async with self._invoked(context) as answer:
            return self._encode(await answer)

    async def _stream(self, _: object, context: Context) -> None:
        async with self._invoked(context) as answers, aclosing(answers):
            async for view in answers:
                await context.write(self._encode(view))

    @asynccontextmanager
    async def _invoked(self, context: Context) -> AsyncIterator[Any]:
        """Admits and reads the request, and turns whatever then goes wrong into a status."""
        backend, seat = self._backend, Seat(self._backend.admission)
        metadata = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
        traceparent = valid_traceparent(metadata.get("traceparent", ""))
        if span := self._tracer and RequestSpan(self._tracer, traceparent):
            traceparent = span.traceparent
        code = StatusCode.CANCELLED
        try:
            seat.take("")
            try:
                caller = await self._identify(metadata.get("authorization", ""))
                caller, namespace = await admit(backend, self._operation, caller, metadata.get("cauce-namespace", ""))
                call = Call(caller, traceparent, namespace)
                encoded = await self._read(context)
                fields = self._decode(encoded, context.time_remaining())
                seat.take(fields.get("workflow", ""), call.namespace)
                seat.hold(len(encoded))
                if self._operation.body is Body.BYTES:
                    seat.hold(min(TRANSFER_BYTES, backend.limits.max_payload_bytes))
                    call = replace(
                        call, content=self._content(context, fields.pop("content", b""), fields.pop("last", False))
                    )
                yield self._operation.invoke(backend, call, fields)
            finally:
                seat.leave()
        except Exception as error:
            problem = as_problem(error, traceparent)
            code = _CODES.get(problem.status, StatusCode.INTERNAL)
            request_counter("grpc", problem.status)()
            await context.abort(code, _describe(problem), _RETRY_AFTER if problem.passing else ())
        else:
            code = StatusCode.OK
            request_counter("grpc", 200)()
        finally:
            if span:
                span.end_grpc(self._name, code.name)

    async def _identify(self, authorization: str) -> Caller:
        if self._backend.settings.waives_tokens:
            return DEVELOPER
        return await identify_bearer(self._backend, authorization.encode())

    async def _read(self, context: Context) -> bytes:
        timeout_s = self._backend.settings.read_timeout_seconds
        try:
            async with asyncio.timeout(timeout_s):
                encoded = await context.read()
        except TimeoutError:
            raise Problem(408, too_slow(timeout_s)) from None
        if not isinstance(encoded, bytes):
            limit = self._backend.limits.describe("max_payload_bytes")
            raise Problem(413, f"the request is missing, or has more bytes than {limit}")
        return encoded

    async def _content(self, context: Context, first: bytes, last: bool) -> AsyncIterator[bytes]:
        """A stream that was cancelled ends like one that is whole, so its last message must say that it is."""
        yield first
        while not last:
            fields = self._decode(await self._read(context), None)
            last = fields.get("last", False)
            yield fields.get("content", b"")

    def _decode(self, encoded: bytes, time_left_s: float | None) -> dict[str, Any]:
        try:
            fields = request_fields(self._request.FromString(encoded), self._backend.limits)
        except DecodeError as error:
            raise Problem(400, str(error)) from None
        if "filter" not in self._operation.request.__struct_fields__:
            fields |= fields.pop("filter", {})  # A query of REST has these among its own.
        if "wait" in fields and time_left_s is not None:
            # An answer without the awaited thing is worth more than DEADLINE_EXCEEDED.
            fields["wait"] = min(fields["wait"], max(time_left_s - _ANSWER_MARGIN_S, time_left_s / 2, 0))
        return fields

    def _encode(self, view: Struct | None) -> bytes:
        fields = {} if view is None else message_fields(view, self._response.DESCRIPTOR)
        return self._response(**fields).SerializeToString()


def _describe(problem: Problem) -> str:
    lines = dict.fromkeys([problem.detail, *map(str, problem.errors)])
    return "\n".join(lines).encode()[:_MAX_DETAIL_BYTES].decode(errors="ignore")

"""What runs share with the outside: messages and memory variables."""

from msgspec import Raw, field

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Duration, Request, Text, View, duration_ms, operation
from cauce.gateway.problems import Problem, checked, expect, not_found
from cauce.gateway.roles import TokenScope
from cauce.logstream.records import Reply
from cauce.records.commands import CreateVariable, GetVariables, PublishMessage, PutVariable
from cauce.records.replies import Done, Published, Reason, Rejected, Variables
from cauce.workflow.scalars import parse_key
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, encode_payload
from cauce.workflow.wording import show


class Message(Request, frozen=True, kw_only=True):
    message: str
    key: str | int | float | None = None
    data: Json = field(default_factory=dict)
    ttl: Duration = "1h"


class VariablesOf(Request, frozen=True, kw_only=True):
    workflow: Text


class VariableKey(VariablesOf, frozen=True, kw_only=True):
    key: Text


class VariableValue(VariableKey, frozen=True, kw_only=True):
    value: Json
    if_absent: bool = False


class Variable(View, frozen=True):
    key: str
    value: Raw


class VariableList(View, frozen=True):
    variables: list[Variable]


async def publish(backend: Backend, command: PublishMessage) -> Published:
    return expect(await backend.call_home(command), Published)


@operation(TokenScope.RUN, "POST /messages", rpc="PublishMessage")
async def publish_message(backend: Backend, request: Message) -> None:
    """Give a message to the oldest `wait` node with its name and key, now or within its lifetime."""
    name = checked("message", parse_key, request.message)
    data = encode_payload(request.data, backend.limits)
    await publish(backend, PublishMessage(name, to_text(request.key), data, duration_ms("ttl", request.ttl)))


@operation(TokenScope.READ, "GET /workflows/{workflow}/variables", rpc="ListVariables")
async def list_variables(backend: Backend, request: VariablesOf) -> VariableList:
    """List a workflow's memory variables."""
    values = await _values(backend, request.workflow)
    return VariableList([Variable(key, Raw(values[key])) for key in sorted(values)])


@operation(TokenScope.READ, "GET /workflows/{workflow}/variables/{key}", rpc="GetVariable")
async def get_variable(backend: Backend, request: VariableKey) -> Variable:
    """Get a memory variable."""
    if (value := (await _values(backend, request.workflow)).get(request.key)) is None:
        raise not_found("variable", request.key)
    return Variable(request.key, Raw(value))


@operation(TokenScope.ADMIN, "PUT /workflows/{workflow}/variables/{key}", rpc="PutVariable")
async def put_variable(backend: Backend, request: VariableValue) -> Variable:
    """Set a memory variable."""
    value = encode_payload(request.value, backend.limits)
    await (_create if request.if_absent else _write)(backend, request, value)
    return Variable(request.key, Raw(value))


@operation(TokenScope.ADMIN, "DELETE /workflows/{workflow}/variables/{key}", rpc="DeleteVariable")
async def delete_variable(backend: Backend, request: VariableKey) -> None:
    """Delete a memory variable."""
    await _write(backend, request, None)


async def _values(backend: Backend, workflow: str) -> dict[str, bytes]:
    return expect(await _call(backend, GetVariables(workflow)), Variables).values


async def _write(backend: Backend, variable: VariableKey, value: bytes | None) -> None:
    command = PutVariable(variable.workflow, checked("key", parse_key, variable.key), value)
    expect(await _call(backend, command), Done)


async def _create(backend: Backend, variable: VariableKey, value: bytes) -> None:
    command = CreateVariable(variable.workflow, checked("key", parse_key, variable.key), value)
    if await backend.may_send(command):
        reply = await _call(backend, command)
        if isinstance(reply, Rejected) and reply.reason is Reason.CONFLICT:
            raise Problem(412, reply.message)
        expect(reply, Done)
    # Level 1 can only look first, and write a moment later.
    elif command.key in await _values(backend, variable.workflow):
        raise Problem(412, f"the variable {show(command.key)} exists already")
    else:
        await _write(backend, variable, value)


async def _call(backend: Backend, command: GetVariables | PutVariable | CreateVariable) -> Reply:
    await backend.triggers.refresh(command.workflow)  # So that a mistyped name is a 404, and stores nothing.
    return await backend.call_home(command)

"""A workflow's memory variables live on one partition, which makes each change atomic."""

from decimal import Decimal

from msgspec import Raw

from cauce.engine.work import Work, handler
from cauce.records.catalog_events import VariableChanged
from cauce.records.commands import GetVariables, PutVariable
from cauce.records.internal import ApplyToVariable, LoadMemory, SetMemory
from cauce.records.replies import Done, Reason, Variables
from cauce.records.values import CatalogEntry, Failure
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import dumps, loads


@handler
def get_variables(work: Work, command: GetVariables) -> None:
    work.result.with_response(Variables(_values(work, command.workflow)))


@handler
def put_variable(work: Work, command: PutVariable) -> None:
    try:
        _write(work, command.workflow, command.key, command.value)
    except NodeError as error:
        work.reject(Reason.INVALID, error.message)
    else:
        work.result.with_response(Done())


@handler
def load_memory(work: Work, command: LoadMemory) -> None:
    work.send(SetMemory(command.run, _values(work, command.workflow)))


@handler
def apply_to_variable(work: Work, command: ApplyToVariable) -> None:
    value = _values(work, command.workflow).get(command.key)
    try:
        if command.operation == "increment":
            value = _sum(command.key, value, command.value)
        elif command.operation != "get":
            value = command.value if command.operation == "set" else None
        _write(work, command.workflow, command.key, value)
    except NodeError as error:
        work.finish_step(command.step, failure=Failure(error.type, error.message))
    else:
        work.finish_step(command.step, dumps({"key": command.key, "value": Raw(value or b"null")}))


def seed_variables(work: Work, entry: CatalogEntry) -> None:
    """Give a deployed workflow's declared variables their first values, unless they have one."""
    if work.home_of(entry.name) == work.context.partition:
        for key, value in (loads(entry.body).get("variables") or {}).items():
            if key not in _values(work, entry.name):
                work.result.append_record(VariableChanged(entry.name, key, dumps(value)))


def _values(work: Work, workflow: str) -> dict[str, bytes]:
    return work.tables.variables.get(workflow) or {}


def _write(work: Work, workflow: str, key: str, value: bytes | None) -> None:
    values, limits = _values(work, workflow), work.environment.limits
    if value == values.get(key):
        return
    if value is not None and len(value) > len(values.get(key, b"")):
        size_bytes = sum(len(name) + len(json) for name, json in (values | {key: value}).items())
        if size_bytes > limits.max_variables_bytes:
            limit = limits.describe("max_variables_bytes")
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the variables of {workflow} would exceed {limit}")
    work.result.append_record(VariableChanged(workflow, key, value))


def _sum(key: str, current: bytes | None, amount: bytes) -> bytes:
    terms = [0 if current in (None, b"null") else loads(current or b""), 1 if amount == b"null" else loads(amount)]
    if not all(type(term) in (int, float) for term in terms):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"cannot increment {key!r}: its value or the amount is no number")
    if all(type(term) is int for term in terms):
        return dumps(sum(terms))
    # In decimal, so that ten increments of 0.1 make 1.
    total = sum(Decimal(repr(term)) for term in terms)
    return dumps(int(total) if total == int(total) else float(total))

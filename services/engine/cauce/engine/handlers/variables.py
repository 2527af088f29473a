"""A workflow's memory variables live on one partition, which makes each change atomic."""

from msgspec.structs import replace

from cauce.engine.runs import memory
from cauce.engine.work import Work, handler
from cauce.records.catalog_events import VariableChanged
from cauce.records.commands import CreateVariable, GetVariables, PutVariable
from cauce.records.internal import ApplyToVariable, LoadMemory, SetMemory
from cauce.records.operations import FetchMemory
from cauce.records.replies import Done, Reason, Variables
from cauce.records.values import CatalogEntry, Failure
from cauce.workflow.errors import NodeError
from cauce.workflow.values import dumps, loads
from cauce.workflow.wording import show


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
def create_variable(work: Work, command: CreateVariable) -> None:
    if command.key in _values(work, command.workflow):
        work.reject(Reason.CONFLICT, f"the variable {show(command.key)} exists already")
    else:
        put_variable(work, PutVariable(command.workflow, command.key, command.value))


@handler
def load_memory(work: Work, command: LoadMemory) -> None:
    work.send(SetMemory(command.run, _values(work, command.workflow)))


@handler
def fetch_memory(work: Work, command: FetchMemory) -> None:
    work.send(replace(command.then, memory=_values(work, command.workflow)))


@handler
def apply_to_variable(work: Work, command: ApplyToVariable) -> None:
    try:
        value = memory.value_after(command, _values(work, command.workflow))
        _write(work, command.workflow, command.key, value)
    except NodeError as error:
        work.finish_step(command.step, failure=Failure(error.type, error.message))
    else:
        work.finish_step(command.step, memory.output_of(command.key, value))


def seed_variables(work: Work, entry: CatalogEntry) -> None:
    """Give a deployed workflow's declared variables their first values, unless they have one."""
    if work.home_of(entry.name) == work.context.partition:
        for key, value in (loads(entry.body).get("variables") or {}).items():
            if key not in _values(work, entry.name):
                work.result.append_record(VariableChanged(entry.name, key, dumps(value)))


def _values(work: Work, workflow: str) -> dict[str, bytes]:
    return work.tables.variables.get(workflow) or {}


def _write(work: Work, workflow: str, key: str, value: bytes | None) -> None:
    values = _values(work, workflow)
    if value != values.get(key):
        memory.check_room(workflow, values, key, value, work.environment.limits)
        work.result.append_record(VariableChanged(workflow, key, value))

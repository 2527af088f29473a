"""What deploying a definition would change, for `cauce apply`. Nothing is stored."""

from typing import Annotated, Literal

from msgspec import Meta, Raw, field

from cauce.connectors.packing import Packed
from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import View, operation
from cauce.gateway.operations.rehearsal import rehearse
from cauce.gateway.operations.workflows import Draft
from cauce.gateway.problems import FieldError, invalid
from cauce.gateway.roles import TokenScope
from cauce.gateway.warnings import warnings_about
from cauce.records.commands import GetEntry
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import EntryKind
from cauce.rehearsal_client.messages import Report
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.pins import split_pins
from cauce.workflow.values import dumps, loads


class Proposal(Draft, frozen=True, kw_only=True):
    connectors: Annotated[dict[str, bytes | None], Meta(max_length=100)] = field(default_factory=dict)
    """Documents that would replace the stored ones first. None would delete one."""
    last: Annotated[int, Meta(ge=0, le=10_000)] = 0
    """How many runs to rehearse."""


class Plan(View, frozen=True):
    errors: list[FieldError]
    warnings: list[FieldError] = field(default_factory=list)
    change: Literal["create", "update", "none"] | None = None
    version: int = 0
    """That is deployed now, or 0."""
    before: Raw | None = None
    after: Raw | None = None
    operations: list[str] = field(default_factory=list)
    """Those that it goes on calling, and that their connectors have changed."""
    rehearsal: Report | None = None


@operation(TokenScope.ADMIN, "POST /plan")
async def plan_workflow(backend: Backend, request: Proposal) -> Plan:
    """Check a definition, compare it with the deployed one, and rehearse it if they differ."""
    connectors = {name: await _imported(backend, name, document) for name, document in request.connectors.items()}
    if connectors and not request.definition:
        return Plan([])  # Only the documents were to be checked.
    try:
        workflow = await request.compiled(backend, connectors)
    except DefinitionError as error:
        return Plan([FieldError(problem.path, problem.message) for problem in error.problems])
    warnings = await warnings_about(workflow, backend.catalog, backend.settings.dev)
    current = await backend.catalog.find(GetEntry(EntryKind.WORKFLOW, workflow.name), CATALOG_PARTITION)
    if current is None:
        return Plan([], warnings, "create")
    if current.body == (body := workflow.stored()):
        return Plan([], warnings, "none", current.version)
    (before, old), (after, new) = split_pins(loads(current.body)), split_pins(loads(body))
    operations = [
        f"{name}.{id}" for name in new for id, each in new[name].items() if old.get(name, {}).get(id, each) != each
    ]
    report = await rehearse(backend, workflow, workflow.name, request.last) if request.last else None
    return Plan([], warnings, "update", current.version, Raw(dumps(before)), Raw(dumps(after)), operations, report)


async def _imported(backend: Backend, name: str, document: bytes | None) -> Packed | None:
    if document is None:
        return None
    if (outcome := await backend.connectors.imported(document, backend.limits)).packed is None:
        raise invalid(f"connectors.{name}", outcome.refusal)
    return outcome.packed

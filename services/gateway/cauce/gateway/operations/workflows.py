"""Deploying and reading definitions."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial

import msgspec
from msgspec import Raw, Struct
from pydantic import TypeAdapter

from cauce.connectors.packing import Packed
from cauce.gateway.backend import Backend
from cauce.gateway.catalog import if_understood
from cauce.gateway.offload import EDITING
from cauce.gateway.operations.operation import Body, Call, Natural, Paged, Request, Text, View, operation, to_time
from cauce.gateway.problems import FieldError, all_invalid, checked, expect, invalid, is_rejected, not_found
from cauce.gateway.roles import TokenScope
from cauce.gateway.warnings import warnings_about
from cauce.records.audit import Authors, GetAuthors, PutAuthored
from cauce.records.commands import GetEntry, ListVersions
from cauce.records.replies import Entries, Reason
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import CatalogEntry, EntryKind
from cauce.workflow.definition.compile import load_workflow
from cauce.workflow.definition.load import load_document
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.workflow import Workflow as CompiledWorkflow
from cauce.workflow.pins import as_written
from cauce.workflow.scalars import parse_integer
from cauce.workflow.wording import show

_SWITCH = TypeAdapter(bool)
"""Reads "off" or 0 as a definition's own model does."""


class Draft(Request, frozen=True, kw_only=True):
    definition: bytes = b""
    yaml: bool = False

    async def compiled(self, backend: Backend, connectors: Mapping[str, Packed | None] = {}) -> CompiledWorkflow:
        load = partial(load_document, self.definition, backend.limits, yaml=self.yaml)
        return await backend.offload.run(
            EDITING, partial(load_workflow, load, backend.limits, backend.connectors.for_a_thread(connectors))
        )


class Deploy(Draft, frozen=True, kw_only=True):
    name: Text = ""
    expected_version: Natural | None = None


class Deployed(View, frozen=True):
    name: str
    version: int
    changed: bool
    warnings: list[FieldError]


class WorkflowName(Request, frozen=True, kw_only=True):
    name: Text


class WorkflowVersion(WorkflowName, frozen=True, kw_only=True):
    version: Natural = 0


class VersionsOf(Paged, frozen=True, kw_only=True):
    name: Text


class WorkflowSummary(View, frozen=True):
    name: str
    version: int
    description: str | None
    schedule: str | None
    deployed_at: datetime
    schedule_active: bool


class Workflow(WorkflowSummary, frozen=True):
    definition: Raw


class WorkflowPage(View, frozen=True):
    workflows: list[WorkflowSummary]
    next_page_token: str


class Version(WorkflowSummary, frozen=True):
    author: str | None


class VersionPage(View, frozen=True):
    versions: list[Version]
    next_page_token: str


class _Heading(Struct):
    """The keys of a definition that a summary shows. Decoding only these skips the rest at little cost."""

    description: str | int | float | None = None
    schedule: str | None = None
    active_schedule: bool | float | str = True


@operation(TokenScope.ADMIN, "PUT /workflows/{name}", rpc="DeployWorkflow", body=Body.DEFINITION)
async def deploy_workflow(backend: Backend, request: Deploy, call: Call) -> Deployed:
    """Store a definition, and answer once every partition has it."""
    try:
        workflow = await request.compiled(backend)
    except DefinitionError as error:
        raise all_invalid("the definition is not valid", ((p.path, p.message) for p in error.problems)) from None
    if request.name not in ("", workflow.name):
        raise invalid("name", f"the definition is named {show(workflow.name)}, not {show(request.name)}")
    warnings = await warnings_about(workflow, backend.catalog, backend.settings.dev)
    body = workflow.stored()
    author = call.caller.name if await backend.has_reached(PutAuthored.format_level) else ""
    stored = await backend.catalog.put(EntryKind.WORKFLOW, workflow.name, body, request.expected_version, author)
    return Deployed(workflow.name, stored.version, stored.changed, warnings)


@operation(TokenScope.READ, "GET /workflows/{name}", "GET /workflows/{name}/versions/{version}", rpc="GetWorkflow")
async def get_workflow(backend: Backend, request: WorkflowVersion) -> Workflow:
    """Get a definition."""
    entry = await backend.catalog.find(GetEntry(EntryKind.WORKFLOW, request.name, request.version))
    if entry is None:
        raise not_found(f"version {request.version} of a workflow" if request.version else "workflow", request.name)
    return Workflow(**msgspec.structs.asdict(_summary(entry)), definition=Raw(as_written(entry.body)))


@operation(TokenScope.ADMIN, "DELETE /workflows/{name}", rpc="DeleteWorkflow")
async def delete_workflow(backend: Backend, request: WorkflowName) -> None:
    """Stop new runs of a workflow. Those under way go on."""
    await backend.catalog.put(EntryKind.WORKFLOW, request.name, None)


@operation(TokenScope.READ, "GET /workflows", rpc="ListWorkflows")
async def list_workflows(backend: Backend, request: Paged) -> WorkflowPage:
    """List the current versions by name."""
    entries, after = await backend.catalog.page(EntryKind.WORKFLOW, request.page_token, request.limit)
    return WorkflowPage([_summary(entry) for entry in entries], after)


@operation(TokenScope.READ, "GET /workflows/{name}/versions", rpc="ListVersions")
async def list_versions(backend: Backend, request: VersionsOf) -> VersionPage:
    """List a workflow's versions, newest first."""
    below = checked("pageToken", lambda token: parse_integer(token, 0), request.page_token or 0)
    reply = await backend.engines.call(CATALOG_PARTITION, ListVersions(request.name, below, request.limit))
    page = Entries(()) if is_rejected(reply, Reason.NOT_FOUND) else expect(reply, Entries)
    if not page.entries and not below:
        raise not_found("workflow", request.name)
    authored = zip(page.entries, await _authors(backend, request.name, page.entries), strict=True)
    versions = [Version(**msgspec.structs.asdict(_summary(entry)), author=author) for entry, author in authored]
    return VersionPage(versions, str(page.entries[-1].version) if page.more else "")


async def _authors(backend: Backend, workflow: str, entries: tuple[CatalogEntry, ...]) -> tuple[str | None, ...]:
    query = GetAuthors(workflow, tuple(entry.version for entry in entries))
    reply = await if_understood(backend.call_home(query)) if await backend.may_send(query) else None
    return reply.names if isinstance(reply, Authors) else (None,) * len(entries)


def _summary(entry: CatalogEntry) -> WorkflowSummary:
    heading = msgspec.json.decode(entry.body, type=_Heading)
    description = None if heading.description is None else str(heading.description)
    schedule = heading.schedule or None
    active = bool(schedule) and _SWITCH.validate_python(heading.active_schedule)
    return WorkflowSummary(entry.name, entry.version, description, schedule, to_time(entry.created_ms), active)

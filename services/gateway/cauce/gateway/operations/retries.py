"""What a retry on another version would leave as it is."""

import asyncio
from collections.abc import Iterable

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Natural, View, operation
from cauce.gateway.operations.runs import RunId
from cauce.gateway.problems import Problem, not_found
from cauce.gateway.roles import TokenScope
from cauce.history_client.views import NodeSummary
from cauce.records.commands import GetEntry
from cauce.records.drafts import DRAFT_VERSION
from cauce.records.values import CatalogEntry, EntryKind
from cauce.workflow.values import Json, loads


class RetryQuery(RunId, frozen=True, kw_only=True):
    version: Natural = 0


class RetryPreview(View, frozen=True):
    version: int
    finished_changes: list[str]
    """The nodes that this version changes, but that the run is past."""


@operation(TokenScope.READ, "GET /runs/{workflowId}/retry")
async def preview_retry(backend: Backend, request: RetryQuery) -> RetryPreview:
    """Tell which changes of a version, the latest by default, come too late for a run."""
    run = await backend.history.get_run(request.workflow_id, steps=False)
    nodes = await backend.history.summarize_nodes(request.workflow_id)
    if run is None or nodes is None:
        raise not_found("run", request.workflow_id)
    if run.version == DRAFT_VERSION:
        raise Problem(409, "a draft run cannot be retried; run the draft again")
    own, other = [await _version(backend, run.workflow, version) for version in (run.version, request.version)]
    others = [each for each in nodes if not run.error or each.node != run.error.node]
    changed = await asyncio.to_thread(_too_late, others, own, other)
    return RetryPreview(other.version, changed)


async def _version(backend: Backend, workflow: str, version: int) -> CatalogEntry:
    if (entry := await backend.catalog.find(GetEntry(EntryKind.WORKFLOW, workflow, version))) is None:
        raise not_found(f"version {version} of a workflow" if version else "workflow", workflow)
    return entry


def _too_late(visited: Iterable[NodeSummary], own: CatalogEntry, other: CatalogEntry) -> list[str]:
    before, after = loads(own.body)["modules"], loads(other.body)["modules"]
    # A loop that is still open has taken its items already.
    loops = {node_id for node_id, node in before.items() if str(node["type"]).strip().lower() == "iterator"}
    passed = [each.node for each in visited if each.success or each.next or each.node in loops]
    return [node for node in passed if _behaviour(before.get(node)) != _behaviour(after.get(node))]


def _behaviour(node: Json) -> Json:
    """Neither a node's place on the canvas nor its label changes what it does."""
    return node and (node["type"], {**(node.get("config") or {}), "label": None})

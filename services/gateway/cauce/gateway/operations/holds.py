"""Pausing and resuming a workflow, or a credential and so all calls through it.

A hold outlives what it holds, or deleting a paused workflow would let its queued runs go.
"""

from datetime import datetime

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Request, Text, View, operation, to_time
from cauce.gateway.problems import Problem, not_found
from cauce.gateway.roles import TokenScope
from cauce.records.commands import GetEntry
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import EntryKind, hold_name
from cauce.workflow.levels import above_level

_LEVEL = 2


class Held(Request, frozen=True, kw_only=True):
    name: Text


class Hold(View, frozen=True):
    kind: str
    """`workflow` or `credential`."""
    name: str
    paused_at: datetime


class Holds(View, frozen=True):
    holds: list[Hold]


@operation(TokenScope.READ, "GET /holds", rpc="ListHolds")
async def list_holds(backend: Backend, request: Request) -> Holds:
    """List what is paused."""
    holds = []
    if await backend.has_reached(_LEVEL):
        async for entry in backend.catalog.scan(EntryKind.HOLD):
            name, _, kind = entry.name.partition(" ")
            holds.append(Hold(kind, name, to_time(entry.created_ms)))
    return Holds(holds)


@operation(TokenScope.ADMIN, "POST /workflows/{name}/pause", rpc="PauseWorkflow")
async def pause_workflow(backend: Backend, request: Held) -> None:
    """Hold a workflow's runs before their next step. Starts are accepted, and queue."""
    await _pause(backend, EntryKind.WORKFLOW, request.name)


@operation(TokenScope.ADMIN, "POST /workflows/{name}/resume", rpc="ResumeWorkflow")
async def resume_workflow(backend: Backend, request: Held) -> None:
    """Let a paused workflow's runs go on."""
    await _resume(backend, EntryKind.WORKFLOW, request.name)


@operation(TokenScope.ADMIN, "POST /credentials/{name}/pause", rpc="PauseCredential")
async def pause_credential(backend: Backend, request: Held) -> None:
    """Hold the calls through a credential. They spend no attempts."""
    await _pause(backend, EntryKind.CREDENTIAL, request.name)


@operation(TokenScope.ADMIN, "POST /credentials/{name}/resume", rpc="ResumeCredential")
async def resume_credential(backend: Backend, request: Held) -> None:
    """Let the calls through a paused credential go."""
    await _resume(backend, EntryKind.CREDENTIAL, request.name)


async def _pause(backend: Backend, kind: EntryKind, name: str) -> None:
    await _must_exist(backend, kind, name)
    if not await backend.has_reached(_LEVEL):
        raise Problem(409, above_level("pausing", _LEVEL))
    await backend.catalog.put(EntryKind.HOLD, hold_name(kind, name), b"{}")


async def _resume(backend: Backend, kind: EntryKind, name: str) -> None:
    if await backend.has_reached(_LEVEL):
        try:
            await backend.catalog.put(EntryKind.HOLD, hold_name(kind, name), None)
            return
        except Problem as problem:
            if problem.status != 404:
                raise
    await _must_exist(backend, kind, name)


async def _must_exist(backend: Backend, kind: EntryKind, name: str) -> None:
    if await backend.catalog.find(GetEntry(kind, name), CATALOG_PARTITION) is None:
        raise not_found(kind, name)

"""Triggers: how each went the last time, and when it fires next."""

import asyncio
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cauce.gateway.backend import Backend
from cauce.gateway.operations.credentials import consent_state
from cauce.gateway.operations.operation import Request, Text, View, operation, to_time
from cauce.gateway.problems import Problem, expect
from cauce.gateway.roles import TokenScope
from cauce.records.commands import GetEntry
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.triggers import GetTriggers, TriggerState, TriggerStates
from cauce.records.values import CatalogEntry, EntryKind, hold_name
from cauce.workflow import trigger as definitions
from cauce.workflow.values import Json
from cauce.workflow.wording import show


class TriggerQuery(Request, frozen=True, kw_only=True):
    workflow: Text = ""


class Incident(View, frozen=True):
    id: str
    about: str
    message: str
    since: datetime


class Trigger(View, frozen=True):
    workflow: str
    version: int
    id: str
    type: str
    active: bool
    schedule: str | None
    timezone: str | None
    every_ms: int | None
    last_at: datetime | None
    last_error: str | None
    last_runs: int | None
    """How many it started then."""
    next_at: datetime | None
    polling_since: datetime | None
    incidents: list[Incident]
    """An alert rule's open ones."""


class TriggerList(View, frozen=True):
    triggers: list[Trigger]


class _Triggers(Struct):
    """Decoding only this key of a definition skips the rest at little cost."""

    triggers: dict[str, dict[str, Json]] = {}


@operation(TokenScope.READ, "GET /triggers")
async def list_triggers(backend: Backend, request: TriggerQuery) -> TriggerList:
    """List the triggers by workflow."""
    entries = [each async for each in backend.catalog.scan(EntryKind.WORKFLOW) if request.workflow in ("", each.name)]
    lists = await asyncio.gather(*(_of_workflow(backend, entry) for entry in entries))
    return TriggerList([trigger for each in lists for trigger in each])


async def _of_workflow(backend: Backend, entry: CatalogEntry) -> list[Trigger]:
    if not (written := msgspec.json.decode(entry.body, type=_Triggers).triggers):
        return []
    workflow = backend.triggers.cached(entry.name)
    if workflow is None or workflow.version != entry.version:
        try:
            workflow = await backend.triggers.refresh(entry.name, CATALOG_PARTITION)
        except Problem as problem:
            if problem.status != 404:
                raise
            return []  # It has just been deleted.
    kept = expect(await backend.call_home(GetTriggers(entry.name)), TriggerStates)
    shown = [_show(entry.name, workflow.version, id, each, kept) for id, each in workflow.triggers.items()]
    return [
        await _with_obstacle(backend, each, written.get(each.id, {})) if each.polling_since else each for each in shown
    ]


async def _with_obstacle(backend: Backend, trigger: Trigger, written: dict[str, Json]) -> Trigger:
    """A poll that waits for a consent or a resume does not fail, so it would show no error however long that took."""
    for name in (part.get("credential") for part in written.values() if isinstance(part, dict)):
        entry = isinstance(name, str) and await backend.catalog.find(GetEntry(EntryKind.CREDENTIAL, name))
        if entry and (consent := await consent_state(backend, entry)) and consent.status != "connected":
            return replace(trigger, last_error=f"waiting until someone connects the credential {show(name)}")
        if entry and await backend.catalog.find(GetEntry(EntryKind.HOLD, hold_name(EntryKind.CREDENTIAL, entry.name))):
            return replace(trigger, last_error=f"waiting until the credential {show(name)} is resumed")
    return trigger


def _show(workflow: str, version: int, id: str, trigger: definitions.Trigger, kept: TriggerStates) -> Trigger:
    state = kept.states.get(id) or TriggerState("", "")
    (type, config, _), busy = trigger, bool(state.poll or state.sifting)
    return Trigger(
        workflow=workflow,
        version=version,
        id=id,
        type=type.type,
        active=config.active,
        schedule=getattr(config, "schedule", None),
        timezone=getattr(config, "timezone", None),
        every_ms=type.fires.every_ms(config) if isinstance(type.fires, definitions.Polled) else None,
        last_at=to_time(state.last_ms or None),
        last_error=state.last_error or None,
        last_runs=state.last_runs if state.last_ms else None,
        next_at=None if busy else to_time(state.due_ms or state.check_ms or None),
        polling_since=to_time(state.mark_ms) if busy else None,
        incidents=[
            Incident(each.id, each.finding.about, each.finding.message, to_time(each.since_ms))
            for each in kept.incidents.get(id, ())
            if each.id
        ],
    )

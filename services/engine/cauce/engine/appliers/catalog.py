"""Definitions, credentials, tokens, connectors, schedules and variables."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import ONLY, Tables
from cauce.engine.state.values import EntryHead
from cauce.records.catalog_events import (
    CopyConfirmed,
    EntryDeleted,
    EntryPut,
    ScheduleChanged,
    ScheduleFired,
    VariableChanged,
)
from cauce.records.connectors import ConnectorPut
from cauce.records.values import EntryKind


@applier
def entry_put(tables: Tables, event: EntryPut) -> None:
    entry = event.entry
    _replace_head(tables, entry.kind, entry.name, entry.version, event, live=True)
    tables.entries.create(f"{entry.kind}/{entry.name}/{entry.version}", entry)


@applier
def entry_deleted(tables: Tables, event: EntryDeleted) -> None:
    version = tables.heads[f"{event.kind}/{event.name}"].version
    _replace_head(tables, event.kind, event.name, version, event, live=False)


@applier
def copy_confirmed(tables: Tables, event: CopyConfirmed) -> None:
    head = tables.heads[key := f"{event.kind}/{event.name}"]
    awaited = tuple(copy for copy in head.awaited if copy != (event.revision, event.partition))
    tables.heads.put(key, replace(head, awaited=awaited))


@applier
def connector_put(tables: Tables, event: ConnectorPut) -> None:
    connector, name = event.connector, event.connector.name
    if before := tables.connectors.get(name):
        for number in range(before.parts):
            tables.connector_parts.delete(f"{name}/{before.version}/{number}")
    for number, part in enumerate(event.parts):
        tables.connector_parts.create(f"{name}/{connector.version}/{number}", part)
    tables.connectors.put(name, connector)
    tables.connector_names.put(ONLY, _listing(tables.connector_names.get(ONLY) or (), name, bool(event.parts)))


@applier
def schedule_changed(tables: Tables, event: ScheduleChanged) -> None:
    revision, names = tables.scheduled.get(ONLY) or (0, ())
    tables.scheduled.put(ONLY, (revision + 1, _listing(names, event.workflow, event.schedule is not None)))
    tables.schedules.put(event.workflow, event.schedule)


@applier
def schedule_fired(tables: Tables, event: ScheduleFired) -> None:
    tables.schedules.put(event.workflow, replace(tables.schedules[event.workflow], mark_ms=event.instant_ms))


@applier
def variable_changed(tables: Tables, event: VariableChanged) -> None:
    values = dict(tables.variables.get(event.workflow) or {})
    if event.value is None:
        del values[event.key]
    else:
        values[event.key] = event.value
    tables.variables.put(event.workflow, values or None)


def _replace_head(
    tables: Tables, kind: EntryKind, name: str, version: int, event: EntryPut | EntryDeleted, live: bool
) -> None:
    before = tables.heads.get(f"{kind}/{name}")
    awaited = (*(before.awaited if before else ()), *((event.revision, partition) for partition in event.awaited))
    head = EntryHead(version, event.revision, live, awaited)
    was_live = before is not None and before.live
    # Runs stay on their version of a workflow. An old secret has no such reason to be kept.
    if before is not None and was_live and kind is not EntryKind.WORKFLOW:
        tables.entries.delete(f"{kind}/{name}/{before.version}")
    if head.live != was_live:
        tables.names.put(kind, _listing(tables.names.get(kind) or (), name, head.live))
    tables.heads.put(f"{kind}/{name}", head)
    tables.on_entry_changed(name)


def _listing(names: tuple[str, ...], name: str, listed: bool) -> tuple[str, ...]:
    others = [each for each in names if each != name]
    return tuple(sorted([*others, name]) if listed else others)

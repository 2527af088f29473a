"""Keeps the connectors that users add. A run never reads them: its definition has the operations that it calls."""

from cauce.engine.state.tables import ONLY
from cauce.engine.work import Work, handler
from cauce.records.connectors import (
    ConnectorPart,
    ConnectorPut,
    GetConnectorPart,
    ListConnectors,
    PutConnector,
    StoredConnector,
    StoredConnectors,
)
from cauce.records.names import namespace_of
from cauce.records.replies import EntryStored, Reason

MAX_CONNECTORS = 1_000


@handler
def put_connector(work: Work, command: PutConnector) -> None:
    name, parts = command.name, command.parts
    current, names = work.tables.connectors.get(name), work.tables.connector_names.get(ONLY) or ()
    if not parts and name not in names:
        work.reject(Reason.NOT_FOUND, f"there is no connector named {name!r} that was added")
    elif name not in names and list(map(namespace_of, names)).count(namespace_of(name)) >= MAX_CONNECTORS:
        work.reject(Reason.CONFLICT, f"there are {MAX_CONNECTORS:,} connectors already, which is the limit")
    elif current and parts and current.digest == command.digest:
        work.result.with_response(EntryStored(current.version, False, True))
    else:
        version = (current.version if current else 0) + bool(parts)
        connector = StoredConnector(name, version, work.result.now_ms, command.digest, command.heading, len(parts))
        work.result.append_record(ConnectorPut(connector, parts)).with_response(EntryStored(version, True, True))


@handler
def list_connectors(work: Work, command: ListConnectors) -> None:
    names = work.tables.connector_names.get(ONLY) or ()
    work.tables.connectors.prefetch(names)
    work.result.with_response(StoredConnectors(tuple(work.tables.connectors[name] for name in names)))


@handler
def get_connector_part(work: Work, command: GetConnectorPart) -> None:
    if (data := work.tables.connector_parts.get(f"{command.name}/{command.version}/{command.part}")) is None:
        work.reject(Reason.STALE, f"the connector {command.name!r} has just been replaced or deleted")
    else:
        work.result.with_response(ConnectorPart(data))

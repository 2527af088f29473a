"""Adding connectors, and finding their operations."""

from datetime import datetime
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta, Raw

from cauce.connectors.model import Listing
from cauce.connectors.packing import count_operations
from cauce.connectors.search import search
from cauce.connectors.shipped import shipped
from cauce.gateway.backend import Backend
from cauce.gateway.offload import EDITING
from cauce.gateway.operations.operation import Body, Request, Text, View, operation, to_time
from cauce.gateway.problems import FieldError, Problem, checked, invalid, not_found
from cauce.gateway.roles import TokenScope
from cauce.records.connectors import StoredConnector
from cauce.workflow.scalars import parse_name
from cauce.workflow.values import Json, dumps
from cauce.workflow.wording import show, suggest


class ConnectorName(Request, frozen=True, kw_only=True):
    name: Text


class ConnectorDocument(ConnectorName, frozen=True, kw_only=True):
    document: bytes = b""


class OperationId(ConnectorName, frozen=True, kw_only=True):
    id: Text


class OperationSearch(Request, frozen=True, kw_only=True):
    search: Text = ""
    connector: Text = ""
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 50


class ConnectorAdded(View, frozen=True):
    name: str
    version: int
    changed: bool
    operation_count: int
    warnings: list[FieldError]


class ConnectorSummary(View, frozen=True):
    name: str
    title: str
    description: str
    shipped: bool
    version: int | None
    added_at: datetime | None
    operation_count: int
    credentials: tuple[dict[str, Json], ...]


class Connector(ConnectorSummary, frozen=True):
    operations: list[Listing]


class ConnectorSource(View, frozen=True):
    document: bytes


class ConnectorList(View, frozen=True):
    connectors: list[ConnectorSummary]


class FoundOperation(View, frozen=True):
    connector: str
    id: str
    method: str
    path: str
    summary: str


class FoundOperations(View, frozen=True):
    operations: list[FoundOperation]


@operation(TokenScope.ADMIN, "PUT /connectors/{name}", body=Body.DOCUMENT)
async def add_connector(backend: Backend, request: ConnectorDocument) -> ConnectorAdded:
    """Make a connector from an OpenAPI document. Workflows take a new version up when they are next deployed."""
    name = checked("name", parse_name, request.name)
    outcome = await backend.connectors.imported(request.document, backend.limits)
    if outcome.packed is None:
        raise invalid("", outcome.refusal)
    stored = await backend.connectors.put(name, outcome.packed)
    warnings = [FieldError(*each) for each in outcome.warnings]
    return ConnectorAdded(name, stored.version, stored.changed, count_operations(len(outcome.packed.parts)), warnings)


@operation(TokenScope.ADMIN, "DELETE /connectors/{name}")
async def delete_connector(backend: Backend, request: ConnectorName) -> None:
    """Delete a connector that was added. Deployed workflows keep their operations."""
    if await _find(backend, request.name) is None:
        raise Problem(409, f"the connector {show(request.name)} comes with Cauce, and cannot be deleted")
    await backend.connectors.put(request.name, None)


@operation(TokenScope.READ, "GET /connectors")
async def list_connectors(backend: Backend, request: Request) -> ConnectorList:
    """List the connectors by name."""
    return ConnectorList([_summary(backend, *each) for each in (await backend.connectors.offered()).items()])


@operation(TokenScope.READ, "GET /connectors/{name}")
async def get_connector(backend: Backend, request: ConnectorName) -> Connector:
    """Get a connector, with a list of its operations."""
    stored = await _find(backend, request.name)
    summary = msgspec.structs.asdict(_summary(backend, request.name, stored))
    return Connector(**summary, operations=await backend.connectors.index(request.name, stored))


@operation(TokenScope.READ, "GET /connectors/{name}/document")
async def get_connector_document(backend: Backend, request: ConnectorName) -> ConnectorSource:
    """Get the document that a connector was made from, byte for byte, in base64."""
    if (stored := await _find(backend, request.name)) is None:
        raise Problem(409, f"the connector {show(request.name)} comes with Cauce, and has no document")
    return ConnectorSource(await backend.connectors.document(stored))


@operation(TokenScope.READ, "GET /connectors/{name}/operations/{id}")
async def get_connector_operation(backend: Backend, request: OperationId) -> Raw:
    """Get an operation, with its parameters and the schemas of its body and its answer."""
    stored = await _find(backend, request.name)
    if (found := await backend.connectors.operation(request.name, stored, request.id)) is None:
        ids = [each.id for each in await backend.connectors.index(request.name, stored)]
        advice = await backend.offload.run(EDITING, partial(suggest, request.id, ids))
        raise Problem(404, f"{show(request.name)} has no operation {show(request.id)}{advice}")
    return Raw(dumps(found))


@operation(TokenScope.READ, "GET /connector-operations")
async def search_connectors(backend: Backend, request: OperationSearch) -> FoundOperations:
    """Find operations by words, in one connector or in all."""
    store, name = backend.connectors, request.connector
    among = {name: await _find(backend, name)} if name else await store.offered()
    indexes = [(each[0], store.heading(*each).title, await store.index(*each)) for each in among.items()]
    found = await backend.offload.run(EDITING, partial(search, request.search, indexes, request.limit))
    return FoundOperations([FoundOperation(name, *msgspec.structs.astuple(listing)) for name, listing in found])


async def _find(backend: Backend, name: str) -> StoredConnector | None:
    if name not in (offered := await backend.connectors.offered()):
        raise not_found("connector", name)
    return offered[name]


def _summary(backend: Backend, name: str, stored: StoredConnector | None) -> ConnectorSummary:
    heading = backend.connectors.heading(name, stored)
    return ConnectorSummary(
        name=name,
        title=heading.title or name,
        description=heading.description,
        shipped=stored is None,
        version=stored.version if stored else None,
        added_at=to_time(stored.created_ms) if stored else None,
        operation_count=count_operations(stored.parts) if stored else len(shipped(name).operations),
        credentials=heading.credentials,
    )

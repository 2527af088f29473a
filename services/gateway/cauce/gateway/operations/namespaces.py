"""Making namespaces, and setting their limits."""

from datetime import datetime
from ipaddress import ip_network
from typing import Annotated

import msgspec
from msgspec import Meta, field

from cauce.gateway.backend import Backend
from cauce.gateway.namespaces import NAME
from cauce.gateway.operations.operation import (
    Call,
    Duration,
    Paged,
    Request,
    Text,
    View,
    duration_ms,
    operation,
    to_time,
)
from cauce.gateway.problems import Problem, checked, expect, invalid, not_found
from cauce.gateway.roles import EVERY_NAMESPACE, Role, TokenScope
from cauce.gateway.starter import ENDED
from cauce.gateway.tokens import read_token
from cauce.history_client.views import RunFilter
from cauce.records.commands import GetEntry
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.records.namespaces import NO_SETTINGS, NamespaceSettings, read_settings
from cauce.records.operations import ListOperations, Operations
from cauce.records.values import CatalogEntry, EntryKind, RunStatus
from cauce.workflow.levels import above_level
from cauce.workflow.scalars import parse_key
from cauce.workflow.wording import show, show_duration

Positive = Annotated[int, Meta(ge=1, le=2**53)]

_MAX_BODY_BYTES = 64 * 1024
_OPERATIONS_AT_ONCE = 100


class NamespaceLimits(Request, frozen=True, kw_only=True, omit_defaults=True):
    runs_per_second: Positive | None = None
    concurrent_effects: Positive | None = None
    stored_bytes: Positive | None = None
    retention: Duration | None = None
    allowed_networks: list[str] | None = None


class NamespaceName(Request, frozen=True, kw_only=True):
    name: Text


class NewNamespace(NamespaceName, frozen=True, kw_only=True):
    description: Text = ""
    env: dict[str, str] = field(default_factory=dict)
    limits: NamespaceLimits = field(default_factory=NamespaceLimits)


class Namespace(View, frozen=True):
    name: str
    description: str
    limits: NamespaceLimits
    updated_at: datetime | None


class NamespaceDetail(Namespace, frozen=True):
    env: dict[str, str] | None
    """Only for those who may deploy, and so could read it anyway."""
    stored_bytes: int | None
    """Measured only while there is a limit on it."""


class NamespacePage(View, frozen=True):
    namespaces: list[Namespace]
    next_page_token: str


_DEFAULT = Namespace(DEFAULT_NAMESPACE, "", NamespaceLimits(), None)


@operation(TokenScope.ADMIN, "PUT /namespaces/{name}")
async def put_namespace(backend: Backend, request: NewNamespace) -> Namespace:
    """Make a namespace, or replace its description, `env` and limits."""
    name, settings = request.name, _settings(request, backend.limits.history_retention_seconds * 1000)
    if not NAME.fullmatch(name):
        rule = 'use up to 40 small letters, digits, "-" and "_", and begin with a letter or a digit'
        raise invalid("name", f"{show(name)} is not a valid name: {rule}")
    if name == DEFAULT_NAMESPACE:
        if settings != NO_SETTINGS:
            raise Problem(409, 'the limits and `_env` of "default" are the settings of the cluster')
        return _DEFAULT
    if len(body := msgspec.json.encode(settings)) > _MAX_BODY_BYTES:
        raise invalid("", f"the settings take {len(body):,} bytes, and the limit is {_MAX_BODY_BYTES:,}")
    if not await backend.has_reached(2):
        raise Problem(409, above_level("a namespace", 2))
    await backend.catalog.put(EntryKind.NAMESPACE, name, body)
    backend.namespaces.doubt(name)
    return _show(await _find(backend, name))


@operation(TokenScope.READ, "GET /namespaces")
async def list_namespaces(backend: Backend, request: Paged, call: Call) -> NamespacePage:
    """List the caller's namespaces: `default`, and then the others by name."""
    first = [_DEFAULT] if not request.page_token and call.caller.standing_in(DEFAULT_NAMESPACE) else []
    if not await backend.has_reached(2):
        return NamespacePage(first, "")
    if EVERY_NAMESPACE not in call.caller.standings:
        found = [await backend.catalog.find(GetEntry(EntryKind.NAMESPACE, n)) for n in sorted(call.caller.standings)]
        return NamespacePage([*first, *(_show(entry) for entry in found if entry)], "")
    entries, after = await backend.catalog.page(EntryKind.NAMESPACE, request.page_token, request.limit)
    return NamespacePage([*first, *map(_show, entries)], after)


@operation(TokenScope.READ, "GET /namespaces/{name}")
async def get_namespace(backend: Backend, request: NamespaceName, call: Call) -> NamespaceDetail:
    """Get a namespace, with what it stores."""
    caller = call.caller.within(request.name)
    caller.require(TokenScope.READ, Role.VIEWER)
    if request.name == DEFAULT_NAMESPACE:
        return NamespaceDetail(**msgspec.structs.asdict(_DEFAULT), env=None, stored_bytes=None)
    settings = read_settings((entry := await _find(backend, request.name)).body)
    inside = await backend.namespaces.enter(request.name)
    stored_bytes = await inside.history.stored_bytes() if settings.stored_bytes else None
    env = settings.env if caller.may(TokenScope.ADMIN) else None
    return NamespaceDetail(**msgspec.structs.asdict(_show(entry)), env=env, stored_bytes=stored_bytes)


@operation(TokenScope.ADMIN, "DELETE /namespaces/{name}")
async def delete_namespace(backend: Backend, request: NamespaceName) -> None:
    """Delete a namespace that has no workflows, credentials, connectors or unfinished work. Its tokens go too."""
    if request.name == DEFAULT_NAMESPACE:
        raise Problem(409, '"default" cannot be deleted')
    if left := await _something_in(await backend.namespaces.enter(request.name)):
        raise Problem(409, f"the namespace {show(request.name)} still has {left}")
    # Or they would open a later namespace of the same name.
    async for token in backend.catalog.scan(EntryKind.TOKEN):
        if read_token(token.body).namespace == request.name:
            await backend.catalog.put(EntryKind.TOKEN, token.name, None)
            backend.tokens.forget(token.name)
    await backend.people.change_members(request.name, lambda _: {})
    await backend.catalog.put(EntryKind.NAMESPACE, request.name, None)
    backend.namespaces.doubt(request.name)


async def _something_in(inside: Backend) -> str:
    for kind in (EntryKind.WORKFLOW, EntryKind.CREDENTIAL):
        for entry in (await inside.catalog.page(kind, "", 1))[0]:
            return f"the {kind} {show(entry.name)}"
    for name in await inside.connectors.added():
        return f"the connector {show(name)}"
    for status in sorted(set(RunStatus) - ENDED):
        for run in (await inside.history.list_runs(RunFilter(status=status), page_size=1)).items:
            return f"the run {show(run.run)}, which is {status}"
    # A retry that goes on would bring runs back to life.
    after, more = "", True
    while more:
        page = expect(await inside.call_home(ListOperations(after, _OPERATIONS_AT_ONCE)), Operations)
        for each in page.operations:
            if not each.standing.ended_ms:
                return f"the operation {show(each.id)}, which is under way"
            after = each.id
        more = page.more and bool(page.operations)
    return ""


async def _find(backend: Backend, name: str) -> CatalogEntry:
    entry = await backend.catalog.find(GetEntry(EntryKind.NAMESPACE, name)) if await backend.has_reached(2) else None
    if entry is None:
        raise not_found("namespace", name)
    return entry


def _settings(request: NewNamespace, longest_retention_ms: int) -> NamespaceSettings:
    limits, retention_ms, networks = request.limits, None, None
    if limits.retention is not None:
        retention_ms = max(duration_ms("limits.retention", limits.retention, longest_retention_ms), 1)
    if limits.allowed_networks is not None:
        networks = tuple(checked("limits.allowedNetworks", _network, each) for each in limits.allowed_networks)
    return NamespaceSettings(
        description=request.description,
        env={checked("env", parse_key, key): value for key, value in sorted(request.env.items())},
        runs_per_second=limits.runs_per_second,
        concurrent_effects=limits.concurrent_effects,
        stored_bytes=limits.stored_bytes,
        retention_ms=retention_ms,
        allowed_networks=networks,
    )


def _network(text: str) -> str:
    return str(ip_network(text.strip(), strict=False))


def _show(entry: CatalogEntry) -> Namespace:
    settings = read_settings(entry.body)
    limits = NamespaceLimits(
        runs_per_second=settings.runs_per_second,
        concurrent_effects=settings.concurrent_effects,
        stored_bytes=settings.stored_bytes,
        retention=show_duration(settings.retention_ms) if settings.retention_ms else None,
        allowed_networks=None if settings.allowed_networks is None else list(settings.allowed_networks),
    )
    return Namespace(entry.name, settings.description, limits, to_time(entry.created_ms))

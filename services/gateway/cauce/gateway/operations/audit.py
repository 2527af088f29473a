"""Reading the audit trail."""

from datetime import datetime

from msgspec import Raw

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Call, Paged, Text, View, operation, to_ms, to_time
from cauce.gateway.problems import Problem
from cauce.gateway.roles import Role, TokenScope
from cauce.history_client.queries import ListAudit
from cauce.records.audit import WHOLE_CLUSTER, AuditEntry, Outcome
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.workflow.levels import above_level

_END_OF_TIME_MS = 2**62


class AuditQuery(Paged, frozen=True, kw_only=True):
    actor: Text | None = None
    action: Text | None = None
    target: Text | None = None
    since: datetime | None = None
    until: datetime | None = None
    all_namespaces: bool = False


class AuditEvent(View, frozen=True):
    at: datetime
    actor: str
    action: str
    target: str
    outcome: Outcome
    namespace: str | None
    via: str
    actor_id: str | None
    details: Raw
    id: str


class AuditPage(View, frozen=True):
    events: list[AuditEvent]
    next_page_token: str


@operation(TokenScope.ADMIN, "GET /audit")
async def list_audit(backend: Backend, request: AuditQuery, call: Call) -> AuditPage:
    """List who did what, newest first."""
    if request.all_namespaces:
        call.caller.require(TokenScope.ADMIN, Role.ADMIN)
    if not await backend.has_reached(2):
        raise Problem(409, above_level("the audit trail", 2))
    with_cluster = call.namespace == DEFAULT_NAMESPACE and call.caller.has(Role.ADMIN)
    query = ListAudit(
        namespaces=None if request.all_namespaces else [call.namespace, *([WHOLE_CLUSTER] if with_cluster else [])],
        actor=request.actor,
        action=request.action,
        target=request.target,
        since_ms=to_ms(request.since) if request.since else 0,
        until_ms=to_ms(request.until) if request.until else _END_OF_TIME_MS,
        page_size=request.limit,
        page_token=request.page_token,
    )
    page = await backend.history.list_audit(query)
    return AuditPage([_show(entry) for entry in page.items], page.next_page_token)


def _show(entry: AuditEntry) -> AuditEvent:
    return AuditEvent(
        at=to_time(entry.at_ms),
        actor=entry.actor,
        action=entry.action,
        target=entry.target,
        outcome=entry.outcome,
        namespace=entry.namespace or None,
        via=entry.via,
        actor_id=entry.actor_id or None,
        details=Raw(entry.details),
        id=entry.id,
    )

"""The conversations that agents keep across runs."""

from datetime import datetime

from msgspec import Raw

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Request, Text, View, operation, to_time
from cauce.gateway.problems import checked, expect, not_found
from cauce.gateway.roles import TokenScope
from cauce.records.replies import Done
from cauce.records.sessions import DeleteSession, GetSession, SessionEntries
from cauce.workflow.scalars import parse_key


class SessionKey(Request, frozen=True, kw_only=True):
    workflow: Text
    key: Text


class Session(View, frozen=True):
    exchanges: list[Raw]
    expires_at: datetime


@operation(TokenScope.READ, "GET /workflows/{workflow}/sessions/{key}")
async def get_session(backend: Backend, request: SessionKey) -> Session:
    """Get what an agent's session keeps: a list of messages for each exchange, oldest first."""
    query = GetSession(request.workflow, checked("key", parse_key, request.key))
    found = expect(await backend.call_home(query), SessionEntries)
    if not found.expires_ms:
        raise not_found("session", request.key)
    return Session([Raw(entry) for entry in found.entries], to_time(found.expires_ms))


@operation(TokenScope.ADMIN, "DELETE /workflows/{workflow}/sessions/{key}")
async def delete_session(backend: Backend, request: SessionKey) -> None:
    """Forget an agent's session. The runs that took part in it stay in history."""
    expect(await backend.call_home(DeleteSession(request.workflow, checked("key", parse_key, request.key))), Done)

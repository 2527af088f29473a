"""Writes the audit trail. A record is committed before the change that it tells of is sent, and its outcome after."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from cauce.engine_client.api import Engines, OutcomeUnknown
from cauce.gateway.catalog import ask_any, if_understood
from cauce.gateway.problems import Problem, as_problem, expect
from cauce.gateway.roles import Caller
from cauce.records.audit import AuditEntry, Outcome, RecordAudit
from cauce.records.replies import Done
from cauce.workflow.values import dumps

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 300
_MAX_DETAILS_BYTES = 4_096
_OUTCOME_PATIENCE_S = 1


@dataclass
class Act:
    """What is being done. Its doer may add what it learns meanwhile."""

    action: str
    target: str
    details: dict[str, object] = field(default_factory=dict)


class Audit:
    def __init__(self, engines: Engines, has_reached: Callable[[int], Awaitable[bool]]) -> None:
        self._engines = engines
        self._has_reached = has_reached
        self._unfinished: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def recording(self, caller: Caller, namespace: str, act: Act) -> AsyncIterator[Act]:
        """The block is entered only once its record is committed."""
        entry = _entry(caller, namespace, act)
        try:
            await self._write(entry)
        except OutcomeUnknown:
            raise Problem(503, "the audit record could not be written; nothing was done") from None
        try:
            yield act
        except Problem as problem:
            # Only the status is kept, since a message may quote what was sent. After a 5xx, it may have been done.
            if problem.status < 500:
                outcome = Outcome.DENIED if problem.status == 403 else Outcome.FAILED
                details = _json(act.details | {"status": problem.status})
                await self._conclude(replace(entry, outcome=outcome, details=details))
            raise
        await self._conclude(replace(entry, outcome=Outcome.DONE, target=_cut(act.target), details=_json(act.details)))

    async def denied(self, caller: Caller, namespace: str, act: Act) -> None:
        await self._conclude(replace(_entry(caller, namespace, act), outcome=Outcome.DENIED))

    async def _conclude(self, entry: AuditEntry) -> None:
        """The caller's answer does not depend on it, and waits only a moment."""
        self._unfinished.add(task := asyncio.create_task(self._write_or_warn(entry)))
        task.add_done_callback(self._unfinished.discard)
        await asyncio.wait([task], timeout=_OUTCOME_PATIENCE_S)

    async def _write_or_warn(self, entry: AuditEntry) -> None:
        try:
            await self._write(entry)
        except Exception as error:
            log.warning("the audit trail lacks an outcome (%s): %s", as_problem(error).detail, _line(entry))

    async def _write(self, entry: AuditEntry) -> None:
        command = RecordAudit(entry)
        reached = await self._has_reached(command.format_level)
        if not reached or (reply := await if_understood(ask_any(self._engines, command))) is None:
            log.info("audit: %s", _line(entry))  # Format level 1 has no record for it.
        else:
            expect(reply, Done)


def _entry(caller: Caller, namespace: str, act: Act) -> AuditEntry:
    now_ns = time.time_ns()
    who = _cut(caller.name), caller.via.value, caller.id
    id = f"{now_ns:016x}{secrets.token_hex(4)}"
    return AuditEntry(id, now_ns // 1_000_000, namespace, *who, act.action, _cut(act.target), _json(act.details))


def _cut(text: str) -> str:
    return text[:_MAX_CHARACTERS].encode(errors="replace").decode()


def _json(details: Mapping[str, object]) -> bytes:
    text = dumps({name: _cut(value) if isinstance(value, str) else value for name, value in details.items()})
    return text if len(text) <= _MAX_DETAILS_BYTES else b'{"truncated":true}'


def _line(entry: AuditEntry) -> str:
    names = ("id", "namespace", "actor", "via", "action", "target", "outcome")
    return dumps({name: getattr(entry, name) for name in names}).decode()

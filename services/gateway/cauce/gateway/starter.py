"""Starts a run and sees the caller's wait through, whatever becomes of the run's partition meanwhile."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from random import Random

from msgspec.structs import replace

from cauce.engine_client.api import Engines, NoOwner, OutcomeUnknown, Overloaded
from cauce.gateway.catalog import partition_count
from cauce.gateway.load import Waits
from cauce.gateway.problems import Problem, is_rejected, refusal
from cauce.gateway.triggers import Trigger, Triggers
from cauce.history_client.errors import HistoryUnavailable
from cauce.history_client.remote import RemoteHistory
from cauce.history_client.views import Run
from cauce.logstream.records import Reply
from cauce.records.answers import answer_at_end
from cauce.records.commands import AwaitRun, StartRun, Until
from cauce.records.drafts import StartDraft
from cauce.records.names import qualified
from cauce.records.replies import Reason, Rejected, RunAccepted, RunAnswered, RunFinished
from cauce.records.routing import compound_key, new_run_id, new_run_id_on, partition_of
from cauce.records.run_events import RunEnded
from cauce.records.values import RunStatus
from cauce.service.clock import now_ms

Prepare = Callable[[Trigger], Awaitable[tuple[StartRun, float]]]
"""Checks a request against a workflow, and gives the command and how many seconds to wait."""

ENDED = frozenset({RunStatus.SUCCESS, RunStatus.ERROR, RunStatus.CANCELLED, RunStatus.SKIPPED})

_MAX_CHECKS = 8
_CHOSEN_ID_MS = 24 * 3_600_000
_RESUME_PAUSE_S = 0.05


class Starter:
    def __init__(
        self, engines: Engines, history: RemoteHistory, triggers: Triggers, waits: Waits, namespace: str
    ) -> None:
        self._prefix = qualified(namespace, "")
        self._engines = engines
        self._history = history
        self._triggers = triggers
        self._waits = waits
        self._random = Random()

    def new_run_id(self, workflow: str = "", idempotency_key: str = "") -> str:
        if idempotency_key:
            return self._new_run_id_with(compound_key(self._prefix + workflow, idempotency_key))
        home = self._engines.place_new_run(at_ms := now_ms())
        return self._new_run_id_on(home, at_ms) if home else new_run_id(at_ms, self._random)

    def _new_run_id_with(self, stored_key: str) -> str:
        """One that has the same home as the key."""
        return self._new_run_id_on(partition_of(stored_key, partition_count(self._engines)), now_ms())

    def _new_run_id_on(self, home: int, at_ms: int) -> str:
        stored = new_run_id_on(home, self._engines.partitions, at_ms, self._random, self._prefix)
        return stored.removeprefix(self._prefix)

    async def start(self, workflow: str, prepare: Prepare) -> Reply:
        """`RunAccepted`, or what the command waited for."""
        trigger = self._triggers.cached(workflow)
        fresh = trigger is None
        trigger = trigger or await self._triggers.refresh(workflow)
        for _ in range(_MAX_CHECKS):
            try:
                command, wait_s = await prepare(trigger)
            except Problem:
                current = trigger if fresh else await self._triggers.refresh(workflow)
                if current is trigger:
                    raise
                trigger, fresh = current, True
                continue
            if trigger.options.gathering is not None:
                command = self._to_gather(command)
            partition = partition_of(self._prefix + command.run, self._engines.partitions)
            reply = await self._send(partition, command, wait_s)
            if type(reply) is not Rejected:
                return reply
            if reply.reason not in (Reason.STALE, Reason.NOT_FOUND):
                raise refusal(reply)
            trigger, fresh = await self._triggers.refresh(workflow, partition), True
        raise Problem(503, "the workflow kept changing while the request was checked; nothing was done")

    async def start_draft(self, command: StartDraft, wait_s: float) -> Reply:
        reply = await self._send(command.home_among(partition_count(self._engines)), command, wait_s)
        if type(reply) is Rejected:
            raise refusal(reply)
        return reply

    def _to_gather(self, command: StartRun) -> StartRun:
        """Its run may be one that others share, so an id that the caller chose only keeps it from counting twice."""
        if command.caller_chose_id:
            key = f"id {command.run}"
            command = replace(command, caller_chose_id=False, idempotency_key=key, idempotency_ttl_ms=_CHOSEN_ID_MS)
        run = self._new_run_id_with(self._prefix + command.workflow)
        return replace(command, run=run, until=Until.COMMITTED if command.until is Until.ANSWERED else command.until)

    async def rejoin(self, workflow: str, run_id: str, wait_s: float, until: Until = Until.FINISHED) -> Reply | None:
        """What a repeated start gets if the run exists, without the risk of starting one."""
        partition = partition_of(run_id, partition_count(self._engines))
        reply = await self._ask(partition, run_id, until, 0)
        if type(reply) is not RunAccepted or reply.workflow != workflow or self._waits.over:
            return reply
        deadline = time.monotonic() + wait_s
        return await self._waits.unless_cut(self._resume(partition, reply, until, deadline)) or reply

    async def _send(self, partition: int, command: StartRun, wait_s: float) -> Reply:
        if command.until is Until.COMMITTED or self._waits.over:
            return await self._engines.call(partition, command)
        deadline = time.monotonic() + wait_s
        reply = await self._waits.unless_cut(self._engines.call(partition, command, wait_s))
        if reply is None:
            return await self._after_cut(partition, command)
        if type(reply) is RunAccepted and not self._waits.over:
            return await self._waits.unless_cut(self._resume(partition, reply, command.until, deadline)) or reply
        return reply

    async def _after_cut(self, partition: int, command: StartRun) -> Reply:
        """Find out whether the start was committed, since only then may the caller be told its id."""
        if command.idempotent:
            return await self._engines.call(partition, command)
        with suppress(NoOwner, Overloaded, HistoryUnavailable):
            if reply := await self._ask(partition, command.run, command.until, 0):
                return reply
        raise OutcomeUnknown

    async def _resume(self, partition: int, accepted: RunAccepted, until: Until, deadline: float) -> Reply:
        """The run is committed, so whatever else goes wrong the caller learns that much."""
        while (left_s := deadline - time.monotonic()) > _RESUME_PAUSE_S:
            with suppress(NoOwner, Overloaded, OutcomeUnknown, HistoryUnavailable, TimeoutError):
                async with asyncio.timeout(left_s + 1):
                    reply = await self._ask(partition, accepted.run, until, left_s)
                if type(reply) is not RunAccepted:
                    return reply or accepted
                accepted = reply
            await asyncio.sleep(_RESUME_PAUSE_S)
        return accepted

    async def _ask(self, partition: int, run_id: str, until: Until, wait_s: float) -> Reply | None:
        reply = await self._engines.call(partition, AwaitRun(run_id, until), wait_s)
        if not is_rejected(reply, Reason.NOT_FOUND):
            return reply
        run = await self._history.get_run(run_id, steps=False)
        return reply_from_history(run, until) if run else None


def reply_from_history(run: Run, until: Until) -> Reply:
    """What the engine would have answered."""
    if run.status not in ENDED:
        return RunAccepted(run.run, run.workflow, run.version, run.status, existing=True)
    output = run.output or b"null"
    if until is not Until.ANSWERED:
        return RunFinished(run.run, run.workflow, run.version, run.status, output, run.error)
    return RunAnswered(run.run, run.answer or answer_at_end(RunEnded(run.run, run.status, output, run.error), output))

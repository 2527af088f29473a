"""Starting, cancelling and retrying runs."""

import asyncio
import re
from contextlib import suppress
from functools import partial
from typing import Self

from msgspec import UNSET, Raw
from msgspec.structs import asdict, replace

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import HOUR_MS, MAX_INT32, Call, Request, Text, View, duration_ms, operation
from cauce.gateway.operations.run_views import RunError, Step, WaitingOn, raw, show_run
from cauce.gateway.problems import Problem, checked, expect, invalid, is_rejected, not_found
from cauce.gateway.roles import TokenScope
from cauce.gateway.starter import ENDED, reply_from_history
from cauce.gateway.triggers import Trigger
from cauce.history_client.errors import HistoryUnavailable
from cauce.logstream.records import Reply
from cauce.records.commands import CancelRun, GetEntry, ResumeRun, RetryRun, StartRun, Until
from cauce.records.homes import ToRun
from cauce.records.migration import LATEST, MigrateRun
from cauce.records.replies import Done, Reason, RunAccepted, RunFinished
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.triggers import StartTriggered
from cauce.records.values import EntryKind, Origin, RunStatus
from cauce.workflow.levels import above_level
from cauce.workflow.scalars import parse_integer, parse_key
from cauce.workflow.values import Json, dumps, encode_payload
from cauce.workflow.wording import show, suggest

_DEFAULT_WAIT_MS = 30_000
_MIGRATION_S = 15
_GENERATED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
_HISTORY_PATIENCE_S = 1
"""Runs go on while history is down, and so must their starts."""


class Launch(Request, frozen=True, kw_only=True):
    input: Json = UNSET
    trigger: Text | None = None
    workflow_id: str | None = None
    wait: bool | float | str | None = None

    def for_workflow(self, workflow: Trigger) -> Self:
        """With the input that it has by default."""
        if self.trigger and self.trigger not in workflow.triggers:
            raise invalid(
                "trigger", f"there is no trigger {show(self.trigger)}{suggest(self.trigger, workflow.triggers)}"
            )
        if self.input is not UNSET:
            return self
        return replace(self, input=workflow.triggers[self.trigger].usual_input if self.trigger else {})

    @property
    def wait_ms(self) -> int:
        return _DEFAULT_WAIT_MS if self.wait is True else duration_ms("wait", self.wait or 0, HOUR_MS)

    @property
    def chosen_id(self) -> str:
        if self.workflow_id in (".", ".."):
            raise invalid("workflowId", f"{show(self.workflow_id)} cannot be part of a URL")
        return checked("workflowId", parse_key, self.workflow_id) if self.workflow_id else ""

    @property
    def names_a_generated_id(self) -> bool:
        """Engines remember only the ids that callers chose. One that Cauce gave out may be known to history alone."""
        return bool(_GENERATED_ID.fullmatch(self.chosen_id))


class Start(Launch, frozen=True, kw_only=True):
    workflow: Text


class RunId(Request, frozen=True, kw_only=True):
    workflow_id: Text


class Retry(RunId, frozen=True, kw_only=True):
    version: int | str | None = None


class RunOutcome(View, frozen=True):
    workflow_id: str
    workflow: str
    version: int
    status: RunStatus
    output: Raw | None
    error: RunError | None


class StartedRun(RunOutcome, frozen=True):
    """What it adds is null if the caller may not read runs, or history is behind."""

    input: Raw | None = None
    waiting_on: list[WaitingOn] | None = None
    steps: list[Step] | None = None


@operation(TokenScope.RUN, rpc="StartRun")
async def start_run(backend: Backend, request: Start, call: Call) -> RunOutcome:
    return await outcome_of(backend, await _start(backend, request, call))


@operation(TokenScope.RUN, "POST /workflows/{workflow}/runs")
async def start_and_show_run(backend: Backend, request: Start, call: Call) -> StartedRun:
    """Start a run, and answer once it is committed or, with `wait`, once it has ended."""
    return await show_started(backend, await _start(backend, request, call), request, call)


async def show_started(backend: Backend, reply: Reply, request: Launch, call: Call) -> StartedRun:
    started = StartedRun(**asdict(await outcome_of(backend, reply)))
    if not call.caller.may(TokenScope.READ):
        return started
    input_is_known = request.input is not UNSET or not request.trigger
    if type(reply) is RunAccepted and not reply.existing and not request.wait_ms and input_is_known:
        input = {} if request.input is UNSET else request.input
        return replace(started, input=Raw(dumps(input)), waiting_on=[], steps=[])
    with suppress(HistoryUnavailable, TimeoutError):
        async with asyncio.timeout(_HISTORY_PATIENCE_S):
            if run := await backend.history.get_run(started.workflow_id):
                shown = show_run(run)
                return StartedRun(*(getattr(shown, name) for name in StartedRun.__struct_fields__))
    return started


@operation(TokenScope.RUN, "POST /runs/{workflowId}/cancel", rpc="CancelRun")
async def cancel_run(backend: Backend, request: RunId) -> None:
    """Cancel a run and its children."""
    expect(await _command_run(backend, CancelRun(request.workflow_id), "cancelled"), Done)


@operation(TokenScope.RUN, "POST /runs/{workflowId}/retry", rpc="RetryRun")
async def retry_run(backend: Backend, request: Retry) -> RunOutcome:
    """Go on from the failed node, under the same id."""
    command: ResumeRun | RetryRun
    if request.version in (None, "latest"):
        command = RetryRun(request.workflow_id, latest_version=request.version == "latest")
    else:
        command = await _retry_on(backend, request.workflow_id, version_number(request.version))
    return await outcome_of(backend, await _command_run(backend, command, "retried"))


@operation(TokenScope.RUN, "POST /runs/{workflowId}/migrate", rpc="MigrateRun")
async def migrate_run(backend: Backend, request: Retry) -> RunOutcome:
    """Move a run that has not ended to another version, the latest by default."""
    command = MigrateRun(request.workflow_id, LATEST if request.version is None else version_number(request.version))
    if not await backend.may_send(command):
        raise Problem(409, above_level("migrating a run", command.format_level))
    if type(reply := await _command_run(backend, command, "migrated", _MIGRATION_S)) is Done:
        raise Problem(503, "the run is still waiting for its workflow's variables; asking again is safe", in_doubt=True)
    return await outcome_of(backend, reply)


def version_number(version: int | str | None) -> int:
    try:
        return LATEST if version == "latest" else parse_integer(version, 1, MAX_INT32)
    except ValueError:
        raise invalid("version", f'expected "latest" or the number of a version, found {show(version)}') from None


async def _retry_on(backend: Backend, run_id: str, version: int) -> ResumeRun | RetryRun:
    if await backend.may_send(exact := ResumeRun(run_id, version)):
        return exact
    # Level 1 knows only a run's own version and the latest, which a deploy may change in this very moment.
    if (run := await backend.history.get_run(run_id, steps=False)) is None:
        raise not_found("run", run_id)
    if version == run.version:
        return RetryRun(run_id)
    live = await backend.catalog.find(GetEntry(EntryKind.WORKFLOW, run.workflow), CATALOG_PARTITION)
    if live is None or live.version != version:
        raise Problem(409, above_level("a version other than the run's own or the latest", exact.format_level))
    return RetryRun(run_id, latest_version=True)


async def _start(backend: Backend, request: Start, call: Call) -> Reply:
    chosen_id = request.chosen_id
    given = None if request.input is UNSET else encode_payload(request.input, backend.limits)
    wait_s = request.wait_ms / 1000

    async def prepare(trigger: Trigger) -> tuple[StartRun, float]:
        input = request.for_workflow(trigger).input
        data = given or dumps(input)
        if not trigger.input_check.accepts_at_once(input, data):
            await trigger.checked_input(data, set(), backend.limits, backend.offload)
        make = partial(StartTriggered, trigger=request.trigger) if request.trigger else StartRun
        return make(
            run=chosen_id or backend.starter.new_run_id(),
            workflow=trigger.workflow,
            version=trigger.version,
            input=data,
            until=Until.FINISHED if wait_s else Until.COMMITTED,
            origin=Origin(traceparent=call.traceparent),
            caller_chose_id=bool(chosen_id),
        ), wait_s

    rejoin = partial(backend.starter.rejoin, request.workflow, chosen_id, wait_s)
    reply = await rejoin() if request.names_a_generated_id else None
    try:
        reply = reply or await backend.starter.start(request.workflow, prepare)
    except Problem as refusal:
        # A run outlives its workflow and its inputSchema, and callers go on waiting by repeating their start.
        if chosen_id and refusal.status in (404, 422):
            with suppress(HistoryUnavailable):
                reply = await rejoin()
        if reply is None:
            raise
    check_owner(reply, request.workflow)
    return reply


def check_owner(reply: Reply, workflow: str) -> None:
    if isinstance(reply, RunAccepted | RunFinished) and reply.workflow != workflow:
        raise Problem(409, f"the id {show(reply.run)} belongs to a run of another workflow")


async def outcome_of(backend: Backend, reply: Reply) -> RunOutcome:
    if type(reply) is RunAccepted and reply.status in ENDED:
        run = await backend.history.get_run(reply.run, steps=False)
        reply = reply_from_history(run, Until.FINISHED) if run else reply
    if type(reply) is RunFinished:
        error = RunError.of(reply.failure)
        return RunOutcome(reply.run, reply.workflow, reply.version, reply.status, raw(reply.output), error)
    accepted = expect(reply, RunAccepted)
    return RunOutcome(accepted.run, accepted.workflow, accepted.version, accepted.status, None, None)


async def _command_run(backend: Backend, command: ToRun, done: str, wait_s: float = 0) -> Reply:
    """Engines forget the runs that have ended, so only history can tell those from runs that never were."""
    reply = await backend.call_home(command, wait_s)
    if not is_rejected(reply, Reason.NOT_FOUND):
        return reply
    if run := await backend.history.get_run(command.run, steps=False):
        raise Problem(409, f'the run has ended with the status "{run.status}" and cannot be {done}')
    raise not_found("run", command.run)

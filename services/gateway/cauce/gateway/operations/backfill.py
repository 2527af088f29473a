"""Starts the runs that a schedule would have started in the past."""

import asyncio
import time
import uuid
from collections.abc import Iterator
from datetime import datetime
from itertools import islice, takewhile
from typing import Any, NamedTuple

from msgspec import field

from cauce.engine_client.api import Overloaded
from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import HOUR_MS, Request, Text, View, operation, to_ms
from cauce.gateway.problems import Problem, as_problem, expect, invalid, not_found
from cauce.gateway.roles import TokenScope
from cauce.records.backfill import StartBackfill
from cauce.records.commands import GetEntry, ListSchedules
from cauce.records.replies import RunAccepted, Schedules
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.triggers import GetTriggers, TriggerStates
from cauce.records.values import CatalogEntry, EntryKind, Origin
from cauce.service.clock import now_ms
from cauce.workflow.definition.compile import compile_deployed
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.levels import above_level
from cauce.workflow.trigger import Timed, trigger_types
from cauce.workflow.values import dumps, loads
from cauce.workflow.wording import show

MAX_INSTANTS = 10_000

_AT_A_TIME = 50
_PATIENCE_S = 40
_OVERLOAD_PAUSE_S = 0.5
_ON_ITS_WAY_MS = 60_000
"""For so long after a schedule has fired, that instant's run may not have reached history."""


class Backfill(Request, frozen=True, kw_only=True):
    workflow: Text
    since: datetime = field(name="from")
    to: datetime
    trigger: Text | None = None
    rerun: bool = False
    dry_run: bool = False


class Backfilled(View, frozen=True):
    runs: int
    instants: int


class _Schedule(NamedTuple):
    trigger: str
    """Empty for the workflow's own `schedule`."""
    timed: Timed[Any]
    config: Any


@operation(TokenScope.RUN, "POST /workflows/{workflow}/backfill", rpc="Backfill")
async def backfill(backend: Backend, request: Backfill) -> Backfilled:
    """Start a run for each past instant of a schedule that has had none."""
    if not await backend.has_reached(StartBackfill.format_level):
        raise Problem(409, above_level("a backfill", StartBackfill.format_level))
    if (entry := await backend.catalog.find(GetEntry(EntryKind.WORKFLOW, request.workflow), CATALOG_PARTITION)) is None:
        raise not_found("workflow", request.workflow)
    if not request.dry_run:
        backend.allowance.admit_bytes()
    schedule, instants = await backend.offload.run(entry.name, lambda: _instants(entry, request))
    taken = await _left_to_the_schedule(backend, entry.name, schedule, request.rerun)
    if not request.rerun:
        taken.update(await backend.history.instants_run(entry.name, schedule.trigger, instants))
    due = [instant for instant in instants if instant not in taken]
    return Backfilled(
        len(due) if request.dry_run else await _start(backend, entry, schedule, due, request), len(instants)
    )


def _instants(entry: CatalogEntry, request: Backfill) -> tuple[_Schedule, list[int]]:
    schedule = _choose(compile_deployed(loads(entry.body)), request.trigger)
    first_ms, last_ms = to_ms(request.since), to_ms(request.to)
    if first_ms <= 0:
        raise invalid("from", "expected a time after the start of 1970")
    if last_ms < first_ms:
        raise invalid("to", 'it lies before "from"')
    last_ms = min(last_ms, now_ms())

    def onward(after_ms: int | None) -> Iterator[int]:
        while after_ms is not None and (after_ms := schedule.timed.next_ms(schedule.config, after_ms)):
            yield after_ms

    ahead = onward(first_ms - 1 if first_ms <= last_ms else None)
    found = list(islice(takewhile(lambda each: each <= last_ms, ahead), MAX_INSTANTS + 1))
    if len(found) > MAX_INSTANTS:
        raise invalid("to", f"the period has more than {MAX_INSTANTS:,} instants; backfill it in parts")
    return schedule, found


def _choose(workflow: Workflow, id: str | None) -> _Schedule:
    schedules = {
        name: _Schedule(name, each.type.fires, each.config)
        for name, each in workflow.triggers.items()
        if isinstance(each.type.fires, Timed)
    }
    if id is None and (options := workflow.options).schedule:
        kind = trigger_types()["schedule"]
        fields = {"schedule": options.schedule, "timezone": options.timezone, "missedRuns": options.missed_runs}
        assert isinstance(kind.fires, Timed)
        return _Schedule("", kind.fires, kind.config.model_validate({"type": kind.type, **fields}))
    if not schedules and id is None:
        raise Problem(409, f"{workflow.name} has no schedule")
    if (chosen := next(iter(schedules)) if id is None and len(schedules) == 1 else id) not in schedules:
        names = ", ".join(schedules) or "it has none"
        raise invalid("trigger", f"expected one of the workflow's schedule triggers ({names}), found {show(id)}")
    return schedules[chosen]


async def _left_to_the_schedule(backend: Backend, workflow: str, schedule: _Schedule, rerun: bool) -> set[int]:
    """The instants that it is about to start itself, or has only just started."""
    if schedule.trigger:
        states = expect(await backend.call_home(GetTriggers(workflow)), TriggerStates).states
        marks = [(each.mark_ms, each.last_ms) for id, each in states.items() if id == schedule.trigger and each.due_ms]
    else:
        active = expect(await backend.call_home(ListSchedules()), Schedules).schedules
        marks = [(each.mark_ms, each.mark_ms) for each in active if each.workflow == workflow]
    if not marks:
        return set()
    [(mark_ms, fired_ms)], at_ms = marks, now_ms()
    owed = await backend.offload.run(workflow, lambda: schedule.timed.due(schedule.config, mark_ms, at_ms))
    return {*owed, *([fired_ms] if at_ms - fired_ms < _ON_ITS_WAY_MS and not rerun else [])}


async def _start(backend: Backend, entry: CatalogEntry, schedule: _Schedule, due: list[int], request: Backfill) -> int:
    """Oldest first. A key for each instant keeps two backfills at once from both starting it."""
    input, attempt = dumps(schedule.timed.input(schedule.config)), uuid.uuid4().hex if request.rerun else ""
    deadline_s, started = time.monotonic() + _PATIENCE_S, 0

    async def start(instant_ms: int) -> None:
        nonlocal started
        # One partition has all their receipts, and keeps them in order.
        command = StartBackfill(
            backend.starter.new_run_id(entry.name, "backfill"), entry.name, entry.version, input,
            origin=Origin(scheduled_ms=instant_ms), trigger=schedule.trigger,
            idempotency_key=f"\0{schedule.trigger} {instant_ms} {attempt}", idempotency_ttl_ms=HOUR_MS,
        )  # fmt: skip
        while True:
            try:
                accepted = expect(await backend.call_home(command), RunAccepted)
            except (Overloaded, Problem) as error:
                if as_problem(error).status != 429 or time.monotonic() > deadline_s:
                    raise
                await asyncio.sleep(_OVERLOAD_PAUSE_S)
            else:
                started += not accepted.existing
                return

    for first in range(0, len(due), _AT_A_TIME):
        ends = await asyncio.gather(*map(start, due[first : first + _AT_A_TIME]), return_exceptions=True)
        if error := next((each for each in ends if isinstance(each, Exception)), None):
            problem = as_problem(error)
            rest = "" if request.rerun else " Asking again starts the rest."
            detail = f"{started:,} of {len(due):,} runs were started. Of the next: {problem.detail}.{rest}"
            # A client takes 429 to mean that nothing was done.
            status = 503 if problem.status == 429 else problem.status
            raise Problem(status, detail, members={"runs": started}, in_doubt=True)
    return started

"""Schedules: when each fires next, and how it went the last time."""

import asyncio
from contextlib import suppress
from datetime import datetime
from itertools import islice

import msgspec
from msgspec import Struct

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Request, View, operation, to_time
from cauce.gateway.operations.run_views import RunSummary, summarize_run
from cauce.gateway.problems import expect
from cauce.gateway.roles import TokenScope
from cauce.history_client.errors import HistoryUnavailable, InvalidQuery
from cauce.history_client.views import Firing
from cauce.records import values
from cauce.records.commands import ListSchedules
from cauce.records.replies import Schedules
from cauce.records.routing import CATALOG_PARTITION
from cauce.service.clock import now_ms
from cauce.workflow import cron

_NEXT_TIMES = 5
_HISTORY_PATIENCE_S = 1


class ScheduleQuery(Request, frozen=True, kw_only=True):
    include_inactive: bool = False


class Schedule(View, frozen=True):
    workflow: str
    version: int
    schedule: str
    timezone: str
    missed_runs: str
    active: bool
    next_times: list[datetime]
    last_at: datetime | None
    last_run: RunSummary | None


class ScheduleList(View, frozen=True):
    schedules: list[Schedule]
    last_known: bool
    """False if history did not answer, so that a null `lastAt` tells nothing."""


class _Timing(Struct, rename="camel"):
    """The keys of a definition that make its schedule. Decoding only these skips the rest at little cost."""

    schedule: str | None = None
    timezone: str | None = None
    missed_runs: str | None = None


@operation(TokenScope.READ, "GET /schedules")
async def list_schedules(backend: Backend, request: ScheduleQuery) -> ScheduleList:
    """List the schedules, with their next times and their last runs."""
    found = expect(await backend.engines.call(CATALOG_PARTITION, ListSchedules()), Schedules).schedules
    active = {schedule.workflow for schedule in found}
    if request.include_inactive:
        found += tuple(await _inactive(backend, active))
    firings = await _last_firings(backend)
    shown = (
        _show(schedule, schedule.workflow in active, (firings or {}).get(schedule.workflow))
        for schedule in sorted(found, key=lambda schedule: schedule.workflow)
    )
    return ScheduleList(await asyncio.to_thread(lambda: list(shown)), firings is not None)


async def _inactive(backend: Backend, active: set[str]) -> list[values.Schedule]:
    """The engine keeps only the schedules that are on. The others are in their definitions alone."""
    inactive = []
    async for entry in backend.catalog.scan(values.EntryKind.WORKFLOW):
        if entry.name not in active and (timing := msgspec.json.decode(entry.body, type=_Timing)).schedule:
            zone, missed_runs = timing.timezone or "UTC", (timing.missed_runs or "latest").lower()
            inactive.append(values.Schedule(entry.name, entry.version, timing.schedule, zone, missed_runs, 0))
    return inactive


async def _last_firings(backend: Backend) -> dict[str, Firing] | None:
    # A replica that has yet to be upgraded does not know the query.
    with suppress(HistoryUnavailable, InvalidQuery, TimeoutError):
        async with asyncio.timeout(_HISTORY_PATIENCE_S):
            return await backend.history.last_firings()
    return None


def _show(schedule: values.Schedule, active: bool, last: Firing | None) -> Schedule:
    instants = islice(cron.instants(schedule.cron, schedule.timezone, now_ms()), _NEXT_TIMES) if active else ()
    return Schedule(
        workflow=schedule.workflow,
        version=schedule.version,
        schedule=schedule.cron,
        timezone=schedule.timezone,
        missed_runs=schedule.missed_runs,
        active=active,
        next_times=[to_time(instant_ms) for instant_ms in instants],
        last_at=to_time(last.scheduled_ms) if last else None,
        last_run=summarize_run(last.run) if last and last.run else None,
    )

"""Asks for a run at each instant of each schedule.

The catalog partition keeps a mark for each schedule and starts a run only for a later instant. So a scheduler
stores nothing, may ask twice, and may have any number of peers that ask for the same.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable

from msgspec.structs import replace
from prometheus_client import Gauge, Histogram

from cauce.engine_client.api import Engines, NoOwner, OutcomeUnknown, Overloaded
from cauce.logstream.records import Command, Reply
from cauce.records.commands import FireSchedule, ListSchedules
from cauce.records.replies import Done, Reason, Rejected, Schedules
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import Schedule
from cauce.workflow.cron import due_instants, next_instant

log = logging.getLogger(__name__)

SCHEDULES = Gauge("cauce_scheduler_schedules", "Active schedules")
LATENESS = Histogram("cauce_scheduler_lateness_seconds", "From an instant until the engine confirmed it")

_POLL_S = 30
_RETRY_S = 0.5
_LONGEST_SLEEP_S = 30
"""Sleeps are timed by another clock than instants are, which a suspended host or a corrected time sets apart."""


class Scheduler:
    def __init__(
        self, engines: Engines, clock: Callable[[], int], sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    ) -> None:
        self._engines = engines
        self._clock = clock
        self._sleep = sleep
        self._kept: dict[Schedule, asyncio.Task[None]] = {}
        """By the schedule without its mark."""
        self.ready = False
        """Whether it has read the list of schedules."""

    async def run(self) -> None:
        revision = -1
        async with asyncio.TaskGroup() as tasks:
            while True:
                reply = await self._ask(ListSchedules(revision), _POLL_S)
                if isinstance(reply, Schedules):
                    revision = reply.revision
                    self._update(reply.schedules, tasks)
                else:
                    await self._sleep(_RETRY_S)

    def _update(self, schedules: Iterable[Schedule], tasks: asyncio.TaskGroup) -> None:
        active = {replace(schedule, mark_ms=0): schedule for schedule in schedules}
        for key in self._kept.keys() - active.keys():
            self._kept.pop(key).cancel()
        for key in active.keys() - self._kept.keys():
            self._kept[key] = tasks.create_task(self._keep(active[key]))
        SCHEDULES.set(len(active))
        self.ready = True

    async def _keep(self, schedule: Schedule) -> None:
        mark_ms = schedule.mark_ms
        try:
            while True:
                # A clock that ran fast may have been corrected. The engine ignores an instant that it has had.
                mark_ms = min(mark_ms, now_ms := self._clock())
                if (instant_ms := next_instant(schedule.cron, schedule.timezone, mark_ms)) is None:
                    return
                if now_ms < instant_ms:
                    await self._sleep(min((instant_ms - now_ms) / 1000, _LONGEST_SLEEP_S))
                else:
                    mark_ms = await self._fire_due(schedule, mark_ms, now_ms)
        except (ValueError, KeyError) as error:
            # Such as a zone that the engine's host knows and this one does not. The other schedules go on.
            log.error("cannot keep the schedule of %s: %r", schedule.workflow, error)

    async def _fire_due(self, schedule: Schedule, mark_ms: int, now_ms: int) -> int:
        """Returns the time up to which the schedule owes nothing."""
        for instant_ms in due_instants(schedule.cron, schedule.timezone, schedule.missed_runs, mark_ms, now_ms):
            if not isinstance(await self._ask(FireSchedule(schedule.workflow, schedule.version, instant_ms)), Done):
                await self._sleep(_RETRY_S)
                return mark_ms
            LATENESS.observe((self._clock() - instant_ms) / 1000)
            mark_ms = instant_ms
        return now_ms

    async def _ask(self, command: Command, wait_s: float = 0) -> Reply | None:
        try:
            reply = await self._engines.call(CATALOG_PARTITION, command, wait_s)
        except (NoOwner, OutcomeUnknown, Overloaded) as error:
            log.warning("will try %s again: %r", command, error)
            return None
        # A stale schedule is no fault: the list that replaces it is on its way.
        if isinstance(reply, Rejected) and reply.reason not in (Reason.STALE, Reason.NOT_FOUND):
            log.error("the engine refused %s: %s", command, reply.message)
        return reply

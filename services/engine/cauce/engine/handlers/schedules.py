"""The catalog partition keeps each schedule's last instant, so any number of schedulers may ask for the next."""

from msgspec.structs import replace

from cauce.engine.state.tables import ONLY
from cauce.engine.topics import SCHEDULES_TOPIC
from cauce.engine.work import Work, handler
from cauce.records.catalog_events import ScheduleChanged, ScheduleFired
from cauce.records.commands import FireSchedule, ListSchedules, StartRun
from cauce.records.replies import Done, Reason, Schedules
from cauce.records.values import Origin, Schedule
from cauce.workflow.definition.options import WorkflowOptions

_CLOCK_TOLERANCE_MS = 5_000
"""How far ahead of this engine's clock an instant may be. A mark in the future silences its schedule until then."""
_FORGED_MARK_MS = 24 * 60 * 60 * 1000
"""A mark further ahead than this was left by a wrong clock."""


@handler
def list_schedules(work: Work, command: ListSchedules) -> None:
    schedules = _schedules(work)
    work.result.with_response(schedules, SCHEDULES_TOPIC if schedules.revision == command.known_revision else None)


@handler
def fire_schedule(work: Work, command: FireSchedule) -> None:
    schedule = work.tables.schedules.get(command.workflow)
    if schedule is None or schedule.version != command.version:
        work.reject(Reason.STALE, f"the schedule of {command.workflow!r} has changed")
        return
    if (ahead_ms := command.instant_ms - work.result.now_ms) > _CLOCK_TOLERANCE_MS:
        work.reject(
            Reason.INVALID, f"the instant is {ahead_ms // 1000:,} s ahead of the engine's clock; check the clocks"
        )
        return
    if command.instant_ms > schedule.mark_ms or _is_forged(work, schedule):
        work.result.append_record(ScheduleFired(command.workflow, command.instant_ms))
        id = work.new_run_id(command.workflow)
        work.send(StartRun(id, command.workflow, 0, b"{}", origin=Origin(scheduled_ms=command.instant_ms)))
    work.result.with_response(Done())


def update_schedule(work: Work, name: str, version: int, options: WorkflowOptions | None) -> None:
    before = work.tables.schedules.get(name)
    after = None
    if options is not None and options.schedule and options.active_schedule:
        # A new schedule owes no past instants, but an edit elsewhere in the workflow loses none.
        same = before is not None and (before.cron, before.timezone) == (options.schedule, options.timezone)
        mark_ms = before.mark_ms if before and same and not _is_forged(work, before) else work.result.now_ms
        after = Schedule(name, version, options.schedule, options.timezone, options.missed_runs, mark_ms)
    if before or after:
        work.result.append_record(ScheduleChanged(name, after))
        work.result.notify(SCHEDULES_TOPIC, _schedules(work))


def _schedules(work: Work) -> Schedules:
    revision, names = work.tables.scheduled.get(ONLY) or (0, ())
    work.tables.schedules.prefetch(names)
    stored = (work.tables.schedules[name] for name in names)
    now_ms = work.result.now_ms
    return Schedules(
        revision, tuple(replace(each, mark_ms=now_ms) if _is_forged(work, each) else each for each in stored)
    )


def _is_forged(work: Work, schedule: Schedule) -> bool:
    return schedule.mark_ms > work.result.now_ms + _FORGED_MARK_MS

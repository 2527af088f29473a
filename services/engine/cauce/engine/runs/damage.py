"""A run that cannot even be failed is set aside: it ends with no look at its steps, and what is found of it goes."""

from contextlib import suppress

from cauce.engine.appliers.damage import scopes_found
from cauce.engine.runs import ending, family
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.tables import job_id
from cauce.engine.work import Work
from cauce.records.flow_events import RunBanned, RunPurged, StrayDropped
from cauce.records.values import Failure, RunStatus, StepRef, Verdict


def set_aside(live: LiveRun, failure: Failure) -> None:
    if not live.header.stopped:
        ending.conclude(live, RunStatus.ERROR, b"null", failure, Verdict.UNREPEATABLE)
        if not can_purge(live.work):
            live.emit(RunBanned(live.id))
    if can_purge(live.work):
        purge(live)


def can_purge(work: Work) -> bool:
    return work.tables.level >= RunPurged.format_level


def purge(live: LiveRun) -> None:
    for id, scope in scopes_found(live.tables, live.id):
        for step_id, step in scope.open.items():
            with suppress(Exception):
                WAITS[step.waiting.kind].let_go(live, StepRef(live.id, id, step_id, step.attempt), step)
        scope = live.scope(id)
        family.stop_children(live, [*scope.queue, *(step.token for step in scope.open.values())], resumable=False)
    live.emit(RunPurged(live.id))


def drop_stray(work: Work, step: StepRef, due_ms: int = 0) -> None:
    """Word has come for a step that is not open. As a rule its job or timer has gone too; if not, it must."""
    tables, id = work.tables, job_id(step.step, step.attempt)
    if not can_purge(work) or tables.runs.get(step.run) is not None:
        return
    if tables.has_timer(due_ms, f"step/{step.step}") if due_ms else tables.jobs.get(id) or tables.tasks.get(id):
        work.result.append_record(StrayDropped(step, due_ms))

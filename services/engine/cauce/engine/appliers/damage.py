"""Removes what is left of a damaged run. Nothing here may count on the state being whole."""

from contextlib import suppress

from cauce.engine.appliers.registry import applier
from cauce.engine.appliers.runs import discard_run, remember_id
from cauce.engine.appliers.tasks import withdraw_task
from cauce.engine.state.tables import ONLY, Tables, job_id
from cauce.engine.state.values import Scope
from cauce.records.flow_events import RunBanned, RunPurged, StrayDropped
from cauce.records.values import ROOT_SCOPE


@applier
def run_banned(tables: Tables, event: RunBanned) -> None:
    tables.banned.put(ONLY, (*(tables.banned.get(ONLY) or ()), event.run))


@applier
def run_purged(tables: Tables, event: RunPurged) -> None:
    for id, scope in scopes_found(tables, event.run):
        for step_id, step in scope.open.items():
            _drop(tables, step_id, step.attempt, step.waiting.due_ms)
            tables.loops.delete(f"{event.run}/{step_id}")
        tables.scopes.delete(f"{event.run}/{id}")
    run = tables.runs[event.run]
    remember_id(tables, event.run, run, run.status, run.due_ms)
    discard_run(tables, event.run, run)
    if banned := tables.banned.get(ONLY):
        tables.banned.put(ONLY, tuple(each for each in banned if each != event.run) or None)


@applier
def stray_dropped(tables: Tables, event: StrayDropped) -> None:
    _drop(tables, event.step.step, event.step.attempt, event.due_ms)


def scopes_found(tables: Tables, run: str) -> list[tuple[int, Scope]]:
    found: dict[int, Scope] = {}
    wanted = [ROOT_SCOPE]
    while wanted:
        tables.scopes.prefetch(f"{run}/{id}" for id in wanted)
        scopes = {id: scope for id in wanted if id not in found and (scope := tables.scopes.get(f"{run}/{id}"))}
        found |= scopes
        steps = [f"{run}/{step}" for scope in scopes.values() for step in scope.open]
        tables.loops.prefetch(steps)
        wanted = [id for key in steps if (loop := tables.loops.get(key)) for id in loop.active]
    return list(found.items())


def _drop(tables: Tables, step: int, attempt: int, due_ms: int) -> None:
    id = job_id(step, attempt)
    if due_ms:
        tables.clear_timer(due_ms, f"step/{step}")
    if tables.jobs.get(id) is not None:
        tables.jobs.withdraw(id)
    if tables.tasks.get(id) is not None:
        with suppress(KeyError):
            withdraw_task(tables, id)

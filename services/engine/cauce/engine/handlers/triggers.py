"""Triggers that fire by themselves. Each has a timer on its workflow's partition, so it fires once."""

from typing import Any

from msgspec.structs import replace

from cauce.engine.runs.polls import Poll, start_triggered
from cauce.engine.state.tables import digest
from cauce.engine.work import Work, handler
from cauce.logstream.records import LevelRaised
from cauce.records.commands import CancelRun
from cauce.records.triggers import FireTrigger, GetTriggers, TriggerSet, TriggerState, TriggerStates
from cauce.records.values import EntryKind
from cauce.workflow.trigger import Timed, Trigger, Watched
from cauce.workflow.values import Json, dumps

_STARTS_PER_COMMAND = 10
_WRONG_CLOCK_MS = 24 * 60 * 60 * 1000
"""A mark further ahead than this was left by one."""


@handler
def get_triggers(work: Work, command: GetTriggers) -> None:
    states = work.tables.triggers.get(command.workflow) or {}
    rules = (id for id, state in states.items() if state.revision)
    incidents = {id: work.tables.incidents.get(f"{command.workflow}/{id}") or () for id in rules}
    work.result.with_response(TriggerStates(states, incidents))


@handler
def fire_trigger(work: Work, command: FireTrigger) -> None:
    name, id = command.workflow, command.trigger
    state = (work.tables.triggers.get(name) or {}).get(id)
    if state is None or state.due_ms != command.due_ms:
        return
    body = work.tables.body(EntryKind.WORKFLOW, name)
    assert body is not None
    type, config, _ = work.environment.compiled(body).triggers[id]
    if isinstance(type.fires, Timed):
        work.result.append_record(TriggerSet(name, id, _start_due(work, command, type.fires, config, state)))
    else:
        Poll(work, name, id).go_on()


def update_triggers(work: Work, name: str, body: bytes | None) -> None:
    """The workflow has been deployed, or deleted."""
    if work.home_of(name) != work.context.partition or not work.environment.fires_triggers:
        return
    # Compiling is spared for the many that have none.
    workflow = work.environment.compiled(body) if body and b'"triggers"' in body else None
    before = (work.tables.triggers.get(name) if work.tables.level >= 2 else None) or {}
    triggers = {id: each for id, each in workflow.triggers.items() if each.type.fires} if workflow else {}
    if triggers and work.tables.level < TriggerSet.format_level:
        # The catalog has the level, so the word to raise it is on its way here too.
        work.result.append_record(LevelRaised(TriggerSet.format_level))
    for id in {**before, **triggers}:
        old = before.get(id)
        new = (
            _updated(work, old, triggers[id], workflow.document["triggers"][id])
            if workflow and id in triggers
            else None
        )
        if new != old:
            work.result.append_record(TriggerSet(name, id, new))
            if old is not None and old.poll:
                work.send(CancelRun(old.poll))


def _updated(work: Work, old: TriggerState | None, trigger: Trigger, written: Json) -> TriggerState:
    fires, config, now_ms = trigger.type.fires, trigger.config, work.result.now_ms
    assert fires is not None
    basis, whole = digest(dumps([trigger.type.type, fires.basis(config)])), digest(dumps(written))
    if old is None or old.basis != basis or old.mark_ms > now_ms + _WRONG_CLOCK_MS:
        old = TriggerState(basis, "", mark_ms=now_ms)
    elif old.written == whole:
        return old
    if isinstance(fires, Watched):
        return replace(old, written=whole, check_ms=now_ms if config.active else 0, revision=work.result.position)
    due_ms = fires.next_ms(config, old.mark_ms) if isinstance(fires, Timed) else now_ms
    return replace(old, written=whole, due_ms=(config.active and due_ms) or 0, poll="", sifting=None)


def _start_due(work: Work, command: FireTrigger, timed: Timed[Any], config: Any, state: TriggerState) -> TriggerState:
    now_ms = max(work.result.now_ms, command.due_ms)
    instants = timed.due(config, state.mark_ms, now_ms)
    for instant_ms in (started := instants[:_STARTS_PER_COMMAND]):
        start_triggered(work, command.workflow, command.trigger, dumps(timed.input(config)), instant_ms)
    if started:
        state = replace(state, last_ms=started[-1], last_runs=1)
    mark_ms = started[-1] if len(started) < len(instants) else now_ms
    return replace(state, mark_ms=mark_ms, due_ms=timed.next_ms(config, mark_ms) or 0)

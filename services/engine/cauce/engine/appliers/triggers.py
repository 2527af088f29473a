"""The state of triggers."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import ONLY, Tables
from cauce.records.alerts import IncidentsSet
from cauce.records.triggers import AnswerKept, FireTrigger, KeysSeen, RunTriggered, TriggerSet

KEY_BYTES = 12


@applier
def run_triggered(tables: Tables, event: RunTriggered) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], trigger=event.trigger))


@applier
def trigger_set(tables: Tables, event: TriggerSet) -> None:
    states, key, after = (
        dict(tables.triggers.get(event.workflow) or {}),
        f"{event.workflow}/{event.trigger}",
        event.state,
    )
    if (before := states.pop(event.trigger, None)) is not None:
        if before.due_ms:
            tables.clear_timer(before.due_ms, f"trigger/{key}")
        if after is None or after.basis != before.basis:
            tables.seen_keys.delete(key)
            tables.incidents.delete(key)
        if before.sifting and not (after and after.sifting):
            tables.poll_answers.delete(key)
    if after is not None:
        states[event.trigger] = after
        if after.due_ms:
            tables.set_timer(after.due_ms, f"trigger/{key}", FireTrigger(event.workflow, event.trigger, after.due_ms))
    tables.triggers.put(event.workflow, states or None)
    if bool(before and before.check_ms) != bool(after and after.check_ms):
        rules = set(tables.alert_rules.get(ONLY) or ()) ^ {(event.workflow, event.trigger)}
        tables.alert_rules.put(ONLY, tuple(sorted(rules)) or None)


@applier
def incidents_set(tables: Tables, event: IncidentsSet) -> None:
    tables.incidents.put(f"{event.workflow}/{event.trigger}", event.incidents or None)


@applier
def answer_kept(tables: Tables, event: AnswerKept) -> None:
    tables.poll_answers.put(f"{event.workflow}/{event.trigger}", event.answer)


@applier
def keys_seen(tables: Tables, event: KeysSeen) -> None:
    key, newest = f"{event.workflow}/{event.trigger}", dict.fromkeys(split_keys(event.digests))
    older = [each for each in split_keys(tables.seen_keys.get(key) or b"") if each not in newest]
    tables.seen_keys.put(key, b"".join([*older, *newest][-event.keep :]))


def split_keys(digests: bytes) -> list[bytes]:
    return [digests[start : start + KEY_BYTES] for start in range(0, len(digests), KEY_BYTES)]

"""Sessions at their home, and a run's claims on them."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables, digest
from cauce.records.routing import compound_key
from cauce.records.sessions import ExpireSession, Session, SessionLineChanged, SessionsClaimed, SessionSet


@applier
def session_set(tables: Tables, event: SessionSet) -> None:
    id = digest(compound_key(event.workflow, event.key))
    before, after = tables.sessions.get(id) or Session(), event.value
    end = before.first + len(before.sizes)
    for number in range(before.first, end if after is None else after.first):
        tables.session_entries.delete(f"{id}/{number}")
    if event.entry:
        tables.session_entries.create(f"{id}/{end}", event.entry)
    if before.expires_ms:
        tables.clear_timer(before.expires_ms, f"session/{id}")
    if after is None:
        tables.sessions.delete(id)
    else:
        tables.sessions.put(id, after)
        tables.set_timer(after.expires_ms, f"session/{id}", ExpireSession(event.workflow, event.key, after.expires_ms))


@applier
def session_line_changed(tables: Tables, event: SessionLineChanged) -> None:
    if event.applicant is None:
        tables.session_lines.remove(event.session, event.holder)
    else:
        tables.session_lines.push(event.session, event.holder, event.applicant)


@applier
def sessions_claimed(tables: Tables, event: SessionsClaimed) -> None:
    tables.runs.put(event.run, replace(tables.runs[event.run], claims=event.claims))

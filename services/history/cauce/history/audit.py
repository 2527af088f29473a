"""The audit trail: storing it, reading it, and dropping what is past its retention."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Raw

from cauce.history.answers.paging import Key, Number, page_size, read_token, write_token
from cauce.history.answers.reads import Snapshot
from cauce.history.storage.rows import Connection, as_key, encode
from cauce.history_client.queries import ListAudit
from cauce.history_client.views import Page
from cauce.records.audit import AuditEntry, Outcome
from cauce.service.queries import load_queries

_SQL = load_queries(Path(__file__).with_name("audit.sql"))
_PRUNED_AT_ONCE = 5_000


async def write_audit(connection: Connection, entries: Iterable[AuditEntry]) -> None:
    # In the order of their ids, so that two partitions' writers cannot deadlock.
    latest = {each.id: each for each in sorted(entries, key=lambda e: (e.id, e.outcome is not Outcome.UNKNOWN))}
    if rows := [
        (e.at_ms, e.id, *map(as_key, (e.namespace, e.actor, e.action, e.target)), e.outcome.value, encode(e))
        for e in latest.values()
    ]:
        await connection.execute(_SQL["put"], [list(column) for column in zip(*rows, strict=True)])


async def list_audit(snapshot: Snapshot, query: ListAudit) -> Page[Raw]:
    limit = page_size(query.page_size)
    last_ms, last_id = read_token(query.page_token, tuple[Number, Key]) if query.page_token else (query.until_ms, "")
    wanted = {"actor": query.actor, "action": query.action, "target": query.target}
    place = {"since_ms": query.since_ms, "last_ms": last_ms, "last_id": last_id, "limit": limit + 1}
    keys = {name: text and as_key(text) for name, text in wanted.items()}
    rows = await snapshot.rows("audit", {"namespaces": query.namespaces, **keys, **place})
    token = write_token(*rows[limit - 1][:2]) if len(rows) > limit else ""
    return Page([Raw(entry) for _, _, entry in rows[:limit]], token)


async def prune_audit(connection: Connection, cutoff_ms: int) -> None:
    while (await connection.execute(_SQL["prune"], [cutoff_ms, _PRUNED_AT_ONCE])).rowcount == _PRUNED_AT_ONCE:
        pass

"""Stores entries of the journal, each exactly once: a partition's cursor moves in the transaction of its rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psycopg
from prometheus_client import Counter

from cauce.history.audit import write_audit
from cauce.history.ingest.batch import Batch
from cauce.history.ingest.fold import RunFold
from cauce.history.ingest.tables import NewRows
from cauce.history.storage.indexes import Indexes
from cauce.history.storage.packs import unpack
from cauce.history.storage.rows import Connection, RunRow, as_key, encode
from cauce.history.storage.writing import writing
from cauce.journal_client.api import Entry
from cauce.service.database import Pool
from cauce.service.queries import load_queries

_SQL = load_queries(Path(__file__).with_name("writer.sql"))

_COLUMN_TYPES = {
    "runs": ["int8", "int8", "int8", "int4", "text", "text", "text", "text", "text", "bytea", "bytea", "bytea"],
    "segments": ["int8", "int8", "bool", "text", "bytea", "bytea", "bytea"],
    "blobs": ["int8", "text", "bytea"],
    "traces": ["int8", "int8", "int8", "text", "bytea"],
}

RUNS_STORED = Counter("cauce_history_runs", "Runs that this replica has entered into history")


class Cursor(NamedTuple):
    generation: int
    last_index: int


class Stored(NamedTuple):
    """Where the cursor was, and where it is."""

    found_index: int
    last_index: int


class Writer:
    """A replica that has held a cursor in silence for `frozen_after_s` is disconnected by the one that it blocks."""

    def __init__(self, pool: Pool, frozen_after_s: float = 5) -> None:
        self._pool = pool
        self._frozen_after_s = frozen_after_s

    async def cursor(self, partition: int, generation: int) -> Cursor:
        """The partition's cursor. A new one starts in the given generation."""
        async with writing(self._pool) as connection:
            while not (row := await (await connection.execute(_SQL["cursor"], [partition])).fetchone()):
                await connection.execute(_SQL["register"], [partition, generation])
            return Cursor(*row)

    async def skip_to(self, partition: int, index: int) -> None:
        async with writing(self._pool) as connection:
            await connection.execute(_SQL["note_gap"])
            await connection.execute(_SQL["move_cursor"], {"partition": partition, "index": index})

    async def store(self, partition: int, entries: Sequence[Entry]) -> Stored:
        """Store those entries that continue from the cursor."""
        ids_recur = False
        async with writing(self._pool) as connection:
            while True:
                try:
                    async with connection.transaction():
                        return await _store(connection, partition, entries, ids_recur)
                except psycopg.errors.UniqueViolation:
                    if ids_recur:
                        raise
                    ids_recur = True
                except psycopg.errors.LockNotAvailable:
                    await connection.execute(_SQL["evict_frozen"], [self._frozen_after_s])


async def _store(connection: Connection, partition: int, entries: Sequence[Entry], ids_recur: bool) -> Stored:
    await connection.execute(_SQL["begin"])
    [(stored_index,)] = await (await connection.execute(_SQL["lock_cursor"], [partition])).fetchall()
    if not entries[0].index - 1 <= stored_index < entries[-1].index:
        return Stored(stored_index, stored_index)
    batch = Batch(partition, (entry for entry in entries if entry.index > stored_index))
    await _write_runs(connection, batch, ids_recur)
    await _write_catalog(connection, batch)
    await write_audit(connection, batch.audit)
    await _write_approvals(connection, batch)
    await connection.execute(_SQL["move_cursor"], {"partition": partition, "index": entries[-1].index})
    if batch.firings:
        rows = [(workflow, *firing) for workflow, firing in batch.firings.items()]
        await connection.execute(_SQL["put_firings"], [list(column) for column in zip(*rows, strict=True)])
    if activity := batch.activity.columns():
        await connection.execute(_SQL["add_activity"], activity)
    if usage := batch.activity.usage_columns():
        await connection.execute(_SQL["add_usage"], usage)
    RUNS_STORED.inc(len(batch.started))
    return Stored(stored_index, entries[-1].index)


async def _write_runs(connection: Connection, batch: Batch, ids_recur: bool) -> None:
    started = {fold.run: fold for fold in batch.started.values()}
    found: dict[str, RunRow] = {}
    # Looking every new id up would be costly, and only those that callers chose are likely to have a past.
    if keys := [*batch.continued, *(started if ids_recur else batch.chosen_ids)]:
        cursor = await connection.execute(_SQL["take_runs"], [keys], binary=True)
        found = {row.id: row for row in map(RunRow._make, await cursor.fetchall())}
    continued = {key: RunFold.load(found[key], batch.activity) for key in batch.continued if key in found}
    await _load_open_steps(connection, batch, continued)
    for fold in continued.values():
        batch.catch_up(fold)
    if restarted := list(found.keys() & started.keys()):
        await connection.execute(_SQL["erase_runs"], {"runs": restarted})
    rows, indexes = NewRows(), Indexes()
    for fold in (continued | started).values():
        rows.add(fold)
        fold.index(indexes)
    await _copy(connection, "runs", rows.runs)
    await _copy(connection, "segments", rows.segments)
    await _copy(connection, "blobs", rows.blobs)
    await _copy(connection, "traces", rows.traces)
    if claims := list(batch.claims.rows(set(batch.continued) - found.keys())):
        await connection.execute(_SQL["put_claims"], [list(column) for column in zip(*claims, strict=True)])
    await indexes.write(connection)


async def _load_open_steps(connection: Connection, batch: Batch, folds: dict[str, RunFold]) -> None:
    wanted = [(run, step) for run, fold in folds.items() if fold.head.segmented for step in batch.steps_of(run)]
    if wanted:
        columns = [list(column) for column in zip(*wanted, strict=True)]
        cursor = await connection.execute(_SQL["take_open_steps"], columns, binary=True)
        for run, step, attempts, pool in await cursor.fetchall():
            folds[run].open[step] = unpack(attempts, pool)


async def _copy(connection: Connection, table: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        async with connection.cursor() as cursor, cursor.copy(_SQL[f"copy_{table}"]) as copy:
            copy.set_types(_COLUMN_TYPES[table])
            for row in rows:
                await copy.write_row(row)


async def _write_catalog(connection: Connection, batch: Batch) -> None:
    for name, entry in batch.definitions.items():
        if entry:
            await connection.execute(_SQL["put_definition"], [name, entry.version, entry.created_ms, entry.body])
        else:
            await connection.execute(_SQL["delete_definition"], {"name": name})
    for name, settings in batch.namespaces.items():
        if settings:
            await connection.execute(_SQL["put_namespace"], [name, settings.retention_ms, bool(settings.stored_bytes)])
        else:
            await connection.execute(_SQL["delete_namespace"], [name])
    if rows := [(*key, *change) for key, change in batch.variables.items()]:
        await connection.execute(_SQL["change_variables"], [list(column) for column in zip(*rows, strict=True)])


async def _write_approvals(connection: Connection, batch: Batch) -> None:
    if batch.approvals or batch.forgotten:
        await connection.execute(_SQL["close_approvals"], [list(batch.approvals), batch.forgotten])
    opened = ((id, each) for id, each in batch.approvals.items() if each is not None)
    if rows := [(id, as_key(each.step.run), each.workflow, each.opened_ms, encode(each)) for id, each in opened]:
        await connection.execute(_SQL["open_approvals"], [list(column) for column in zip(*rows, strict=True)])

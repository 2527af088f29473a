"""Makes the runs that the first release stored as easy to find as the others."""

import asyncio
import logging
from pathlib import Path
from typing import Any

import msgspec
import psycopg

from cauce.history.storage.cancellation import cancelled
from cauce.history.storage.indexes import Indexes, failure_row
from cauce.history.storage.rows import Connection, decode_head, decode_origin
from cauce.history.storage.writing import writing
from cauce.records.values import Failure, Origin
from cauce.service.database import Pool
from cauce.service.queries import load_queries

log = logging.getLogger(__name__)

BATCH_RUNS = 1_000

_SQL = load_queries(Path(__file__).with_name("reindexer.sql"))
_PAUSE_S = 0.02
_INTERVAL_S = 30

_decode_failure = msgspec.msgpack.Decoder(Failure).decode


async def keep_indexed(pool: Pool) -> None:
    while not cancelled():
        try:
            await reindex(pool)
        except psycopg.Error as error:
            log.warning("cannot index the runs of an earlier release just now: %s", error)
        await asyncio.sleep(_INTERVAL_S)


async def reindex(pool: Pool) -> None:
    """To the end of one pass, if one is due. Writers wait during each batch, so that no run changes under it."""
    async with writing(pool) as connection:
        [(more,)] = await (await connection.execute(_SQL["is_due"])).fetchall()
    while more and not cancelled():
        async with writing(pool) as connection, connection.transaction():
            await connection.execute(_SQL["hold_writers"])
            await connection.execute(_SQL["begin_pass"])
            place = await (await connection.execute(_SQL["place"])).fetchone()
            more = place is not None and await _index_batch(connection, place[0])
        await asyncio.sleep(_PAUSE_S)


async def _index_batch(connection: Connection, after: str) -> bool:
    rows = await (await connection.execute(_SQL["runs"], [after, BATCH_RUNS], binary=True)).fetchall()
    last = rows[-1][0] if len(rows) == BATCH_RUNS else None
    await connection.execute(_SQL["clear"], {"after": after, "last": last})
    await (await _indexes_of(connection, rows)).write(connection)
    await (connection.execute(_SQL["move_on"], [last]) if last else connection.execute(_SQL["end_pass"]))
    return last is not None


async def _indexes_of(connection: Connection, rows: list[tuple[Any, ...]]) -> Indexes:
    heads = {row[0]: decode_head(row[6]) for row in rows}
    large = {run: head.whole_failure for run, head in heads.items() if head.whole_failure is not None}
    blobs = await connection.execute(_SQL["blobs"], [list(large), list(large.values())], binary=True)
    failures = {run: _decode_failure(data) for run, _, data in await blobs.fetchall()}
    indexes = Indexes()
    for run, workflow, version, started_ms, ended_ms, status, _, failed in rows:
        head = heads[run]
        indexes.tag(run, started_ms, head.tags or {})
        # Only a request makes an origin large enough for a blob.
        origin = decode_origin(head.origin) if isinstance(head.origin, bytes) else Origin(b"{}")
        indexes.note_origin(run, workflow, started_ms, status, head.trigger, origin)
        if failed and (failure := failures.get(run, head.failure)):
            indexes.failures[run] = failure_row(run, workflow, version, started_ms, ended_ms, failure)
    return indexes

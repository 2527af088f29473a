"""Reads a statement's rows into a dataset, as they come."""

import asyncio
from collections.abc import Callable

import psycopg
from psycopg import generators, pq
from psycopg.adapt import Transformer

from cauce.effects.sql.catalog import shapes_of
from cauce.effects.sql.connections import Connection
from cauce.effects.sql.containers import describe
from cauce.effects.sql.conversion import BUILT_IN, array_reader
from cauce.effects.sql.results import ROWS_PER_CHUNK, column_names, load_rows
from cauce.effects.sql.statement import Statement
from cauce.effects.stored import masked_lines
from cauce.file_store.writer import TRANSFER_BYTES
from cauce.workflow.datasets import Dataset
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json

_CHUNKS_PER_TURN = 8


async def stream_rows(connection: Connection, statement: Statement, context: EffectContext) -> Json:
    """Sends the statement too. Its dataset is durable before its transaction commits."""
    description = await describe(connection, statement)
    if not description.nfields:
        raise NodeError(ErrorType.SQL_ERROR, "`stream` takes a statement that gives rows")
    readers = await _array_readers(connection, description)
    # The node's own timeout still holds, and counts from the last rows that were stored.
    await connection.execute("SET LOCAL statement_timeout = 0")
    await context.reserve(TRANSFER_BYTES)
    async with context.files.new_dataset() as writer:
        texts, types = [each.text for each in statement.parameters], [each.type for each in statement.parameters]
        connection.pgconn.send_query_params(statement.sql(), texts, types)
        connection.pgconn.set_chunked_rows_mode(ROWS_PER_CHUNK)
        await connection.wait(generators.send(connection.pgconn))
        transformer, failure, chunks = Transformer(connection), None, 0
        while result := await connection.wait(generators.fetch(connection.pgconn)):
            if result.status == pq.ExecStatus.FATAL_ERROR:
                failure = psycopg.errors.error_from_result(result)
            elif result.status == pq.ExecStatus.TUPLES_CHUNK:
                await writer.write(masked_lines(_with_arrays(load_rows(result, transformer), readers), context))
                if not (chunks := chunks + 1) % _CHUNKS_PER_TURN:
                    await asyncio.sleep(0)  # Fetching never waits while the server is ahead.
        if failure:
            raise failure
        await writer.seal()
    return Dataset(writer.id, writer.rows).to_json()


async def _array_readers(connection: Connection, description: pq.abc.PGresult) -> dict[str, Callable[[bytes], Json]]:
    """For arrays of the database's own types. It cannot be asked about them in the middle of a result."""
    types = {name: description.ftype(column) for column, name in enumerate(column_names(description))}
    shapes = await shapes_of(connection, {oid for oid in types.values() if not BUILT_IN.get(oid)})
    arrays = {name: shape for name, oid in types.items() if (shape := shapes.get(oid)) and shape.is_array}
    return {name: array_reader(shape.base, shape.delimiter) for name, shape in arrays.items()}


def _with_arrays(rows: list[Json], readers: dict[str, Callable[[bytes], Json]]) -> list[Json]:
    for name, read in readers.items():
        for row in rows:
            row[name] = None if row[name] is None else read(row[name].encode())
    return rows

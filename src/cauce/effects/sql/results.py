"""Reads what a statement gives, a chunk of rows at a time, so that an endless result is cut off."""

import asyncio
from itertools import repeat

import psycopg
from psycopg import generators, pq
from psycopg.adapt import Transformer

from cauce.effects.columns import distinct_names
from cauce.effects.sql.catalog import shapes_of
from cauce.effects.sql.connections import Connection
from cauce.effects.sql.conversion import BUILT_IN, array_reader
from cauce.effects.threads import off_loop
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, check_size, encode_payload

ROWS_PER_CHUNK = 64
_SMALL_ROWS = 1_000


async def receive(connection: Connection, context: EffectContext) -> Json:
    """The result of the last statement that was sent."""
    connection.pgconn.set_chunked_rows_mode(ROWS_PER_CHUNK)
    await connection.wait(generators.send(connection.pgconn))
    transformer = Transformer(connection)
    output: Json = {"rowCount": 0}
    types: dict[str, int] = {}
    rows: list[Json] = []
    size_bytes = 0
    failure = None
    while result := await connection.wait(generators.fetch(connection.pgconn)):
        match result.status:
            case pq.ExecStatus.TUPLES_CHUNK:
                if rows:
                    await asyncio.sleep(0)  # Fetching never waits while the server is ahead.
                chunk = load_rows(result, transformer)
                size_bytes += (chunk_bytes := len(encode_payload(chunk, context.limits)))
                check_size(size_bytes, context.limits)
                await context.reserve(chunk_bytes)
                rows += chunk
            case pq.ExecStatus.TUPLES_OK:
                types = {name: result.ftype(column) for column, name in enumerate(column_names(result))}
                output, rows, size_bytes = rows, [], 0
            case pq.ExecStatus.COMMAND_OK if result.command_status == b"BEGIN":
                pass  # See `kept_in_transaction`.
            case pq.ExecStatus.COMMAND_OK | pq.ExecStatus.EMPTY_QUERY:
                output, types = {"rowCount": result.command_tuples or 0}, {}
            case pq.ExecStatus.FATAL_ERROR:
                failure = psycopg.errors.error_from_result(result)
            case _:
                raise NodeError(ErrorType.SQL_ERROR, "COPY to or from the client is not supported")
    if failure:
        raise failure
    await _read_unknown_arrays(connection, output, types)
    return output


def column_names(result: pq.abc.PGresult) -> list[str]:
    return distinct_names([(result.fname(column) or b"").decode() for column in range(result.nfields)])


def load_rows(result: pq.abc.PGresult, transformer: psycopg.abc.Transformer) -> list[Json]:
    names = column_names(result)
    transformer.set_pgresult(result)
    # No Python code runs for a row.
    return list(map(dict, map(zip, repeat(names), transformer.load_rows(0, result.ntuples, tuple))))


async def _read_unknown_arrays(connection: Connection, rows: list[Json], types: dict[str, int]) -> None:
    """The database's own types have come as text. It is asked only about those whose text could be an array's."""
    unsure = {name: oid for name, oid in types.items() if not BUILT_IN.get(oid) and _could_be_array(rows, name)}
    shapes = await shapes_of(connection, set(unsure.values()))
    for name, oid in unsure.items():
        if (shape := shapes.get(oid)) and shape.is_array:
            await off_loop(_read_arrays, rows, name, shape.base, shape.delimiter, small=len(rows) <= _SMALL_ROWS)


def _could_be_array(rows: list[Json], name: str) -> bool:
    first = next((row[name] for row in rows if row[name] is not None), None)
    return isinstance(first, str) and first.endswith("}")


def _read_arrays(rows: list[Json], name: str, item_type: int, delimiter: str) -> None:
    read = array_reader(item_type, delimiter)
    for row in rows:
        if row[name] is not None:
            row[name] = read(row[name].encode())

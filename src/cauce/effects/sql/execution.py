"""Runs the statement of a `sql` node in a transaction of its own."""

import re
from collections.abc import Sequence

import psycopg
from psycopg import generators, pq
from psycopg.adapt import Transformer

from cauce.effects.columns import distinct_names
from cauce.effects.lookup import require_credential
from cauce.effects.sql.connections import Connection, Connections
from cauce.effects.sql.conversion import TEXT, UNTYPED, to_parameter
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, check_size, encode_payload

_MAY_PASS = ("08", "25006", "40", "53", "55006", "55P03", "57", "58")
"""SQLSTATE prefixes: connection, read-only after a failover, deadlock, resources, locks, shutdown, I/O."""
_ROWS_PER_CHUNK = 64
_PARAMETER = re.compile(r"\$(\d+)")


async def execute(query: str, values: Sequence[Json], credential_name: str, context: EffectContext) -> Json:
    credential = await require_credential(context, credential_name, ("postgres",), ErrorType.SQL_ERROR)
    connections = await context.shared(Connections)
    parameters = [to_parameter(value) for value in values]
    while True:
        try:
            async with connections.transaction(credential["url"], context) as connection:
                _send(connection, query, parameters)
                return await _receive(connection, context)
        except psycopg.Error as error:
            if not _settle_type(error, parameters):
                raise _failure(error) from None


def _settle_type(error: psycopg.Error, parameters: list[tuple[bytes | None, int]]) -> bool:
    """Where nothing gives text a type, as in `$1 IS NULL`, Postgres takes a literal as text but refuses a parameter."""
    if not isinstance(error, psycopg.errors.IndeterminateDatatype):
        return False
    named = _PARAMETER.search(error.diag.message_primary or "")
    index = int(named[1]) - 1 if named else -1
    if not 0 <= index < len(parameters) or parameters[index][1] != UNTYPED:
        return False
    parameters[index] = (parameters[index][0], TEXT)
    return True


def _send(connection: Connection, query: str, parameters: Sequence[tuple[bytes | None, int]]) -> None:
    """Below psycopg's cursors, which either hold a whole result in memory or refuse a statement that has none."""
    if parameters:
        texts, types = zip(*parameters, strict=True)
        connection.pgconn.send_query_params(query.encode(), texts, types)
    else:
        connection.pgconn.send_query(query.encode())  # This form takes several statements.
    connection.pgconn.set_chunked_rows_mode(_ROWS_PER_CHUNK)


async def _receive(connection: Connection, context: EffectContext) -> Json:
    """The result of the last statement."""
    limits = context.limits
    await connection.wait(generators.send(connection.pgconn))
    transformer = Transformer(connection)
    output: Json = {"rowCount": 0}
    rows: list[Json] = []
    size_bytes = 0
    failure = None
    while result := await connection.wait(generators.fetch(connection.pgconn)):
        match result.status:
            case pq.ExecStatus.TUPLES_CHUNK:
                chunk = _load_rows(result, transformer)
                size_bytes += (chunk_bytes := len(encode_payload(chunk, limits)))
                check_size(size_bytes, limits)
                await context.reserve(chunk_bytes)
                rows += chunk
            case pq.ExecStatus.TUPLES_OK:
                output, rows, size_bytes = rows, [], 0
            case pq.ExecStatus.COMMAND_OK | pq.ExecStatus.EMPTY_QUERY:
                output = {"rowCount": result.command_tuples or 0}
            case pq.ExecStatus.FATAL_ERROR:
                failure = psycopg.errors.error_from_result(result)
            case _:
                raise NodeError(ErrorType.SQL_ERROR, "COPY to or from the client is not supported")
    if failure:
        raise failure
    return output


def _load_rows(result: pq.abc.PGresult, transformer: psycopg.abc.Transformer) -> list[Json]:
    names = distinct_names([(result.fname(column) or b"").decode() for column in range(result.nfields)])
    transformer.set_pgresult(result)
    return transformer.load_rows(0, result.ntuples, lambda values: dict(zip(names, values, strict=True)))


def _failure(error: psycopg.Error) -> NodeError:
    state, diag = error.sqlstate, error.diag
    message = diag.message_primary or " ".join(str(error).split())
    if state is None:
        return NodeError(ErrorType.SQL_ERROR, message, retryable=isinstance(error, psycopg.OperationalError))
    details = {
        "sqlState": state,
        "detail": diag.message_detail,
        "hint": diag.message_hint,
        "constraint": diag.constraint_name,
    }
    return NodeError(
        ErrorType.TIMEOUT if isinstance(error, psycopg.errors.QueryCanceled) else ErrorType.SQL_ERROR,
        message,
        {key: value for key, value in details.items() if value},
        retryable=state.startswith(_MAY_PASS),
    )

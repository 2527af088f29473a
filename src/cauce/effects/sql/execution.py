"""Runs the statement of a `sql` node in a transaction of its own."""

from collections.abc import Sequence
from functools import lru_cache

import psycopg

from cauce.effects.lookup import require_credential
from cauce.effects.sql.address import check_address, trusting
from cauce.effects.sql.connections import Connection, Connections, kept_in_transaction, may_end_transaction
from cauce.effects.sql.containers import settle_containers
from cauce.effects.sql.places import places_in
from cauce.effects.sql.results import receive
from cauce.effects.sql.statement import Statement
from cauce.effects.sql.streaming import stream_rows
from cauce.effects.stored import with_rows
from cauce.effects.threads import off_loop
from cauce.file_store.ids import names_a_file
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext
from cauce.workflow.values import MISSING, Json, dumps

_MAY_PASS = ("08", "25006", "40", "53", "55006", "55P03", "57", "58")
"""SQLSTATE prefixes: connection, read-only after a failover, deadlock, resources, locks, shutdown, I/O."""
_SHORT_QUERY_CHARS = 10_000

_places_in_short = lru_cache(maxsize=256)(places_in)
_check_address = lru_cache(maxsize=256)(check_address)


async def execute(
    query: str, values: Sequence[Json], credential_name: str, context: EffectContext, streams: bool = False
) -> Json:
    execution = _Execution(context, streams)
    try:
        if names_a_file(dumps(values)):
            values = [await with_rows(value, context) for value in values]
        return await execution.run(query, values, await _address(credential_name, context))
    except NodeError as error:
        error.refused = not execution.may_have_committed
        raise


async def _address(credential_name: str, context: EffectContext) -> str:
    credential = await require_credential(context, credential_name, ("postgres",), ErrorType.SQL_ERROR)
    try:
        # One that was stored unchecked would show pieces of its password in libpq's errors.
        address = _check_address(credential["url"])
    except ValueError as error:
        raise NodeError(ErrorType.SQL_ERROR, f"the url of the credential {credential_name!r}: {error}") from None
    return await trusting(address, credential["caCertificate"], context) if "caCertificate" in credential else address


class _Execution:
    def __init__(self, context: EffectContext, streams: bool) -> None:
        self._context = context
        self._streams = streams
        self.may_have_committed = False

    async def run(self, query: str, values: Sequence[Json], url: str) -> Json:
        short = len(query) <= _SHORT_QUERY_CHARS
        statement = await off_loop(_statement, query, values, self._context.limits, small=short)
        mended: psycopg.Error | None = None
        while True:
            try:
                return await self._try(statement, url)
            except psycopg.Error as error:
                small = short and statement.is_small
                if self.may_have_committed or not await off_loop(statement.mend, error, small=small):
                    # If mending did not help, the first complaint is the one about what the author wrote.
                    cause = mended if mended and isinstance(error, psycopg.ProgrammingError) else error
                    raise _failure(cause) from None
                if not isinstance(error, psycopg.errors.IndeterminateDatatype | psycopg.errors.AmbiguousParameter):
                    mended = mended or error

    async def _try(self, statement: Statement, url: str) -> Json:
        connections = await self._context.shared(Connections)
        output: Json = MISSING
        try:
            async with connections.transaction(url, self._context) as connection:
                if any(parameter.is_open for parameter in statement.parameters):
                    await settle_containers(connection, statement, self._context)
                if self._streams:
                    output = await stream_rows(connection, statement, self._context)
                else:
                    self._send(connection, statement)
                    output = await receive(connection, self._context)
        except psycopg.Error as error:
            self.may_have_committed |= output is not MISSING and not _is_refusal(error)
            raise
        return output

    def _send(self, connection: Connection, statement: Statement) -> None:
        """Below psycopg's cursors, which either hold a whole result in memory or refuse a statement that has none."""
        sql = statement.sql()
        if parameters := statement.parameters:
            texts, types = [each.text for each in parameters], [each.type for each in parameters]
            connection.pgconn.send_query_params(sql, texts, types)
        else:
            self.may_have_committed = may_end_transaction(sql)
            connection.pgconn.send_query(kept_in_transaction(sql))  # This form takes several statements.


def _statement(query: str, values: Sequence[Json], limits: Limits) -> Statement:
    find = _places_in_short if len(query) <= _SHORT_QUERY_CHARS else places_in
    return Statement(query, find(query) if values else (), values, limits)


def _is_refusal(error: psycopg.Error) -> bool:
    """Whether the database itself answered a COMMIT with no. Otherwise the answer may only have been lost."""
    return error.diag.severity_nonlocalized == "ERROR" and not (error.sqlstate or "08").startswith(("08", "40003"))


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

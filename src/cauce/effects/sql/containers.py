"""Writes each list and file as the type that its place in the statement takes, which Postgres is asked for."""

import psycopg
from psycopg import generators, pq

from cauce.effects.files import File, is_file, is_stored
from cauce.effects.sql.catalog import Shape, shapes_of
from cauce.effects.sql.connections import Connection
from cauce.effects.sql.conversion import BYTEA, JSON, JSON_TYPES, UNTYPED, to_bytes
from cauce.effects.sql.literals import array_item
from cauce.effects.sql.statement import Parameter, Statement
from cauce.effects.stored import Loader
from cauce.effects.threads import off_loop
from cauce.file_store.ids import names_a_file
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, dumps


async def settle_containers(connection: Connection, statement: Statement, context: EffectContext) -> None:
    shapes = await _ask_shapes(connection, statement)
    if spread := [each for each, shape in shapes.items() if each.can_spread and not _takes_list(shape)]:
        for parameter in spread:
            parameter.is_spread = True
        shapes = await _ask_shapes(connection, statement)
    small, loader = statement.is_small, Loader(context)
    for parameter, shape in shapes.items():
        value, is_list = parameter.value, isinstance(parameter.value, list)
        if shape.base == BYTEA and names_a_file(parameter.text or b""):
            value, small = await _loaded(value, loader), False
        if is_list and shape.is_array:
            parameter.text = to_bytes(await off_loop(_array, value, shape, small=small))
        elif shape.base == BYTEA and not shape.is_array:
            parameter.text = to_bytes(await off_loop(_file_bytes, value, small=small))
        elif is_list and shape.is_text:
            await _refuse_comparison(connection, statement, parameter)


async def _loaded(value: Json, loader: Loader) -> Json:
    if isinstance(value, list):
        return [await _loaded(item, loader) for item in value]
    return (await loader.load(value, "query")).to_json() if is_stored(value) else value


def _takes_list(shape: Shape) -> bool:
    return shape.is_array or shape.base in JSON_TYPES


async def describe(connection: Connection, statement: Statement) -> pq.abc.PGresult:
    """The types of its parameters and columns."""
    await _parse(connection, statement)
    connection.pgconn.send_describe_prepared(b"")
    return await _result(connection)


async def _ask_shapes(connection: Connection, statement: Statement) -> dict[Parameter, Shape]:
    description = await describe(connection, statement)
    types = {each: description.param_type(index) for index, each in enumerate(statement.parameters) if each.is_open}
    shapes = await shapes_of(connection, set(types.values()))
    return {parameter: shapes[oid] for parameter, oid in types.items()}


async def _refuse_comparison(connection: Connection, statement: Statement, parameter: Parameter) -> None:
    """A list may be stored or passed on as JSON text, but `sku <> $1` would be true of every row.

    With the type `json` it can still be assigned to text, and no operator compares it.
    """
    parameter.type = JSON
    try:
        async with connection.transaction():
            await _parse(connection, statement)
    except psycopg.ProgrammingError as error:
        if error.diag.source_function == "op_error":
            raise NodeError(
                ErrorType.SQL_ERROR,
                "a list stands where one text is expected: write `in ({{list}})` with nothing else in the brackets, "
                "`{{list}}::text[]` for an array, or `{{list}}::text` for its JSON",
            ) from None
        parameter.type = UNTYPED


async def _parse(connection: Connection, statement: Statement) -> None:
    connection.pgconn.send_prepare(b"", statement.sql(), [parameter.type for parameter in statement.parameters])
    await _result(connection)


async def _result(connection: Connection) -> pq.abc.PGresult:
    result: pq.abc.PGresult = (await connection.wait(generators.execute(connection.pgconn)))[0]
    if result.status == pq.ExecStatus.FATAL_ERROR:
        raise psycopg.errors.error_from_result(result)
    return result


def _array(items: list[Json], shape: Shape) -> str:
    return "{" + shape.delimiter.join([_item(item, shape) for item in items]) + "}"


def _item(item: Json, shape: Shape) -> str:
    if item is None:
        return "NULL"
    if shape.base in JSON_TYPES:
        text = dumps(item).decode()
    elif isinstance(item, list):
        return _array(item, shape)
    elif not isinstance(item, dict):
        text = to_text(item)
    elif shape.base == BYTEA:
        text = _file_bytes(item)
    else:
        raise NodeError(
            ErrorType.SQL_ERROR,
            "a list of objects stands where plain values are expected: take one field, as in {{rows.map(r => r.id)}}",
        )
    return f'"{array_item(text)}"'


def _file_bytes(value: Json) -> str:
    if not is_file(value):
        raise NodeError(ErrorType.SQL_ERROR, "bytea takes a file or text, not a list or another object")
    return "\\x" + File.from_json(value, "query").content.hex()

"""What the database says of a type, which may be one of its own: an enum, a domain, or an array of either."""

from collections.abc import Iterable
from typing import NamedTuple

from cauce.effects.sql.connections import Connection
from cauce.effects.sql.conversion import BUILT_IN

_TEXT_TYPES = ("text", "varchar", "bpchar", "name", '"char"')
_DESCRIBE = """
    WITH RECURSIVE steps (asked, type, is_array, depth) AS (
        SELECT asked, asked, false, 0 FROM pg_catalog.unnest(%s::pg_catalog.oid[]) asked
        UNION ALL
        SELECT asked, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, is_array OR typtype <> 'd', depth + 1
        FROM steps JOIN pg_catalog.pg_type ON oid = type
        WHERE typtype = 'd' OR (typinput = 'pg_catalog.array_in'::pg_catalog.regproc AND NOT is_array)
    )
    SELECT DISTINCT ON (asked) asked, type, is_array, typcategory = 'S', typdelim
    FROM steps JOIN pg_catalog.pg_type ON oid = type ORDER BY asked, depth DESC
"""


class Shape(NamedTuple):
    """For an array, the other fields are those of its items."""

    base: int
    """The type under any domains."""
    is_array: bool
    is_text: bool
    delimiter: str


async def shapes_of(connection: Connection, types: Iterable[int]) -> dict[int, Shape]:
    shapes, unknown = {}, []
    for oid in types:
        if info := BUILT_IN.get(oid):
            shapes[oid] = Shape(info.oid, oid == info.array_oid, info.name in _TEXT_TYPES, info.delimiter)
        else:
            unknown.append(oid)
    if unknown:
        cursor = await connection.execute(_DESCRIBE, [unknown])
        shapes |= {asked: Shape(*shape) for asked, *shape in await cursor.fetchall()}
    return shapes

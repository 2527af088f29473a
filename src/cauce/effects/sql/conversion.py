"""Converts between JSON values and Postgres's, losing nothing."""

import math
import re
from collections.abc import Callable
from itertools import chain

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader, Transformer
from psycopg.types import TypeInfo
from psycopg.types.string import TextLoader

from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, loads

BUILT_IN = psycopg.postgres.types
UNTYPED = 0
TEXT, JSON, BYTEA = (BUILT_IN[name].oid for name in ("text", "json", "bytea"))
JSON_TYPES = (JSON, BUILT_IN["jsonb"].oid)
_NATIVE = ("bool", "int2", "int4", "int8", "oid")
_WHOLE_HOURS = re.compile(r"(?<=:\d\d)((?:\.\d+)?[+-]\d\d)$")


def to_parameter(value: Json) -> tuple[bytes | None, int]:
    """A value's text and type, which are those of the same value written as a literal."""
    if value is None:
        return None, UNTYPED
    name = "bool" if isinstance(value, bool) else _number_type(value) if isinstance(value, int | float) else None
    return to_bytes(to_text(value)), BUILT_IN[name].oid if name else UNTYPED


def to_bytes(text: str) -> bytes:
    if "\0" in text:
        raise NodeError(ErrorType.SQL_ERROR, "a value holds a NUL character, which Postgres cannot store as text")
    return text.encode()


def natural_array_type(items: list[Json]) -> int:
    """The type of ARRAY[…] with these items as literals."""
    while (kinds := {type(item) for item in items} - {type(None)}) == {list}:
        items = list(chain.from_iterable(filter(None, items)))
    if kinds == {int}:
        name = _number_type(max(max(item, ~item) for item in items if item is not None))
    elif kinds & {dict, list}:
        name = "jsonb"
    else:
        name = "text" if str in kinds or not kinds else "bool" if bool in kinds else "numeric"
    return BUILT_IN[name].array_oid


def array_reader(item_type: int, delimiter: str) -> Callable[[bytes], Json]:
    """For an array type that psycopg does not know."""
    item = BUILT_IN.get(item_type)
    if item is None or item.oid != item_type:
        item = BUILT_IN[TEXT]
    adapters = AdaptersMap(JSON_ADAPTERS)
    TypeInfo(item.name, item.oid, item.array_oid, delimiter=delimiter).register(adapters)
    return Transformer(adapters).get_loader(item.array_oid, psycopg.pq.Format.TEXT).load


def _number_type(number: float) -> str:
    if isinstance(number, float) or not -(2**63) <= number < 2**63:
        return "numeric"
    return "int4" if -(2**31) <= number < 2**31 else "int8"


class _FloatLoader(Loader):
    def load(self, data: Buffer) -> float | str:
        number = float(bytes(data))
        return number if math.isfinite(number) else str(data, "ascii")


class _JsonLoader(Loader):
    def load(self, data: Buffer) -> Json:
        return loads(data)


class _TimeLoader(Loader):
    """Works on the text, since Python's datetime has no `infinity` and no year past 9999."""

    def load(self, data: Buffer) -> str:
        return _WHOLE_HOURS.sub(r"\1:00", str(data, "ascii").replace(" ", "T", 1))


def _json_adapters() -> AdaptersMap:
    """A type that JSON lacks stays the text that Postgres wrote, in arrays too."""
    adapters = AdaptersMap(psycopg.adapters)
    for info in BUILT_IN:
        if info.name not in _NATIVE:
            adapters.register_loader(info.oid, TextLoader)
    for names, loader in (
        (("float4", "float8"), _FloatLoader),
        (("json", "jsonb"), _JsonLoader),
        (("timestamp", "timestamptz", "timetz"), _TimeLoader),
    ):
        for name in names:
            adapters.register_loader(name, loader)
    return adapters


JSON_ADAPTERS = _json_adapters()

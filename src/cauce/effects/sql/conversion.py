"""Converts between JSON values and Postgres's, losing nothing."""

import math
import re

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.types.string import TextLoader

from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, loads

_TYPES = psycopg.postgres.types
UNTYPED = 0
TEXT = _TYPES["text"].oid
_NATIVE = ("bool", "int2", "int4", "int8", "oid")
_WHOLE_HOURS = re.compile(r"(?<=:\d\d)((?:\.\d+)?[+-]\d\d)$")


def to_parameter(value: Json) -> tuple[bytes | None, int]:
    """A value's text and type, which are those of the same value written as a literal."""
    if value is None:
        return None, UNTYPED
    text = to_text(value)
    if "\0" in text:
        raise NodeError(ErrorType.SQL_ERROR, "a value holds a NUL character, which Postgres cannot store as text")
    if isinstance(value, bool):
        return text.encode(), _TYPES["bool"].oid
    if isinstance(value, int | float):
        bits = value.bit_length() if isinstance(value, int) else math.inf
        return text.encode(), _TYPES["int4" if bits < 32 else "int8" if bits < 64 else "numeric"].oid
    return text.encode(), UNTYPED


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
    for info in _TYPES:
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

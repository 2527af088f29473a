"""Describes every type that is stored or passes between services. As a script, it prints that as JSON.

It also runs on the last release's code, so it imports only what that has too.
"""

import json
from importlib import import_module
from typing import get_args
from unittest.mock import MagicMock

from msgspec import Struct, inspect

from cauce.engine.state.tables import Tables
from cauce.logstream.records import Command, Event, Query, Record, Reply, Value
from cauce.records.codec import CODEC

_LOOSE_STRUCTS = [
    "cauce.history_client.queries",
    "cauce.history_client.views",
    "cauce.history.storage.contents",
    "cauce.history.storage.packs",
    "cauce.rehearsal_client.messages",
    "cauce.gateway.tokens",
]


def shapes():
    """By the names under which they are stored or sent. A class that is only ever part of another may be renamed."""
    found = {}
    events = get_args(get_args(CODEC._transaction.type)[2])[0]
    for any_record in (CODEC._command.type, CODEC._reply.type, events):
        for record in get_args(any_record):
            found |= record_shape(record)
    for struct in _defined_in(_LOOSE_STRUCTS, Struct):
        found[f"struct {struct.__name__}"] = {"level": None, "shape": shape(struct)}
    found.pop("struct Caller", None)  # In the first release, a base of `StoredToken`. It is never stored itself.

    def declare(name, value_type, *_, level=1, read_once=False):
        found.update(table_shape(name, value_type, level))
        return MagicMock()

    Tables(MagicMock(table=declare, agenda=declare, lanes=declare))
    return found


def record_shape(record):
    role = next(base for base in (Query, Command, Event, Reply, Record) if issubclass(record, base))
    return {f"{role.__name__.lower()} {record.__name__}": {"level": _level(record), "shape": shape(record)}}


def table_shape(name, value_type, level=1):
    return {f"table {name}": {"level": level, "shape": shape(value_type)}}


def shape(annotation):
    return _describe(inspect.type_info(annotation), ())


def _describe(info, around):
    def each(*parts):
        return [_describe(part, around) for part in parts]

    kind = type(info).__name__.removesuffix("Type")
    match info:
        case inspect.StructType() if info.cls not in around:
            return _struct(info, (*around, info.cls))
        case inspect.EnumType():
            return {"kind": kind, "members": {member.name: member.value for member in info.cls}}
        case inspect.LiteralType():
            return {"kind": kind, "members": {repr(value): value for value in info.values}}
        case inspect.UnionType():
            return {"kind": kind, "parts": sorted(each(*info.types), key=lambda part: (part["kind"], part.get("tag")))}
        case inspect.TupleType():
            return {"kind": kind, "parts": each(*info.item_types)}
        case inspect.DictType():
            return {"kind": kind, "parts": each(info.key_type, info.value_type)}
        case inspect.CollectionType():
            return {"kind": kind, "parts": each(info.item_type)}
    return {"kind": "Recursion" if kind == "Struct" else kind}


def _struct(info, around):
    cls = getattr(info.cls, "__origin__", info.cls)
    return {
        "kind": "Array" if info.array_like else "Map",
        "name": cls.__name__,
        "tag": info.tag or "",
        "level": _level(cls),
        "strict": info.forbid_unknown_fields,
        "released_fields": getattr(cls, "released_fields", None),
        "fields": [
            {"name": field.encode_name, "required": field.required, "shape": _describe(field.type, around)}
            for field in info.fields
        ],
    }


def _level(cls):
    return getattr(cls, "format_level", 1) if issubclass(cls, Value) else None


def _defined_in(modules, base):
    for module in modules:
        for member in vars(import_module(module)).values():
            if isinstance(member, type) and issubclass(member, base) and member.__module__ == module:
                yield member


if __name__ == "__main__":
    print(json.dumps(shapes()))

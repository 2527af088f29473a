"""Converts between protobuf messages and the operations' requests and views, whose fields have the same names.

A message field `x_json` holds the JSON text of the field `x`, and the enum value `RUN_STATUS_ERROR` is "error".
"""

from collections.abc import MutableSequence
from datetime import UTC
from typing import Any

from google.protobuf.descriptor import EnumDescriptor, FieldDescriptor
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from msgspec import Raw, Struct
from msgspec.structs import asdict

from cauce.gateway.problems import invalid
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, parse_json


def request_fields(message: Message, limits: Limits) -> dict[str, Json]:
    """The fields that are set, under the names that REST gives them."""
    fields = {}
    for field, value in message.ListFields():
        try:
            fields[field.json_name.removesuffix("Json")] = _read(field, value, limits)
        except (ValueError, OverflowError) as error:
            raise invalid(field.name, str(error)) from None
    return fields


def _read(field: FieldDescriptor, value: Any, limits: Limits) -> Json:
    if field.name.endswith("_json"):
        return parse_json(value, limits)
    if field.name == "definition":
        return value.encode()
    if field.enum_type:
        known = field.enum_type.values_by_number.get(value)
        return known.name.removeprefix(_prefix(field.enum_type)).lower() if known else value
    if isinstance(value, Duration):
        return value.ToNanoseconds() / 1e9
    if isinstance(value, Timestamp):
        return value.ToDatetime(UTC)
    if isinstance(value, Message):
        return request_fields(value, limits)
    return list(value) if isinstance(value, MutableSequence) else value


def message_fields(view: Struct, descriptor: Any) -> dict[str, Any]:
    """Arguments for the constructor of the message that `descriptor` describes."""
    fields: dict[str, Any] = {}
    for name, value in asdict(view).items():
        if value is None:
            continue
        if isinstance(value, Raw):
            fields[f"{name}_json"] = bytes(value)
        elif isinstance(value, list):
            fields[name] = [_write(descriptor.fields_by_name[name], member) for member in value]
        else:
            fields[name] = _write(descriptor.fields_by_name[name], value)
    return fields


def _write(field: FieldDescriptor, value: Any) -> Any:
    if isinstance(value, Struct):
        return message_fields(value, field.message_type)
    return _prefix(field.enum_type) + value.upper() if field.enum_type else value


def _prefix(enum: EnumDescriptor) -> str:
    name: str = enum.values_by_number[0].name
    return name.removesuffix("UNSPECIFIED")

"""Lets a state value of level 1 have more fields at later levels.

msgspec writes every field, and a reader at level 1 refuses the extra ones. So they are cut off for as long as the
partition is at level 1, and read back as their defaults.
"""

from typing import ClassVar

from msgspec import Struct
from msgspec.structs import astuple

from cauce.logstream.codec import encode
from cauce.logstream.records import Value


class Extended(Value, frozen=True, forbid_unknown_fields=False):
    """A state value of level 1 that has gained trailing fields. At level 1 they keep their defaults."""

    released_fields: ClassVar[int]
    """How many fields it has at level 1."""


def encode_for_level_1(value: object) -> bytes:
    return encode(_cut(value))


def _cut(value: object) -> object:
    if isinstance(value, Extended):
        return [_cut(field) for field in astuple(value)[: value.released_fields]]
    if isinstance(value, Struct) and value.__struct_config__.tag is None:
        return [_cut(field) for field in astuple(value)]
    if type(value) is tuple:
        return [_cut(item) for item in value]
    if type(value) is dict:
        return {key: _cut(item) for key, item in value.items()}
    return value

"""A stored file's id. It is text that nothing else looks like, so that a search of the log finds whatever names one."""

import re
import secrets

_PREFIX = "cauce-file-"
ID_PATTERN = f"{_PREFIX}[0-9a-f]{{32}}"

_MARK = _PREFIX.encode()
_ID = re.compile(ID_PATTERN)
_ID_IN_BYTES = re.compile(ID_PATTERN.encode())


def new_id(number: int | None = None) -> str:
    return f"{_PREFIX}{secrets.randbits(128) if number is None else number:032x}"


def is_id(value: object) -> bool:
    return isinstance(value, str) and _ID.fullmatch(value) is not None


def names_a_file(data: bytes) -> bool:
    return _MARK in data and _ID_IN_BYTES.search(data) is not None


def ids_in(data: bytes) -> set[str]:
    return {found.decode() for found in _ID_IN_BYTES.findall(data)}

"""A filter as the parameters of `finding.sql`."""

import re
from typing import Any

import msgspec

from cauce.history.storage.indexes import as_searched
from cauce.history.storage.rows import as_key, encode
from cauce.history_client.views import RunFilter
from cauce.records.names import qualified
from cauce.records.tags import MAX_TAG_CHARACTERS
from cauce.records.values import Origin, RunStatus

_SHORTEST_ID_START = 4
_OPEN = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.WAITING)
_NO_REQUEST = encode(Origin()).partition(b"null")[0] + b"null"
"""How an origin without a request begins. It is not valid UTF-8, so nothing else in a head looks like it."""
_FIRST_ATTEMPT_AT = b",[[0,%b,"
"""How a pack names the node of its first attempt."""

_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9 _.,:@-]+")
_END_OF_ID = re.compile(r"…?([0-9a-f]{8})")
"""As the console shortens one."""


def parameters_of(wanted: RunFilter) -> dict[str, Any]:
    tags = [(as_key(name), _tag_value(value)) for name, value in wanted.tags]
    return {
        "statuses": [status.value for status in _statuses(wanted)],
        "namespace": wanted.namespace,
        "workflow": _key(wanted.workflow),
        "version": wanted.version,
        "error_type": _key(wanted.error_type),
        "parent": _key(wanted.parent),
        "drafts": wanted.include_drafts,
        "since_ms": wanted.since_ms,
        "until_ms": wanted.until_ms,
        "ended_since_ms": wanted.ended_since_ms,
        "ended_until_ms": wanted.ended_until_ms,
        "ids": None if wanted.runs is None else list(map(as_key, wanted.runs)),
        "by_failure": wanted.by_failure,
        "cause": _key(wanted.cause),
        "node": _key(wanted.node),
        "http_status": wanted.http_status,
        "error_text": wanted.error_text and as_searched(wanted.error_text),
        "tag_names": [name for name, _ in tags] or None,
        "tag_values": [value for _, value in tags] or None,
        "trigger": _key(wanted.trigger),
        "trigger_tagged": True,
        "no_request": _NO_REQUEST,
        "open_at": None if wanted.waiting_at is None else _FIRST_ATTEMPT_AT % msgspec.json.encode(wanted.waiting_at),
        **dict.fromkeys(("last_ms", "last_id", "shown", "named")),
        "packs": False,
        **_search(wanted.search, wanted.namespace),
    }


def _statuses(wanted: RunFilter) -> list[RunStatus]:
    failed = wanted.by_failure or wanted.error_type is not None
    return [
        status
        for status in RunStatus
        if wanted.status in (None, status)
        and (not failed or status is RunStatus.ERROR)
        and (not (wanted.only_open or wanted.waiting_at is not None) or status in _OPEN)
    ]


def _search(given: str | None, namespace: str) -> dict[str, Any]:
    """An input is stored as it was sent, so `10.5` may stand there as `10.50`, and `é` as `\\u00e9`."""
    text = (given or "").replace("\0", "\ufffd")
    quoted = msgspec.json.encode(text).decode()
    if number := _NUMBER.fullmatch(text):
        plain = literal = number[1] + (number[2] or "").rstrip("0").rstrip(".")
    else:
        plain, literal = max(_NEVER_ESCAPED.findall(text), key=len, default=""), quoted
    name, colon, value = text.partition(":")
    end_of_id = _END_OF_ID.fullmatch(text)
    return {
        "values": None if given is None else f'{{"text": {quoted}, "number": {text if number else quoted}}}',
        "plain": plain.encode(),
        "literal": literal.encode(),
        "id": as_key(qualified(namespace, text)),
        "id_start": qualified(namespace, text) if len(text) >= _SHORTEST_ID_START else None,
        "id_end": end_of_id and end_of_id[1],
        "tag_text": _tag_value(text),
        "named_tag": name if colon and name else None,
        "named_value": _tag_value(value),
        "named_values": [_tag_value(text), _tag_value(value)],
    }


def _key(text: str | None) -> str | None:
    return text and as_key(text)


def _tag_value(text: str) -> str:
    return as_key(text.strip()[:MAX_TAG_CHARACTERS])

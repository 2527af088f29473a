"""The rows by which runs are found: their tags, their failures, and the instants that they were for."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from cauce.history.storage.rows import Connection, as_key, encode
from cauce.records.names import beside
from cauce.records.triggers import started_by
from cauce.records.values import Failure, Origin, RunStatus
from cauce.service.queries import load_queries

TRIGGER_TAG = ""
UNTAGGED_TRIGGERS = ("webhook", "api", "subworkflow")
"""Most runs have one of these, which their own rows tell apart."""

_SQL = load_queries(Path(__file__).with_name("indexes.sql"))
_MESSAGE_CHARACTERS = 2_000
_CAUSE_DIGITS = 12


class FailureRow(NamedTuple):
    started_ms: int
    ended_ms: int
    version: int
    http_status: int | None
    run: str
    cause: str
    workflow: str
    node: str
    error_type: str
    child: str | None
    message: str


class _Inner(Struct):
    details: msgspec.Raw = msgspec.Raw(b"null")


class _Details(Struct, rename="camel"):
    """Those of a request that was answered, or of a child that failed."""

    status: Annotated[int, Meta(ge=100, le=999)] | None = None
    workflow_id: str | None = None
    error: _Inner | None = None


_decode_details = msgspec.json.Decoder(_Details).decode


def as_searched(text: str) -> str:
    return text[:_MESSAGE_CHARACTERS].replace("\0", "\ufffd").casefold()


def failure_row(run: str, workflow: str, version: int, started_ms: int, ended_ms: int, failure: Failure) -> FailureRow:
    status, child = _read_details(failure.details)
    child = child and as_key(beside(run, child))
    kind = workflow, as_key(failure.node), as_key(failure.type)
    cause = sha256(encode((*kind, status))).hexdigest()[:_CAUSE_DIGITS]
    return FailureRow(started_ms, ended_ms, version, status, run, cause, *kind, child, as_searched(failure.message))


def _read_details(json: bytes) -> tuple[int | None, str | None]:
    """The HTTP status and the child. A `fail` node or a plug-in may give details of any shape."""
    with suppress(msgspec.DecodeError, RecursionError):
        details = _decode_details(json)
        if details.workflow_id and details.error:
            return _read_details(bytes(details.error.details))[0], details.workflow_id
        return details.status, None
    return None, None


class Indexes:
    """Changes to those tables. Runs and workflows are named by their keys."""

    def __init__(self) -> None:
        self.failures: dict[str, FailureRow | None] = {}
        """None for a run that is failed no longer."""
        self._tags: dict[tuple[str, str], tuple[str, int]] = {}
        self._instants: dict[tuple[str, str, int], bool] = {}

    def tag(self, run: str, started_ms: int, tags: Mapping[str, str]) -> None:
        for name, value in tags.items():
            self._tags[run, name] = as_key(value), started_ms

    def note_origin(
        self, run: str, workflow: str, started_ms: int, status: str, trigger: str | None, origin: Origin
    ) -> None:
        if trigger or started_by(origin) not in UNTAGGED_TRIGGERS:
            self.tag(run, started_ms, {TRIGGER_TAG: trigger or started_by(origin)})
        if origin.scheduled_ms:
            self._instants[workflow, trigger or "", origin.scheduled_ms] = status != RunStatus.SKIPPED

    async def write(self, connection: Connection) -> None:
        await _for_all(connection, "put_tags", (key + value for key, value in self._tags.items()))
        await _for_all(connection, "delete_failures", ((run,) for run, row in self.failures.items() if row is None))
        await _for_all(connection, "put_failures", filter(None, self.failures.values()))
        await _for_all(connection, "change_instants", ((*key, ran) for key, ran in self._instants.items()))


async def _for_all(connection: Connection, query: str, rows: Iterable[Sequence[object]]) -> None:
    if columns := [list(column) for column in zip(*rows, strict=True)]:
        await connection.execute(_SQL[query], columns)

"""Who did what. The audit trail passes through any partition's log on its way to history, and leaves no state."""

from enum import StrEnum
from typing import Self

from msgspec.structs import replace

from cauce.logstream.records import Command, Event, Growable, Query, Reply
from cauce.records.commands import PutEntry
from cauce.records.homes import ToCatalog

WHOLE_CLUSTER = ""
"""The `namespace` of what concerns none in particular, such as a sign-in."""


class Outcome(StrEnum):
    UNKNOWN = "unknown"
    """It was about to be done, and nothing more is known."""
    DONE = "done"
    FAILED = "failed"
    DENIED = "denied"


class AuditEntry(Growable, frozen=True):
    id: str
    at_ms: int
    namespace: str
    actor: str
    via: str
    actor_id: str
    action: str
    target: str
    details: bytes = b"{}"
    outcome: Outcome = Outcome.UNKNOWN


class RecordAudit(Growable, Command, frozen=True):
    """Answers `Done`. Of the entries with one id, in whatever order they come, the one with an outcome stands."""

    entry: AuditEntry | None

    @property
    def idempotent(self) -> bool:
        return True

    def logged(self) -> Self:
        return replace(self, entry=None)


class AuditRecorded(Growable, Event, frozen=True):
    entry: AuditEntry


class PutAuthored(Growable, PutEntry, frozen=True):
    """A workflow's new version commits together with its author."""

    author: str = ""


class VersionAuthored(Growable, Event, frozen=True):
    workflow: str
    version: int
    author: str


class GetAuthors(Growable, ToCatalog, Query, frozen=True):
    """Answers `Authors`."""

    workflow: str
    versions: tuple[int, ...]


class Authors(Growable, Reply, frozen=True):
    names: tuple[str | None, ...]

"""Sessions: lists that a workflow's runs share by key, one visit at a time. Each has a home partition of its own."""

from typing import Self, TypeAlias

from msgspec.structs import replace

from cauce.logstream.records import Command, Event, Growable, Query, Reply
from cauce.records.routing import compound_key, partition_of
from cauce.records.values import StepRef

DRAFT_PREFIX = "\x01"
"""Keeps draft runs out of live conversations. No key of a user's holds a control character."""


class _ToSession(Command, frozen=True):
    workflow: str
    key: str

    @property
    def session(self) -> str:
        return compound_key(self.workflow, self.key)

    def home_among(self, partitions: int) -> int:
        return partition_of(self.session, partitions)


class Applicant(Growable, frozen=True):
    step: StepRef
    ttl_ms: int
    length: int


class JoinSession(Growable, _ToSession, frozen=True):
    """The step is finished with the entries once it is the holder's turn."""

    holder: str
    applicant: Applicant


class LeaveSession(Growable, _ToSession, frozen=True):
    """Gives up the turn or the place in the line, so a turn that crosses it is given up as well."""

    holder: str


class ExtendSession(Growable, _ToSession, frozen=True):
    """Adds the entry, and then leaves. A retried run has lost its turn, and its entry counts all the same."""

    holder: str
    applicant: Applicant
    entry: bytes

    def logged(self) -> Self:
        return replace(self, entry=b"")


class ExpireSession(Growable, _ToSession, frozen=True):
    due_ms: int


class GetSession(Growable, _ToSession, Query, frozen=True):
    """Answers `SessionEntries`."""


class DeleteSession(Growable, _ToSession, frozen=True):
    """Answers `Done`. Whoever has the turn loses it."""


AboutSession: TypeAlias = JoinSession | LeaveSession | ExtendSession | ExpireSession | GetSession | DeleteSession


class SessionEntries(Growable, Reply, frozen=True):
    entries: list[bytes]
    expires_ms: int
    """0 if there is no such session."""


class Session(Growable, frozen=True):
    first: int = 0
    """The number of its oldest entry."""
    sizes: tuple[int, ...] = ()
    holder: str = ""
    expires_ms: int = 0


class SessionSet(Growable, Event, frozen=True):
    """The entries that it no longer counts are dropped. `entry`, if given, is its newest."""

    workflow: str
    key: str
    value: Session | None
    entry: bytes = b""


class SessionLineChanged(Growable, Event, frozen=True):
    session: str
    holder: str
    applicant: Applicant | None
    """None takes it out of the line."""


class Claim(Growable, frozen=True):
    """A visit has a session's turn, or has asked for it."""

    key: str
    scope: int
    visit: int
    """Its first step."""


class SessionsClaimed(Growable, Event, frozen=True):
    run: str
    claims: tuple[Claim, ...]

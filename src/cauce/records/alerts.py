"""Gateways check alert rules, and a rule's home keeps its incidents. `engine/handlers/alerts.py` tells how."""

from typing import Self

from msgspec.structs import replace

from cauce.logstream.records import Event, Growable, Query, Reply
from cauce.records.homes import ToWorkflow
from cauce.records.routing import partition_of


class Finding(Growable, frozen=True):
    about: str
    """The workflow, trigger or credential, as its user named it. It has one incident at a time."""
    message: str
    details: bytes = b"{}"


class Incident(Growable, frozen=True):
    finding: Finding
    """The latest."""
    since_ms: int
    id: str = ""
    """Empty until it has lasted long enough to be told."""
    absent_ms: int = 0
    """Since when it has not been found."""


class Check(Growable, frozen=True):
    workflow: str
    trigger: str
    rule: bytes
    """The trigger as it was written."""
    revision: int
    now_ms: int


class ListChecks(Growable, Query, frozen=True):
    """Answers `Checks`, of all namespaces."""


class Checks(Growable, Reply, frozen=True):
    due: tuple[Check, ...]
    next_in_ms: int | None
    """Until the first of the others is due."""


class ReportCheck(Growable, ToWorkflow, frozen=True):
    """STALE if the rule has changed or been checked since that `Check`, or if the check is too old."""

    trigger: str
    revision: int
    checked_ms: int
    findings: tuple[Finding, ...]
    error: str = ""
    """Why there may be more than was found. Such a report ends no incident."""

    @property
    def idempotent(self) -> bool:
        return True

    def logged(self) -> Self:
        return replace(self, findings=())


class IncidentsSet(Growable, Event, frozen=True):
    workflow: str
    trigger: str
    incidents: tuple[Incident, ...]


class GetCredentialHealth(Growable, Query, frozen=True):
    """Answers `CredentialHealth`."""

    credential: str

    def home_among(self, partitions: int) -> int:
        return partition_of(self.credential, partitions)


class CredentialHealth(Growable, Reply, frozen=True):
    lacks_consent: bool
    breaker_open: bool

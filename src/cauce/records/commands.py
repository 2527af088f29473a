"""What the gateway and the scheduler ask of an engine. Users' data travels as JSON bytes."""

from enum import IntEnum
from typing import ClassVar, Self

from msgspec.structs import replace

from cauce.logstream.records import Command, Growable, Query
from cauce.records.homes import ToCatalog, ToRun, ToTask, ToWorkflow
from cauce.records.routing import compound_key, partition_of
from cauce.records.values import EntryKind, Failure, Origin

_RESEND_WINDOW_MS = 60_000
"""A receipt must outlast any resend, or the same run would start twice."""


class Until(IntEnum):
    """How long a caller waits, within the `wait_s` of its call."""

    COMMITTED = 0
    """For `RunAccepted`."""
    ANSWERED = 1
    """For `RunAnswered`: the first response, or else the end."""
    FINISHED = 2
    """For `RunFinished`."""


class StartRun(ToRun, frozen=True):
    sheddable: ClassVar[bool] = True

    workflow: str
    version: int
    """The one that the gateway checked the request against; 0 takes the latest and checks `inputSchema`."""
    input: bytes
    until: Until = Until.COMMITTED
    origin: Origin = Origin()
    credential: tuple[str, int] | None = None
    """The name and version of the credential that the gateway checked the request against."""
    idempotency_key: str = ""
    """With one, `run` is drawn on the partition of `compound_key(workflow, idempotency_key)`."""
    idempotency_ttl_ms: int = 0
    caller_chose_id: bool = False
    """A known id then gives the existing run: `RunAccepted` at once if it has ended."""

    @property
    def idempotent(self) -> bool:
        return self.caller_chose_id or (bool(self.idempotency_key) and self.idempotency_ttl_ms >= _RESEND_WINDOW_MS)

    def logged(self) -> Self:
        return replace(self, input=b"", origin=_NO_ORIGIN)


_NO_ORIGIN = Origin()


class AwaitRun(ToRun, Query, frozen=True):
    """Takes up a wait that was cut short. NOT_FOUND once the run has ended without failing: history has it."""

    until: Until


class CancelRun(ToRun, frozen=True):
    """Answers `Done`, CONFLICT for a failed run, or NOT_FOUND for one that is unknown or has otherwise ended."""


class RetryRun(ToRun, frozen=True):
    """Answers `RunAccepted`, NOT_FOUND as above, or CONFLICT if the run has not failed or no longer fits."""

    latest_version: bool = False


class ResumeRun(Growable, ToRun, frozen=True):
    """As `RetryRun`, on exactly this version."""

    version: int


class PutEntry(ToCatalog, frozen=True):
    """Answers `EntryStored`; the same body again is no new version."""

    kind: EntryKind
    name: str
    body: bytes | None
    """None deletes the entry, and is NOT_FOUND if there is none."""
    expected_version: int | None = None
    """CONFLICT unless this is the current version; 0 expects none."""

    @property
    def idempotent(self) -> bool:
        return self.body is not None

    def logged(self) -> Self:
        return replace(self, body=self.body and b"")


class GetEntry(Query, frozen=True):
    """To any partition. Answers `Entries` with one, or NOT_FOUND. A workflow's versions outlive its deletion."""

    kind: EntryKind
    name: str
    version: int = 0
    """0 is the current one."""


class ListEntries(Query, frozen=True):
    """To any partition. Answers a page of current `Entries` by name, from the namespace that `after` lies in."""

    kind: EntryKind
    after: str = ""
    limit: int = 100


class ListVersions(Query, frozen=True):
    """To any partition. Answers a page of a workflow's `Entries`, newest first."""

    workflow: str
    below: int = 0
    """0 starts at the newest."""
    limit: int = 100


class ListSchedules(ToCatalog, Query, frozen=True):
    """Answers the active `Schedules`, waiting for a change if the revision is known."""

    known_revision: int = -1


class FireSchedule(ToCatalog, frozen=True):
    """`Done` also if the instant is not past the mark; STALE for another version."""

    workflow: str
    version: int
    instant_ms: int

    @property
    def idempotent(self) -> bool:
        return True


class PublishMessage(Command, frozen=True):
    """Answers `Published`."""

    message: str
    key: str
    data: bytes
    ttl_ms: int
    once: bool = False
    """Later ones with this name and key that also say `once` are duplicates."""

    def home_among(self, partitions: int) -> int:
        return partition_of(compound_key(self.message, self.key), partitions)

    def logged(self) -> Self:
        return replace(self, data=b"")


class GetVariables(ToWorkflow, Query, frozen=True):
    """Answers all its `Variables`."""


class PutVariable(ToWorkflow, frozen=True):
    """Answers `Done`, or INVALID past the limit."""

    key: str
    value: bytes | None
    """None deletes it."""


class CreateVariable(Growable, ToWorkflow, frozen=True):
    """As `PutVariable`, but CONFLICT if the key has a value."""

    key: str
    value: bytes


class LeaseTasks(Command, frozen=True):
    """To each partition. Answers `TasksLeased`. With none to lease it waits, and answers none when one comes."""

    task_type: str
    limit: int
    """0 leases nothing: it only waits until there is something to lease."""
    lease_ms: int

    @property
    def idempotent(self) -> bool:
        return True


class ExtendLease(ToTask, frozen=True):
    """Answers `LeaseExtended`."""

    lease_ms: int

    @property
    def idempotent(self) -> bool:
        return True


class CompleteTask(ToTask, frozen=True):
    output: bytes

    def logged(self) -> Self:
        return replace(self, output=b"")


class FailTask(ToTask, frozen=True):
    failure: Failure
    retryable: bool = True
    retry_after_ms: int = 0

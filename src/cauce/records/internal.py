"""Commands that engines give each other, or themselves through a timer or a job.

Those that name a channel or a pool by its digest cannot tell their home from it, so their senders do.
"""

from typing import Self, TypeAlias

from msgspec.structs import replace

from cauce.logstream.records import Command, Growable
from cauce.records.admission import CloseWindow, ServePool, ServePools
from cauce.records.approvals import TendApproval
from cauce.records.homes import ToCatalog, ToRun, ToStep, ToWorkflow
from cauce.records.operations import ExpireOperation
from cauce.records.permits import OpenGate, SpendPermit
from cauce.records.renewals import RefreshConsent
from cauce.records.routing import partition_of
from cauce.records.sessions import ExpireSession
from cauce.records.triggers import FireTrigger
from cauce.records.values import CatalogEntry, EntryKind, Failure, StepRef


class FinishStep(ToStep, frozen=True):
    """The outcome of whatever kept a step open. It is dropped if the attempt is no longer current."""

    output: bytes = b"null"
    failure: Failure | None = None
    retryable: bool = False
    retry_after_ms: int = 0

    def logged(self) -> Self:
        return replace(self, output=b"")


class RefuseStep(Growable, ToStep, frozen=True):
    """As `FinishStep` with a failure, where the receiver certainly did not act on the request."""

    failure: Failure
    retryable: bool
    retry_after_ms: int


class BeginJob(Command, frozen=True):
    """An at-most-once job has an executor slot. `Done` allows it to run."""

    job: str


class Relay(Growable, Command, frozen=True):
    """A worker has its partition send this on."""

    command: SpendPermit | RefreshConsent


class CopyEntry(Command, frozen=True):
    """From the catalog partition. Without an entry, it deletes."""

    kind: EntryKind
    name: str
    revision: int
    entry: CatalogEntry | None

    def logged(self) -> Self:
        return replace(self, entry=None)


class SendCopy(Growable, ToCatalog, frozen=True):
    """Has one `CopyEntry` of a workflow sent, so that no command logs a large definition for every partition."""

    name: str
    revision: int
    version: int
    """0 for a deletion."""
    partition: int


class ConfirmCopy(ToCatalog, frozen=True):
    kind: EntryKind
    name: str
    revision: int
    version: int
    partition: int


class LoadMemory(ToWorkflow, frozen=True):
    run: str


class SetMemory(ToRun, frozen=True):
    values: dict[str, bytes]

    def logged(self) -> Self:
        return replace(self, values={})


class ApplyToVariable(Command, frozen=True):
    step: StepRef
    workflow: str
    operation: str
    key: str
    value: bytes

    def home_among(self, partitions: int) -> int:
        return partition_of(self.workflow, partitions)


class Subscribe(Command, frozen=True):
    step: StepRef
    channel: str
    """A digest of a message's name and key."""


class Unsubscribe(Command, frozen=True):
    step: StepRef
    channel: str
    timed_out: bool = False
    """Answer with `TimeOutWait`. Commands keep their order, so a message already on its way still wins."""


class TimeOutWait(ToStep, frozen=True):
    pass


class OfferMessage(Command, frozen=True):
    """From a `publish` step, or else a message that came too late for its waiter and goes back to the front."""

    channel: str
    data: bytes
    expires_ms: int
    step: StepRef | None = None

    def logged(self) -> Self:
        return replace(self, data=b"")


class DeliverMessage(ToStep, frozen=True):
    home: int
    channel: str
    data: bytes
    expires_ms: int

    def logged(self) -> Self:
        return replace(self, data=b"")


class AcquireSlot(Command, frozen=True):
    pool: str
    """A digest of a workflow's name and concurrency key."""
    run: str
    ticket: int
    """Tells this request from an earlier one of the same run."""
    limit: int
    skip: bool


class ReleaseSlot(Command, frozen=True):
    """Gives up the slot or the place in the queue, so a grant that crosses it is returned as well."""

    pool: str
    run: str


class AdmitRun(ToRun, frozen=True):
    ticket: int
    granted: bool


class ContinueRun(ToRun, frozen=True):
    pass


class WakeStep(ToStep, frozen=True):
    due_ms: int


class ExpireRun(ToRun, frozen=True):
    """A run's deadline has come, or a failed run has been kept for long enough."""

    due_ms: int


class SweepBlobs(ToRun, frozen=True):
    count: int


class FreeBlobs(Growable, ToRun, frozen=True):
    """A live run has stored enough to look for what it can no longer read."""


class ExpireReceipt(Command, frozen=True):
    key: str
    due_ms: int


class ExpireMessage(Command, frozen=True):
    channel: str
    id: str


class ExpireLease(Command, frozen=True):
    task: str
    due_ms: int


Timer: TypeAlias = (
    ContinueRun
    | WakeStep
    | ExpireRun
    | SweepBlobs
    | FreeBlobs
    | ExpireReceipt
    | ExpireMessage
    | ExpireLease
    | OpenGate
    | FireTrigger
    | ExpireSession
    | TendApproval
    | ServePool
    | ServePools
    | CloseWindow
    | ExpireOperation
)
"""A timer is the command that it will give."""

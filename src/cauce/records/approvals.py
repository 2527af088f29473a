"""Questions to people. Each belongs to one visit of one run, and lives on that run's partition."""

from enum import StrEnum

from cauce.logstream.records import Command, Event, Growable, Query, Reply
from cauce.records.homes import ToRun
from cauce.records.routing import partition_of
from cauce.records.values import StepRef

LINK_MESSAGE = "approval"
"""What an `approvalUrl` link publishes."""
APPROVAL_LINK, RUN_LINK = "approval", "answer to a run"
"""The purposes of the links to an `approval` node, and of `approvalUrl` links that belong to one run."""


def approval_id(run: str, nonce: str) -> str:
    return f"{run}.{nonce}"


class ApprovalStatus(StrEnum):
    OPEN = "open"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    HALTED = "halted"
    """Only in answers: it is open, and its run has failed."""


class Approval(Growable, frozen=True):
    step: StepRef
    workflow: str
    node: str
    title: str
    question: bytes
    """JSON `{details, fields, recipients}`, and perhaps `approvers`. It is dropped when the approval closes."""
    opened_ms: int
    deadline_ms: int
    status: ApprovalStatus = ApprovalStatus.OPEN
    by: str = ""
    closed_ms: int = 0
    notify: tuple[str, ...] = ()
    remind_every_ms: int = 0
    reminders: int = 0
    reminded: int = 0
    due_ms: int = 0
    """Of its `TendApproval` timer: the next reminder, or when it is forgotten."""


class _ToApproval(Command, frozen=True):
    id: str

    @property
    def subject(self) -> str:
        return self.id.rpartition(".")[0]

    def home_among(self, partitions: int) -> int:
        return partition_of(self.subject, partitions)


class GetApproval(Growable, _ToApproval, Query, frozen=True):
    """Answers `ApprovalFound`, or NOT_FOUND."""


class AnswerApproval(Growable, _ToApproval, frozen=True):
    """Answers `ApprovalFound`, or NOT_FOUND. The fields have been checked."""

    approved: bool
    fields: bytes
    by: str


class TendApproval(Growable, _ToApproval, frozen=True):
    due_ms: int


class ApprovalFound(Growable, Reply, frozen=True):
    approval: Approval
    answered_now: bool = False


class AnswerLink(Growable, ToRun, frozen=True):
    """Answers `Done`, CONFLICT if the question has been answered, or NOT_FOUND if the run is not going on."""

    started_ms: int
    key: str
    answered_before: int
    """How often the run had had an answer for the key when it made the link."""
    data: bytes


class LinkAnswers(Growable, frozen=True):
    taken: int = 0
    early: bytes | None = None
    """One that came before the run began to wait for it."""


class ApprovalSet(Growable, Event, frozen=True):
    id: str
    approval: Approval | None


class ApprovalPutOff(Growable, Event, frozen=True):
    """Its timer is set anew, after this many reminders."""

    id: str
    reminded: int
    due_ms: int


class LinkAnswersSet(Growable, Event, frozen=True):
    run: str
    key: str
    """A digest."""
    answers: LinkAnswers


class BranchesStarted(Growable, Event, frozen=True):
    """An open step has queued a token for each of these nodes."""

    run: str
    scope: int
    source: str
    nodes: tuple[str, ...]
    data: bytes | int

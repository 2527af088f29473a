"""What the client gives back. Fields typed `Any` hold JSON values."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypedDict

RunStatus = Literal["queued", "running", "waiting", "success", "error", "cancelled", "skipped"]
ApprovalStatus = Literal["open", "approved", "rejected", "expired", "withdrawn", "halted"]
Action = Literal["retry", "cancel", "migrate"]
Outcome = Literal["pending", "done", "refused", "skipped"]
StepStatus = Literal["running", "waiting", "success", "error", "cancelled"]


@dataclass(frozen=True, kw_only=True)
class DeployWarning:
    """Something in a definition that deployed, but will probably not work as meant."""

    path: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Deployment:
    name: str
    version: int
    changed: bool
    """False if this was the current version already."""
    warnings: tuple[DeployWarning, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Failure:
    type: str
    message: str
    node_id: str | None
    details: Any


@dataclass(frozen=True, kw_only=True)
class WaitingOn:
    node_id: str
    kind: str
    """Such as `timer`, `message`, `child` or `task`."""
    name: str | None
    key: str | None
    due_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Step:
    """One visit to a node."""

    node_id: str
    status: StepStatus
    iteration: tuple[int, ...]
    """The index of each iteration around it, outermost first."""
    input: Any
    output: Any
    error: Failure | None
    attempts: int
    child: str | None
    """The id of the run that it started."""
    started_at: datetime
    ended_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    id: str
    workflow: str
    version: int
    status: RunStatus
    error: Failure | None
    parent: str | None
    started_at: datetime
    ended_at: datetime | None
    trigger: str | None = None
    """What started it, such as `webhook` or `schedule`."""
    draft: bool = False
    """It follows a definition that was not deployed, and its version is 0."""
    tags: dict[str, str] = field(default_factory=dict, hash=False)
    waiting_on: tuple[WaitingOn, ...] = ()
    """In a list, the first three."""


@dataclass(frozen=True, kw_only=True)
class Run(RunSummary):
    input: Any
    output: Any
    step_count: int


class FurtherFilter(TypedDict, total=False):
    search: str | int
    """A whole value at any depth of the input, a tag's value, or the start of the id."""
    tags: Mapping[str, str | int]
    version: int
    trigger: str
    waiting_at: str
    error_text: str
    failed_at: str
    http_status: int
    cause: str
    ended_since: datetime | None
    ended_until: datetime | None
    exclude_drafts: bool


class RunFilter(FurtherFilter, total=False):
    """A run must meet all that is given."""

    workflow: str
    status: RunStatus | None
    error_type: str
    parent: str
    since: datetime | None
    until: datetime | None


@dataclass(frozen=True, kw_only=True)
class FailureCause:
    """The failed runs that share a workflow, a node, an error type and an HTTP status."""

    cause: str
    """For a filter."""
    workflow: str
    node_id: str | None
    error_type: str
    http_status: int | None
    count: int
    first_at: datetime
    last_at: datetime
    example: str
    """The id of the run whose `message` this is."""
    message: str


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A question that an `approval` node has put to a person."""

    id: str
    run_id: str
    workflow: str
    node_id: str
    title: str
    details: Any
    fields: Any
    """The JSON Schema of what an answer may hold. This and `details` are None once it has closed."""
    status: ApprovalStatus
    """`halted` while its run has failed."""
    by: str | None
    opened_at: datetime
    due_at: datetime | None
    closed_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Task:
    """One delivery of a `task` node's work. To test a handler, `Task(input=…)` is enough."""

    input: Any
    type: str = ""
    run_id: str = ""
    workflow: str = ""
    node_id: str = ""
    attempt: int = 1
    idempotency_key: str = ""
    """The same for every delivery and retry of one visit to the node."""
    cancelled: threading.Event = field(default_factory=threading.Event, repr=False, compare=False)
    """Set once the result is no longer wanted. A long handler that is not async should look at it."""


@dataclass(frozen=True, kw_only=True)
class Operation:
    """One action on many runs, as far as it has got."""

    id: str
    action: Action
    dry_run: bool
    status: Literal["selecting", "running", "stopping", "done", "stopped", "failed"]
    error: str | None
    matched: int
    done: int
    refused: int
    skipped: int
    """They no longer matched, or there was nothing to do."""
    refusals: dict[str, int] = field(hash=False)
    """How many were refused for each of the first ten reasons."""
    created_at: datetime
    ended_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class OperationRun:
    id: str
    outcome: Outcome
    reason: str | None
    """Why it was refused."""

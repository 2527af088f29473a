"""What the client gives back. Fields typed `Any` hold JSON values."""

import threading
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

RunStatus = Literal["queued", "running", "waiting", "success", "error", "cancelled", "skipped"]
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


@dataclass(frozen=True, kw_only=True)
class Run(RunSummary):
    input: Any
    output: Any
    waiting_on: tuple[WaitingOn, ...]
    step_count: int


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

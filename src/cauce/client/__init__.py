"""Starts and inspects runs, and serves tasks, over a gateway's gRPC API. Only the names below are public."""

from cauce.client.blocking import Client
from cauce.client.connection import Tls
from cauce.client.errors import (
    AccessDenied,
    CauceError,
    Conflict,
    InvalidRequest,
    NotFound,
    RunFailed,
    TaskError,
    Unavailable,
    WaitTimeout,
)
from cauce.client.models import (
    Approval,
    ApprovalStatus,
    Deployment,
    DeployWarning,
    Failure,
    FailureCause,
    Operation,
    OperationRun,
    Run,
    RunStatus,
    RunSummary,
    Step,
    StepStatus,
    Task,
    WaitingOn,
)
from cauce.client.operations import AsyncClient
from cauce.client.worker import Worker

__all__ = [
    "AccessDenied",
    "Approval",
    "ApprovalStatus",
    "AsyncClient",
    "CauceError",
    "Client",
    "Conflict",
    "DeployWarning",
    "Deployment",
    "Failure",
    "FailureCause",
    "InvalidRequest",
    "NotFound",
    "Operation",
    "OperationRun",
    "Run",
    "RunFailed",
    "RunStatus",
    "RunSummary",
    "Step",
    "StepStatus",
    "Task",
    "TaskError",
    "Tls",
    "Unavailable",
    "WaitTimeout",
    "WaitingOn",
    "Worker",
]

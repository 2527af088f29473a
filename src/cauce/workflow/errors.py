"""How a node fails."""

from enum import StrEnum
from typing import Any


class ErrorType(StrEnum):
    EMPTY_INPUT_DATA = "EMPTY_INPUT_DATA"
    EMPTY_RETURN_DATA = "EMPTY_RETURN_DATA"
    UNKNOWN_ERROR = "UNKNOWN_ERROR"
    TEMPLATE_ERROR = "TEMPLATE_ERROR"
    HTTP_ERROR = "HTTP_ERROR"
    SQL_ERROR = "SQL_ERROR"
    MAIL_ERROR = "MAIL_ERROR"
    CSV_ERROR = "CSV_ERROR"
    FILE_ERROR = "FILE_ERROR"
    CODE_ERROR = "CODE_ERROR"
    MODEL_ERROR = "MODEL_ERROR"
    MCP_ERROR = "MCP_ERROR"
    TIMEOUT = "TIMEOUT"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"


class NodeError(Exception):
    """Fails one attempt at a node. Only a `retryable` one is tried again, no sooner than `retry_after_ms`.

    `refused` says that the receiver certainly did not act on the request, so a mended one may have a new key.
    """

    def __init__(
        self,
        type: str,
        message: str,
        details: Any = None,
        *,
        retryable: bool = False,
        retry_after_ms: int = 0,
        refused: bool = False,
    ) -> None:
        super().__init__(message)
        self.type = type
        self.message = message
        self.details = details
        self.retryable = retryable
        self.retry_after_ms = retry_after_ms
        self.refused = refused

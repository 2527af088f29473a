"""Why a request is refused, in terms that both HTTP and gRPC can carry."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct

from cauce.engine_client.api import NoOwner, OutcomeUnknown, Overloaded
from cauce.file_store.api import FILES_LEVEL, FileError, FileMissing, FilesNotEnabled, FilesUnavailable
from cauce.history_client.errors import HistoryUnavailable, InvalidQuery
from cauce.journal_client.errors import JournalUnavailable
from cauce.logstream.records import Reply
from cauce.records.replies import Reason, Rejected
from cauce.service.tracing.traceparent import trace_id
from cauce.workflow.errors import NodeError
from cauce.workflow.levels import above_level
from cauce.workflow.values import Json
from cauce.workflow.wording import show

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R", bound=Reply)

_REJECTION_STATUS = {Reason.NOT_FOUND: 404, Reason.STALE: 409, Reason.CONFLICT: 409, Reason.INVALID: 422}


class FieldError(Struct, frozen=True):
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Problem(Exception):
    """`status` is HTTP's. `detail` is shown to the caller, and `members` are added to the JSON answer."""

    def __init__(
        self,
        status: int,
        detail: str,
        *,
        errors: Sequence[FieldError] = (),
        headers: Sequence[tuple[bytes, bytes]] = (),
        members: Mapping[str, Json] | None = None,
        in_doubt: bool = False,
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.errors = errors
        self.headers = headers
        self.members = members or {}
        self.passing = status in (429, 503) and not in_doubt
        """Nothing was done, and the same request may well succeed in a moment."""


def invalid(path: str, message: str) -> Problem:
    error = FieldError(path, message)
    return Problem(422, str(error), errors=[error])


def all_invalid(what: str, errors: Iterable[tuple[str, str]]) -> Problem:
    return Problem(422, what, errors=[FieldError(*error) for error in errors])


def not_found(kind: str, name: str) -> Problem:
    return Problem(404, f"there is no {kind} {show(name)}")


def checked(path: str, parse: Callable[[Json], T], value: Json) -> T:
    """The parsed value of one field of a request."""
    try:
        return parse(value)
    except ValueError as error:
        raise invalid(path, str(error)) from None


def expect(reply: Reply, kind: type[R]) -> R:
    if isinstance(reply, kind):
        return reply
    raise refusal(reply)


def is_rejected(reply: Reply, reason: Reason) -> bool:
    return type(reply) is Rejected and reply.reason is reason


def refusal(reply: Reply) -> Exception:
    """What to raise for a reply other than the one that was hoped for."""
    if not isinstance(reply, Rejected):
        return TypeError(f"the engine answered with an unexpected {type(reply).__name__}")
    if (status := _REJECTION_STATUS.get(reply.reason)) is None:
        return RuntimeError(f"the engine failed: {reply.message}")
    return invalid("", reply.message) if status == 422 else Problem(status, reply.message)


def as_problem(error: Exception, traceparent: str = "") -> Problem:
    """What the caller is told about any failure. One that is our own fault is logged instead."""
    match error:
        case Problem():
            return error
        case NodeError():
            return Problem(413, error.message)
        case InvalidQuery():
            return Problem(400, str(error))
        case Overloaded():
            return Problem(429, "the cluster is overloaded, or this workflow has more than its share; nothing was done")
        case NoOwner():
            return Problem(503, "no engine is serving the partition; nothing was done")
        case OutcomeUnknown():
            return Problem(
                503, "the engine was lost before it answered; the request may have been carried out", in_doubt=True
            )
        case HistoryUnavailable():
            return Problem(503, "history cannot be reached or is catching up; asking again is safe")
        case JournalUnavailable():
            return Problem(503, "the journal cannot be reached; asking again is safe")
    if isinstance(error, FileError):
        return _file_problem(error)
    log.error("a request failed unexpectedly", exc_info=error, extra={"trace_id": trace_id(traceparent)})
    return Problem(500, "the gateway failed unexpectedly; its log has the cause")


def _file_problem(error: FileError) -> Problem:
    if isinstance(error, FilesNotEnabled):
        return Problem(409, above_level("storing a file", FILES_LEVEL))
    return Problem({FileMissing: 404, FilesUnavailable: 503}.get(type(error), 500), str(error))

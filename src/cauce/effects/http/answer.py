"""Turns an answer into a node's output, or into its error."""

import time
from collections.abc import Collection
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from cauce.effects.files import BINARY, File, filename_in, is_file, parse_content_type
from cauce.effects.http.messages import Answer
from cauce.effects.media import is_json_type, read_json, read_text
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import DAY_S, Limits
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_WORTH_RETRYING = (408, 425, 429)
_PERHAPS_ACTED_ON = (408, 409)
"""A 409 is also how a server says that it is still working on this idempotency key."""
_MAX_RETRY_AFTER_S = 7 * DAY_S


def read_body(answer: Answer, limits: Limits) -> Json:
    """Parsed JSON, else text, else a file. What is not what it claims to be comes as the next of those."""
    if not answer.body:
        return answer.stored or {}
    content_type = answer.headers.get("content-type", "")
    media_type, charset = parse_content_type(content_type)
    if is_json_type(media_type):
        with suppress(ValueError):
            return read_json(answer.body, charset, limits)[0]
    if (text := read_text(answer.body, content_type)) is not None:
        return text
    return File(filename_of(answer), content_type or BINARY, answer.body).to_json()


def require_json(answer: Answer, body: Json, *, only_read: bool) -> None:
    """For a caller that needs the fields of `body`.

    A page about maintenance, or JSON that was cut, may soon pass. But a write has been accepted, and is not sent again.
    """
    if isinstance(body, str) or is_file(body):
        message = f"{answer.request} answered {show(body)} in place of JSON"
        raise NodeError(ErrorType.HTTP_ERROR, message, details_of(answer, body), retryable=only_read)


def raise_for_status(answer: Answer, limits: Limits, retry_on: Collection[int | str] | None = None) -> None:
    if answer.status >= 400:
        raise NodeError(
            ErrorType.HTTP_ERROR,
            f"{answer.request} answered {answer.status}",
            details_of(answer, read_body(answer, limits)),
            retryable=_is_worth_retrying(answer, retry_on),
            retry_after_ms=_retry_after_ms(answer.headers.get("retry-after", "")),
            refused=answer.status < 500 and answer.status not in _PERHAPS_ACTED_ON,
        )


def details_of(answer: Answer, body: Json) -> Json:
    """An error travels to alerts and logs, so it holds no cookies."""
    return {"status": answer.status, "headers": answer.headers, "body": body}


def _is_worth_retrying(answer: Answer, retry_on: Collection[int | str] | None) -> bool:
    status = answer.status
    if retry_on is not None:
        return status in retry_on or f"{status // 100}xx" in retry_on
    # GitHub, for one, answers 403 to a caller that is past its rate limit.
    return status >= 500 or status in _WORTH_RETRYING or (status == 403 and "retry-after" in answer.headers)


def filename_of(answer: Answer) -> str:
    name = filename_in(answer.headers.get("content-disposition", "")) or answer.request.url.path
    return name.replace("\\", "/").rpartition("/")[2] or "download"


def _retry_after_ms(header: str) -> int:
    """The header holds seconds or a date."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(header)
        wait_s = mktime_tz(date) - time.time() if date else float(header)
        return int(1000 * min(max(wait_s, 0), _MAX_RETRY_AFTER_S))
    return 0

"""Turns an answer into a node's output, or into its error."""

import time
from contextlib import suppress
from email.message import Message
from email.utils import mktime_tz, parsedate_tz

from cauce.effects.files import BINARY, File, parse_content_type
from cauce.effects.http.client import Answer, describe
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import DAY_S, Limits
from cauce.workflow.values import Json, parse_json

_WORTH_RETRYING = (408, 425, 429)
_TEXT_ENDINGS = ("json", "/xml", "+xml", "yaml", "/javascript", "/x-www-form-urlencoded", "/graphql")
_MAX_RETRY_AFTER_S = 7 * DAY_S


def read_body(answer: Answer, limits: Limits) -> Json:
    """Parsed JSON, else text, else a file. What is not what it claims to be comes as the next of those."""
    if not answer.body:
        return {}
    content_type = answer.headers.get("content-type", "")
    media_type, charset = parse_content_type(content_type)
    is_json = media_type.endswith(("/json", "+json"))
    if is_json or charset or not media_type or media_type.startswith("text/") or media_type.endswith(_TEXT_ENDINGS):
        with suppress(LookupError, UnicodeError):
            text = answer.body.decode(charset or "utf-8").removeprefix("\ufeff")
            return _json_or_text(text, limits) if is_json else text
    return File(_filename(answer), content_type or BINARY, answer.body).to_json()


def raise_for_status(answer: Answer, limits: Limits) -> None:
    if answer.status >= 400:
        raise NodeError(
            ErrorType.HTTP_ERROR,
            f"{describe(answer.request)} answered {answer.status}",
            {"status": answer.status, "body": read_body(answer, limits)},
            retryable=answer.status >= 500 or answer.status in _WORTH_RETRYING,
            retry_after_ms=_retry_after_ms(answer.headers.get("retry-after", "")),
        )


def _json_or_text(text: str, limits: Limits) -> Json:
    try:
        return parse_json(text, limits)
    except ValueError:
        return text


def _filename(answer: Answer) -> str:
    message = Message()
    message["Content-Disposition"] = answer.headers.get("content-disposition", "")
    name = message.get_filename() or answer.request.url.path
    return name.replace("\\", "/").rpartition("/")[2] or "download"


def _retry_after_ms(header: str) -> int:
    """The header holds seconds or a date."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(header)
        wait_s = mktime_tz(date) - time.time() if date else float(header)
        return int(1000 * min(max(wait_s, 0), _MAX_RETRY_AFTER_S))
    return 0

"""An answer that is too large for a node's output goes to the store of files, as it arrives."""

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator

from cauce.effects.codings import TooLarge, UnknownCoding, unpacked
from cauce.effects.files import BINARY, parse_content_type
from cauce.effects.http.answer import filename_of
from cauce.effects.http.messages import Answer, Storing
from cauce.effects.media import is_json_type
from cauce.effects.stored import store_file
from cauce.file_store.api import FileTooLarge
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import loads


def may_be_stored(answer: Answer) -> bool:
    """A workflow expects the fields of JSON, and would not understand a file in their place unless it asked for one."""
    storing = answer.request.storing
    if storing is Storing.NEVER or not 200 <= answer.status < 300 or answer.request.method == "HEAD":
        return False
    return storing is Storing.ALWAYS or not is_json_type(parse_content_type(answer.headers.get("content-type", ""))[0])


async def receive(answer: Answer, arriving: AsyncIterable[bytes], context: EffectContext) -> Answer:
    """With its body unpacked, or else stored."""
    limits, length = context.limits, answer.headers.get("content-length", "")
    declared_bytes = int(length) if length.isdecimal() else 0
    if declared_bytes > limits.max_file_bytes:
        raise FileTooLarge
    chunks, held, size_bytes = unpacked(arriving, answer.codings, limits.max_file_bytes), deque[bytes](), 0
    try:
        if answer.request.storing is Storing.IF_LARGE and declared_bytes <= limits.max_payload_bytes:
            while size_bytes <= limits.max_payload_bytes:
                if (chunk := await anext(chunks, None)) is None:
                    return answer._replace(body=b"".join(held))
                await context.reserve(len(chunk))
                held.append(chunk)
                size_bytes += len(chunk)
        return await _stored(answer, _chained(held, chunks), context)
    except TooLarge:
        raise FileTooLarge from None
    except ValueError as error:
        raise not_unpacked(answer, error) from None


async def with_body_stored(answer: Answer, context: EffectContext) -> Answer:
    """For a body that was read whole, and does not fit once it is written as JSON."""
    return await _stored(answer, _chained(deque([answer.body]), None), context)


def not_unpacked(answer: Answer, error: ValueError) -> NodeError:
    message = f"the answer to {answer.request} cannot be unpacked: {error}"
    return NodeError(ErrorType.HTTP_ERROR, message, retryable=not isinstance(error, UnknownCoding))


async def _stored(answer: Answer, chunks: AsyncIterable[bytes], context: EffectContext) -> Answer:
    filename, content_type = loads(context.masked([filename_of(answer), answer.headers.get("content-type") or BINARY]))
    return answer._replace(body=b"", stored=await store_file(chunks, filename, content_type, context))


async def _chained(held: deque[bytes], rest: AsyncIterator[bytes] | None) -> AsyncIterator[bytes]:
    while held:
        yield held.popleft()
    while rest is not None and (chunk := await anext(rest, None)) is not None:
        yield chunk

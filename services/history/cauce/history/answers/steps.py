"""Shows stored steps, with as much of their data as fits in an answer."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import msgspec

from cauce.history.answers.paging import MAX_PAGE_BYTES
from cauce.history.answers.stored_run import OPEN_STATUSES, StoredRun
from cauce.history.storage.contents import StoredStep
from cauce.history.storage.packs import StoredAttempt
from cauce.history_client.views import Attempt, Step
from cauce.records.values import Failure, Payload, WaitKind

_MAX_STEP_BYTES = 100 * 1024 * 1024
"""Below the size of a gRPC message between services."""

_decode_failure = msgspec.msgpack.Decoder(Failure).decode


async def show_all(run: StoredRun, steps: Sequence[StoredStep]) -> list[Step]:
    """Every step, but those past the limit without their blobs."""
    whole = bisect_right(await _running_sizes(run, steps), MAX_PAGE_BYTES)
    return await _show_whole(run, steps[:whole]) + [_show(step, {}) for step in steps[whole:]]


async def show_page(run: StoredRun, steps: Sequence[StoredStep]) -> list[Step]:
    """The steps that are within the limit, and at least one."""
    sizes = await _running_sizes(run, steps)
    if sizes and sizes[0] > _MAX_STEP_BYTES:
        return [_show(steps[0], {})]
    return await _show_whole(run, steps[: max(bisect_right(sizes, MAX_PAGE_BYTES), 1)])


def resolve(payload: Payload | None, blobs: Mapping[int, bytes]) -> bytes | None:
    return blobs.get(payload) if isinstance(payload, int) else payload


def whole_failure(cut: Failure | None, blob: int | None, blobs: Mapping[int, bytes]) -> Failure | None:
    whole = resolve(blob, blobs)
    return _decode_failure(whole) if whole else cut


def _payloads(step: StoredStep) -> Iterator[Payload | None]:
    """Once for each time that the step's view holds it."""
    last = step[-1]
    yield from (last.input, last.output, last.detail.meta, _latest_tried(step).detail.whole_failure)
    for attempt in step:
        yield from (attempt.detail.request, attempt.detail.whole_failure)


def _blob_numbers(steps: Sequence[StoredStep]) -> set[int]:
    return {payload for step in steps for payload in _payloads(step) if isinstance(payload, int)}


async def _running_sizes(run: StoredRun, steps: Sequence[StoredStep]) -> list[int]:
    sizes = await run.blob_sizes(_blob_numbers(steps))
    return list(
        accumulate(
            sum(sizes.get(each, 0) if isinstance(each, int) else len(each or b"") for each in _payloads(step))
            for step in steps
        )
    )


async def _show_whole(run: StoredRun, steps: Sequence[StoredStep]) -> list[Step]:
    blobs = await run.blobs(_blob_numbers(steps))
    return [_show(step, blobs) for step in steps]


def _latest_tried(step: StoredStep) -> StoredAttempt:
    return step[-2] if len(step) > 1 and step[-1].waits_for(WaitKind.RETRY) else step[-1]


def _show(step: StoredStep, blobs: Mapping[int, bytes]) -> Step:
    last = step[-1]
    is_open = last.detail.status in OPEN_STATUSES
    attempts = [_show_attempt(attempt, blobs) for attempt in step if not attempt.waits_for(WaitKind.RETRY)]
    return Step(
        step=last.step,
        node=last.node,
        status=last.detail.status,
        path=last.path,
        started_ms=step[0].started_ms,
        ended_ms=None if is_open else last.at_ms,
        input=resolve(last.input, blobs),
        output=resolve(last.output, blobs),
        error=attempts[-1].error if attempts else None,
        next=last.next,
        meta=resolve(last.detail.meta, blobs),
        waiting=last.detail.waiting if is_open else None,
        attempts=attempts,
        truncated=not _blob_numbers([step]) <= blobs.keys(),
        round=last.detail.round,
        goes_on=last.detail.goes_on,
    )


def _show_attempt(attempt: StoredAttempt, blobs: Mapping[int, bytes]) -> Attempt:
    detail = attempt.detail
    return Attempt(
        number=detail.number,
        status=detail.status,
        started_ms=attempt.started_ms,
        ended_ms=None if detail.status in OPEN_STATUSES else attempt.at_ms,
        error=whole_failure(detail.failure, detail.whole_failure, blobs),
        request=resolve(detail.request, blobs),
        waited_on=detail.waiting,
        seed=detail.seed,
        order=detail.order,
        usage=detail.usage,
    )

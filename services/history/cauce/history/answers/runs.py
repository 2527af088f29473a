"""Answers about one run."""

import msgspec
from msgspec.structs import asdict, replace

from cauce.history.answers.paging import MAX_PAGE_BYTES, number_after, page_size, write_token
from cauce.history.answers.steps import resolve, show_all, show_page, whole_failure
from cauce.history.answers.stored_run import StoredRun
from cauce.history.storage.rows import decode_origin
from cauce.history_client.queries import MAX_PAGE_SIZE, ListSteps, ListTraces
from cauce.history_client.views import OpenWait, Page, Run, RunSummary, Step, StepFilter, Trace
from cauce.records.drafts import Draft
from cauce.records.triggers import started_by
from cauce.records.values import Answer, RunStatus, WaitKind

_MAX_WAITS = 100

_decode_draft = msgspec.msgpack.Decoder(Draft).decode
_decode_answer = msgspec.msgpack.Decoder(Answer).decode
_decode_memory = msgspec.msgpack.Decoder(dict[str, bytes]).decode
_decode_trace = msgspec.json.Decoder(tuple[str, str, str]).decode


def summarize(run: StoredRun) -> RunSummary:
    row = run.row
    return RunSummary(
        run=row.id,
        workflow=row.workflow,
        version=row.version,
        status=RunStatus(row.status),
        started_ms=row.started_ms,
        ended_ms=row.ended_ms,
        error=run.head.failure,
        parent=row.parent,
        step_count=run.head.steps,
        trigger=_trigger(run),
        usage=run.head.usage,
        tags=run.head.tags or {},
    )


def _trigger(run: StoredRun) -> str:
    if run.head.trigger is not None:
        return run.head.trigger
    if isinstance(run.head.origin, bytes):
        return started_by(decode_origin(run.head.origin))
    return (
        "webhook" if run.row.parent is None else "subworkflow"
    )  # Little else makes an origin large enough for a blob.


async def show_run(run: StoredRun, *, with_steps: bool) -> Run:
    head = run.head
    payloads = (head.input, head.output, head.origin, head.memory, head.answer, head.whole_failure)
    blobs = await run.blobs({payload for payload in payloads if isinstance(payload, int)})
    input, output, origin, memory, answer, _ = (resolve(payload, blobs) for payload in payloads)
    assert input and origin, "a run's blobs are stored with it"
    steps = await run.steps(StepFilter(), -1, MAX_PAGE_SIZE) if with_steps else []
    error = whole_failure(head.failure, head.whole_failure, blobs)
    summary = replace(summarize(run), error=error, waiting_on=await _waits(run))
    return Run(
        **asdict(summary),
        input=input,
        output=output,
        origin=decode_origin(origin),
        memory=_decode_memory(memory) if memory else None,
        answer=_decode_answer(answer) if answer else None,
        steps=await show_all(run, steps),
        next_steps_token=write_token(steps[-1][0].step) if 0 < len(steps) < head.steps else "",
    )


async def show_draft(run: StoredRun) -> Draft | None:
    number = run.head.draft
    return None if number is None else _decode_draft((await run.blobs([number]))[number])


async def _waits(run: StoredRun) -> list[OpenWait]:
    expected = 0 if run.row.ended_ms is not None else min(run.head.waiting_steps + run.head.working_steps, _MAX_WAITS)
    waits: list[OpenWait] = []
    after = -1
    while len(waits) < expected and (steps := await run.steps(StepFilter(), after, MAX_PAGE_SIZE, only_open=True)):
        for *_, last in steps:
            if last.detail.waiting and not last.waits_for(WaitKind.LOOP):
                waits.append(OpenWait(last.step, last.node, last.path, last.detail.waiting))
        after = steps[-1][0].step
    return waits[:_MAX_WAITS]


async def list_steps(run: StoredRun, query: ListSteps) -> Page[Step]:
    limit = page_size(query.page_size)
    found = await run.steps(query.filter, number_after(query.page_token), limit + 1)
    steps = await show_page(run, found[:limit])
    return Page(steps, write_token(steps[-1].step) if len(steps) < len(found) else "")


async def list_traces(run: StoredRun, query: ListTraces) -> Page[Trace]:
    bounds = {"after": number_after(query.page_token), "limit": page_size(query.page_size), "max_bytes": MAX_PAGE_BYTES}
    rows = await run.snapshot.rows("traces", {"run": run.row.id, "step": query.step} | bounds)
    traces, token = [], ""
    for number, step, created_ms, body, more in rows:
        traces.append(Trace(step, *_decode_trace(body), created_ms))
        token = write_token(number) if more else ""
    return Page(traces, token)

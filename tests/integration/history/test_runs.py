"""What history says about one run."""

import pytest
from msgspec.structs import replace

from cauce.history_client.errors import InvalidQuery
from cauce.history_client.views import NodeSummary, StepFilter, StepStatus, Trace
from cauce.records import run_events as events
from cauce.records.stretches import StretchCompleted
from cauce.records.values import Answer, Failure, Origin, RunStatus, Waiting, WaitKind
from tests.support.history import T0, chain, completed, ended, failed, opened, started

REFUSED = Failure("HTTP_ERROR", "503", "call", b'{"status":503}')
MIB = 1024 * 1024


async def all_steps(history, run, filter=None, page_size=1000):
    steps, token = [], ""
    while True:
        page = await history.list_steps(run, filter or StepFilter(), page_size=page_size, page_token=token)
        steps += page.items
        if not (token := page.next_page_token):
            return steps


async def test_a_run_is_known_as_soon_as_it_is_committed(log, history):
    assert await history.get_run("r0") is None
    for run in map("r{}".format, range(6)):
        await log.write(*chain(run, 3))
        seen = await history.get_run(run)
        assert (seen.status, seen.input, seen.output, seen.step_count) == ("success", b'{"n":0}', b'{"n":3}', 3)
    assert [(step.node, step.input, step.output, step.next) for step in seen.steps] == [
        ("transform_0", b'{"n":0}', b'{"n":1}', ("transform_1",)),
        ("transform_1", b'{"n":1}', b'{"n":2}', ("transform_2",)),
        ("transform_2", b'{"n":2}', b'{"n":3}', ()),
    ]


async def test_it_keeps_what_a_rehearsal_needs(log, history):
    origin = Origin(request=b'{"method":"POST","query":"%s"}' % (b"q" * 2000), scheduled_ms=T0 - 5)
    answer = Answer(b"\xff\x00", 201, (("content-type", "image/png"),))
    await log.write(
        started("r", origin=origin),
        events.MemoryChanged("r", {"count": b"1"}, loaded=True),
        events.MemoryChanged("r", {"count": b"2"}),
        completed("r", 1, "draw", seed=b"\x01", meta=b'{"m":1}'),
        opened("r", 2, "call", WaitKind.EFFECT, request=b'{"url":"u"}', seed=b"\x02"),
        events.RunResponded("r", answer),
    )
    await history.get_run("r")
    await log.write(completed("r", 2, "call", output=b"7", started_ms=T0), ended("r", b"7"), at=T0 + 40)
    run = await history.get_run("r")
    assert (run.origin, run.memory, run.answer, run.ended_ms) == (origin, {"count": b"1"}, answer, T0 + 40)
    draw, call = run.steps
    assert (draw.meta, draw.attempts[0].seed, draw.output) == (b'{"m":1}', b"\x01", b"{}")
    [attempt] = call.attempts
    assert (attempt.request, attempt.seed, attempt.started_ms, attempt.ended_ms) == (
        b'{"url":"u"}',
        b"\x02",
        T0,
        T0 + 40,
    )


async def test_status_follows_the_open_steps(log, history):
    async def after(*happened):
        await log.write(*happened)
        run = await history.get_run("r", steps=False)
        return run.status, [wait.node for wait in run.waiting_on]

    assert await after(started("r", queued=True)) == ("queued", [])
    assert await after(events.RunAdmitted("r"), opened("r", 1, "loop", WaitKind.LOOP)) == ("running", [])
    assert await after(opened("r", 2, "nap", WaitKind.TIMER)) == ("waiting", ["nap"])
    assert await after(opened("r", 3, "job", WaitKind.TASK)) == ("running", ["nap", "job"])
    assert await after(failed("r", 3, "job", REFUSED, retry_ms=T0 + 1)) == ("waiting", ["nap", "job"])
    assert await after(completed("r", 2, "nap"), opened("r", 3, "job", WaitKind.TASK, attempt=2)) == (
        "running",
        ["job"],
    )
    assert await after(ended("r", status=RunStatus.CANCELLED)) == ("cancelled", [])


@pytest.mark.parametrize("flush_between", [False, True])
async def test_a_step_holds_all_its_attempts(log, history, flush_between):
    await log.write(started("r"), opened("r", 1, "call", WaitKind.EFFECT, request=b"1"))
    await log.write(failed("r", 1, "call", REFUSED, started_ms=T0, retry_ms=T0 + 1010), at=T0 + 10)
    if flush_between:
        [step] = (await history.get_run("r")).steps
        assert (step.status, step.error, step.ended_ms, len(step.attempts)) == ("waiting", REFUSED, None, 1)
        assert step.waiting == Waiting(WaitKind.RETRY, due_ms=T0 + 1010)
    await log.write(opened("r", 1, "call", WaitKind.EFFECT, attempt=2, at=T0 + 1010, request=b"2"), at=T0 + 1010)
    await log.write(completed("r", 1, "call", output=b"9", attempt=2, started_ms=T0 + 1010), ended("r"), at=T0 + 1030)
    [step] = (await history.get_run("r")).steps
    assert (step.status, step.error, step.output, step.started_ms) == ("success", None, b"9", T0)
    assert [(a.number, a.status, a.error, a.request, a.ended_ms - a.started_ms) for a in step.attempts] == [
        (1, "error", REFUSED, b"1", 10),
        (2, "success", None, b"2", 20),
    ]


async def test_a_failed_run_goes_on_when_it_is_resumed(log, history):
    await log.write(
        started("r"),
        opened("r", 1, "loop", WaitKind.LOOP),
        opened("r", 2, "nap", WaitKind.TIMER),
        failed("r", 3, "call", REFUSED),
        events.StepInterrupted("r", 0, 2),
        ended("r", b"null", REFUSED),
    )
    run = await history.get_run("r")
    assert (run.status, run.error) == ("error", REFUSED)
    assert [step.status for step in run.steps] == ["cancelled", "cancelled", "error"]
    assert len(await all_steps(history, "r", StepFilter(status=StepStatus.CANCELLED))) == 2

    await log.write(events.RunResumed("r", 2, False, False), completed("r", 4, "call"))
    run = await history.get_run("r")
    assert (run.status, run.version, run.error, run.output, run.ended_ms) == ("running", 2, None, None, None)
    await log.write(completed("r", 1, "loop", started_ms=T0), ended("r"))
    assert [step.status for step in (await history.get_run("r")).steps] == ["success", "cancelled", "error", "success"]


@pytest.mark.parametrize("caller_chose_id", [False, True])
async def test_an_id_that_has_ended_can_be_used_again(log, history, caller_chose_id):
    await log.write(*chain("r", 300))
    await history.get_run("r")
    await log.write(started("r", caller_chose_id=caller_chose_id), completed("r", 1, "again"))
    assert [step.node for step in (await history.get_run("r")).steps] == ["again"]


@pytest.mark.parametrize("flush_between", [False, True])
async def test_an_id_that_is_started_again_forgets_its_past(log, history, sql, flush_between):
    await log.write(
        started("r", input=0),
        events.BlobStored("r", 0, b'"old"'),
        opened("r", 1, "old", WaitKind.TIMER),
        events.Traced("r", 1, "old", "INFO", "old"),
    )
    if flush_between:
        await history.get_run("r")
    again = [started("r", input=0), events.BlobStored("r", 0, b'"new"'), completed("r", 2, "new")]
    await log.write(ended("r", status=RunStatus.CANCELLED), *again, events.Traced("r", 2, "new", "INFO", "new"))
    run = await history.get_run("r")
    assert (run.status, run.input, [step.node for step in run.steps]) == ("running", b'"new"', ["new"])
    assert sql("SELECT message FROM workflow_traces") == [("new",)]
    assert (await history.overview(T0, T0 + 1)).total.runs == 1


async def test_a_long_run_is_paged_filtered_and_counted(log, history):
    items = 1_200
    await log.write(started("r"), opened("r", 1, "loop", WaitKind.LOOP))
    for first in range(0, items, 400):
        # Iterations end in the opposite order to that in which they start.
        batch = range(first, first + 400)
        await log.write(*(opened("r", 10 + i, "call", WaitKind.EFFECT, path=(i // 10, i % 10)) for i in batch))
        await history.get_run("r", steps=False)
        await log.write(
            *(
                failed("r", 10 + i, "call", REFUSED, path=(i // 10, i % 10), output=b"0", next=("mend",))
                if i % 500 == 7
                else completed("r", 10 + i, "call", output=b"%d" % i, next=("join",), path=(i // 10, i % 10))
                for i in reversed(batch)
            )
        )
    await log.write(completed("r", 1, "loop", started_ms=T0, next=("join",)), ended("r"), at=T0 + 5)

    numbers = [1, *range(10, 10 + items)]
    run = await history.get_run("r")
    assert [step.step for step in run.steps] == numbers[:1000]
    rest = await history.list_steps("r", page_size=1000, page_token=run.next_steps_token)
    assert ([step.step for step in rest.items], rest.next_page_token) == (numbers[1000:], "")
    assert [step.step for step in await all_steps(history, "r", page_size=97)] == numbers
    assert [step.step for step in (await history.complete(run)).steps] == numbers

    async def paths(**wanted):
        return [step.path for step in await all_steps(history, "r", StepFilter(**wanted), page_size=2)]

    assert await paths(node="loop") == [()]
    assert await paths(status=StepStatus.ERROR) == [(0, 7), (50, 7), (100, 7)]
    assert await paths(path=(77,)) == [(77, i) for i in range(10)]
    assert await paths(path=(77, 3), node="call") == [(77, 3)]
    assert await paths(path=(500,)) == []
    assert sorted(await history.summarize_nodes("r"), key=lambda node: node.node) == [
        NodeSummary(node="call", success=items - 3, error=3, next={"join": items - 3, "mend": 3}),
        NodeSummary(node="loop", success=1, duration_ms=5, next={"join": 1}),
    ]


async def test_a_blob_is_stored_once_and_answers_are_bounded(log, history, sql):
    blob = b'"%s"' % (b"x" * MIB)
    steps = [completed("r", number, input=0) for number in range(10)]
    await log.write(started("r", input=0), events.BlobStored("r", 0, blob), *steps, ended("r", 0))
    run = await history.get_run("r")
    assert run.input == run.output == blob
    assert [(step.truncated, step.output) for step in run.steps] == [(False, blob)] * 3 + [(True, None)] * 7
    assert len((await history.list_steps("r")).items) == 3
    assert [step.output for step in (await history.complete(run)).steps] == [blob] * 10
    assert sql("SELECT count(*) FROM cauce_history.blobs") == [(1,)]


async def test_a_large_failure_is_whole_in_a_run(log, history):
    failure = replace(REFUSED, message="m" * 5000, details=b'"%s"' % (b"d" * 5000))
    await log.write(started("r"), failed("r", 1, "call", failure), ended("r", b"null", failure))
    run = await history.get_run("r")
    assert run.error == run.steps[0].error == run.steps[0].attempts[0].error == failure


async def test_traces_are_paged_in_order(log, history):
    await log.write(started("r"), *(events.Traced("r", n % 2, "say", "WARN", f"line {n}") for n in range(3)))
    await history.get_run("r")
    await log.write(events.Traced("r", 1, "say", "WARN", "line 3"), at=T0 + 1)
    first = await history.list_traces("r", page_size=3)
    assert [trace.message for trace in first.items] == ["line 0", "line 1", "line 2"]
    last = await history.list_traces("r", page_size=1, page_token=first.next_page_token)
    assert (last.items, last.next_page_token) == ([Trace(1, "say", "WARN", "line 3", T0 + 1)], "")
    assert [trace.message for trace in (await history.list_traces("r", step=1)).items] == ["line 1", "line 3"]
    assert await history.list_traces("other") is None


@pytest.mark.parametrize("token", ["!", "é", "AAAA", "kaF4", "kc___________w"])
async def test_a_foreign_page_token_is_refused(log, history, token):
    await log.write(*chain("r"))
    with pytest.raises(InvalidQuery, match="page token"):
        await history.list_steps("r", page_token=token)


async def test_a_step_that_is_tried_without_end_keeps_its_first_and_latest_attempts(log, history):
    await log.write(started("r"))
    await log.write(*(failed("r", 1, "call", REFUSED, attempt=n, retry_ms=T0 + 1) for n in range(1, 1500)))
    await log.write(completed("r", 1, "call", attempt=1500), ended("r"))
    [step] = (await history.get_run("r")).steps
    assert [attempt.number for attempt in step.attempts] == [1, *range(502, 1501)]


@pytest.mark.parametrize("flush_between", [False, True])
@pytest.mark.parametrize("leads_on", [[], ["later"]])
async def test_a_stretch_reads_as_its_steps_do(log, history, flush_between, leads_on):
    stretch = StretchCompleted("short", 0, 7, b"{}", (2,), ["a", "b", "a", *leads_on], [None, b"1", None])
    await log.write(started("short"))
    if flush_between:
        await history.get_run("short")
    await log.write(stretch)
    await log.write(started("long"), *replace(stretch, run="long").unfolded())
    short, long = await history.get_run("short"), await history.get_run("long")
    assert [(step.node, step.input, step.output) for step in short.steps] == [
        ("a", b"{}", b"{}"),
        ("b", b"{}", b"1"),
        ("a", b"1", b"1"),
    ]
    assert (short.steps, short.step_count) == (long.steps, 3)

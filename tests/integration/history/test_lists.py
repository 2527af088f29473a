"""What history says about many runs."""

import pytest

from cauce.history.answers import overview as overviews
from cauce.history_client.errors import InvalidQuery
from cauce.history_client.views import RunFilter
from cauce.records.run_events import RunResumed
from cauce.records.values import Failure, Origin, Parent, RunStatus, StepRef, WaitKind
from tests.support.history import T0, chain, ended, opened, started


async def ids(history, page_size=2, **wanted):
    found, token = [], ""
    while True:
        page = await history.list_runs(RunFilter(**wanted), page_size=page_size, page_token=token)
        found += [run.run for run in page.items]
        if not (token := page.next_page_token):
            return "".join(found)


async def caught_up(history, runs):
    for run in runs:
        assert await history.get_run(run, steps=False)


async def test_runs_are_filtered_and_paged_newest_first(log, history):
    child = Origin(parent=Parent(StepRef("a", 0, 1, 1), True, 1))
    await log.write(*chain("a", workflow="one", at=T0))
    await log.write(*chain("b", workflow="two", at=T0 + 1, failure=Failure("TIMEOUT", "late")))
    await log.write(*chain("c", workflow="one", at=T0 + 2, failure=Failure("CODE_ERROR", "x" * 9000)))
    await log.write(started("d", "two", origin=child, at=T0 + 2), opened("d", 1, "nap", WaitKind.TIMER))
    await log.write(*chain("e", workflow="one", at=T0 + 2))
    await log.write(started("f", "one", at=T0 + 3, queued=True))
    await caught_up(history, "abcdef")

    assert await ids(history) == await ids(history, page_size=0) == await ids(history, page_size=10**9) == "fedcba"
    assert await ids(history, workflow="one") == "feca"
    assert await ids(history, workflow="no\0ne") == ""
    assert await ids(history, status=RunStatus.ERROR) == "cb"
    assert await ids(history, status=RunStatus.WAITING, workflow="two") == "d"
    assert await ids(history, error_type="TIMEOUT") == "b"
    assert await ids(history, parent="a") == "d"
    assert await ids(history, since_ms=T0 + 1, until_ms=T0 + 3) == "edcb"
    [summary] = (await history.list_runs(RunFilter(error_type="CODE_ERROR"))).items
    assert summary.error == Failure("CODE_ERROR", "x" * 2000)


async def test_bad_queries_are_refused(history):
    for ask in (
        history.list_runs(RunFilter(), page_token="kgGhAA"),
        history.list_runs(RunFilter(since_ms=2**63)),
        history.list_runs(RunFilter(since_ms=10**30)),
        history.get_run("\ud800"),
    ):
        with pytest.raises(InvalidQuery):
            await ask


async def test_the_newest_runs_are_exported_whole(log, history):
    runs = [f"r{n:03}" for n in range(130)]
    for n, run in enumerate(runs):
        await log.write(*chain(run, 1_100 if n == 125 else 2, at=T0 + n))
    await caught_up(history, runs[-8:])
    exported = [run async for run in history.export_runs(RunFilter(workflow="flow"), 120)]
    assert [run.run for run in exported] == runs[:9:-1]
    assert [len(run.steps) for run in exported] == [2] * 4 + [1_100] + [2] * 115


@pytest.fixture(params=[True, False], ids=["from the runs", "from the rollup"])
def exact(request, monkeypatch):
    if not request.param:
        monkeypatch.setattr(overviews, "MAX_EXACT_RUNS", 0)
    return request.param


async def test_the_overview_counts_by_minute_workflow_and_error(log, history, exact):
    for n in range(1, 101):
        await log.write(started(f"r{n}", "busy"), ended(f"r{n}"), at=T0 + n * 10)
    await log.write(started("late", "rare"), ended("late", failure=Failure("TIMEOUT", "")), at=T0 + 60_000)
    await caught_up(history, [*map("r{}".format, range(93, 101)), "late"])

    overview = await history.overview(T0 + 5, T0 + 120_000)
    assert (overview.total.runs, overview.total.failures, overview.error_types) == (101, 1, {"TIMEOUT": 1})
    assert {start: each.runs for start, each in overview.intervals.items()} == {T0: 100, T0 + 60_000: 1}
    assert list(overview.workflows) == ["busy", "rare"]
    busy = overview.workflows["busy"]
    assert (busy.mean_ms, busy.failures) == (505, 0)
    assert [busy.p50_ms, busy.p95_ms, busy.p99_ms] == pytest.approx([500, 950, 990], rel=0 if exact else 1 / 8)
    assert overview.exact is exact
    assert (await history.overview(T0, T0 + 120_000, "rare")).total.runs == 1
    assert (await history.overview(T0 - 60_000, T0)).total.runs == 0
    assert (await history.overview(T0, T0 + 86_400_000)).interval_ms == 240_000
    coarse = await history.overview(T0, T0 + 120_000, interval_ms=61_000)
    assert (coarse.interval_ms, sum(each.runs for each in coarse.intervals.values())) == (120_000, 101)


async def test_a_retried_run_counts_once_by_its_latest_ending(log, history, exact):
    late, again = Failure("TIMEOUT", ""), {"version": 1, "queued": False, "keeps_trail": False}
    for run in "abc":
        await log.write(started(run), ended(run, failure=late), at=T0 + 100)
    await caught_up(history, "abc")
    await log.write(RunResumed("a", **again), ended("a", failure=late), RunResumed("a", **again), at=T0 + 60_000)
    await log.write(ended("a"), at=T0 + 120_000)
    await log.write(RunResumed("b", **again), at=T0 + 60_000)
    await caught_up(history, "abc")

    overview = await history.overview(T0, T0 + 180_000)
    assert (overview.total.runs, overview.total.failures, overview.error_types) == (2, 1, {"TIMEOUT": 1})
    assert {start: each.runs for start, each in overview.intervals.items()} == {T0: 1, T0 + 120_000: 1}
    assert overview.total.mean_ms == (100 + 120_000) / 2


async def test_no_percentile_is_beyond_the_runs(log, history, exact):
    for run, took_ms in zip("abc", (1_030, 1_035, 1_040), strict=True):
        await log.write(started(run), ended(run), at=T0 + took_ms)
    await caught_up(history, "abc")
    total = (await history.overview(T0, T0 + 60_000)).total
    assert (total.p50_ms, total.p99_ms) == (1_035, 1_040 if exact else 1_035)


async def test_runs_are_listed_by_their_end_as_the_overview_counts_them(log, history):
    for run, took_ms in zip("abcde", (90_000, 70_000, 70_000, 59_999, 120_000), strict=True):
        failure = Failure("TIMEOUT", "") if run == "b" else None
        await log.write(started(run), ended(run, failure=failure), at=T0 + took_ms)
    await log.write(started("f", at=T0 + 70_000))
    await caught_up(history, "abcdef")
    minute = {"ended_since_ms": T0 + 60_000, "ended_until_ms": T0 + 120_000}
    assert await ids(history, **minute) == await ids(history, page_size=1, **minute) == "acb"
    assert await ids(history, status=RunStatus.ERROR, **minute) == "b"
    assert await ids(history, ended_until_ms=T0 + 60_000) == "d"
    assert (await history.overview(*minute.values())).total.runs == 3


async def test_a_run_tells_what_started_it(log, history):
    child = Parent(StepRef("api", 0, 1, 1), True, 1)
    origins = [
        ("api", Origin()),
        ("webhook", Origin(b"{}")),
        ("webhook", Origin(b'"%s"' % (b"x" * 5_000))),
        ("schedule", Origin(scheduled_ms=T0)),
        ("errorWorkflow", Origin(failed_run="api")),
        ("subworkflow", Origin(parent=child, failed_run="api")),
    ]
    for number, (trigger, origin) in enumerate(origins):
        await log.write(started(str(number), origin=origin, at=T0 - number))
        assert (await history.get_run(str(number))).trigger == trigger
    assert [run.trigger for run in (await history.list_runs(RunFilter())).items] == [each for each, _ in origins]


async def test_a_schedule_s_latest_instant_outlives_its_run(log, history, sql):
    for run, instant_ms in (("a", T0), ("c", T0 + 2_000), ("b", T0 + 1_000)):
        await log.write(started(run, origin=Origin(scheduled_ms=instant_ms)), ended(run))
        await caught_up(history, run)
    await log.write(started("by hand", at=T0 + 5_000))
    [(workflow, firing)] = (await history.last_firings()).items()
    assert (workflow, firing.scheduled_ms, firing.run.run, firing.run.status) == ("flow", T0 + 2_000, "c", "success")
    sql("DELETE FROM cauce_history.runs")
    assert (await history.last_firings())["flow"].run is None

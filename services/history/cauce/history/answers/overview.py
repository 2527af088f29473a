"""Rates, failures and durations: from the runs themselves if they are few, and else from the rollup."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate
from math import ceil

from msgspec.structs import replace

from cauce.history.answers.reads import Snapshot
from cauce.history.storage.activity import MINUTE_MS
from cauce.history.storage.rows import as_key
from cauce.history_client.queries import GetOverview
from cauce.history_client.views import Activity, Overview
from cauce.records.names import namespace_of
from cauce.workflow.usage import Usage, total_of

MAX_EXACT_RUNS = 5_000

_MAX_INTERVALS = 360


class _Histogram:
    def __init__(self) -> None:
        self.runs: Counter[int] = Counter()
        """By a duration that stands for a range of them, as is `total_ms`."""
        self.total_ms: Counter[int] = Counter()
        self.failures = 0

    def add(self, duration_ms: int, runs: int, failures: int, total_ms: int) -> None:
        self.runs[duration_ms] += runs
        self.total_ms[duration_ms] += total_ms
        self.failures += failures

    def activity(self) -> Activity:
        if not (runs := self.runs.total()):
            return Activity(runs=0, failures=0, mean_ms=0, p50_ms=0, p95_ms=0, p99_ms=0)
        ranges = sorted(self.runs)
        ranks = list(accumulate(self.runs[each] for each in ranges))
        chosen = (ranges[bisect_left(ranks, runs * percent / 100)] for percent in (50, 95, 99))
        # A range's mean, unlike its middle, lies among durations that really occurred.
        p50, p95, p99 = (round(self.total_ms[each] / self.runs[each]) for each in chosen)
        mean_ms = self.total_ms.total() / runs
        return Activity(runs=runs, failures=self.failures, mean_ms=mean_ms, p50_ms=p50, p95_ms=p95, p99_ms=p99)


class _Tally:
    def __init__(self) -> None:
        self.total = _Histogram()
        self.intervals: defaultdict[int, _Histogram] = defaultdict(_Histogram)
        self.workflows: defaultdict[str, _Histogram] = defaultdict(_Histogram)
        self.error_types: Counter[str] = Counter()

    def add(self, workflow: str, error_type: str | None, duration_ms: int, runs: int, total_ms: int) -> None:
        for histogram in (self.workflows[workflow], self.total):
            histogram.add(duration_ms, runs, 0 if error_type is None else runs, total_ms)
        if error_type is not None:
            self.error_types[error_type] += runs


async def overview(snapshot: Snapshot, query: GetOverview) -> Overview:
    shortest_ms = max((query.until_ms - query.since_ms) / _MAX_INTERVALS, query.interval_ms, 1)
    interval_ms = ceil(shortest_ms / MINUTE_MS) * MINUTE_MS
    wanted = query.workflow and as_key(query.workflow)
    minutes = {
        "since_ms": query.since_ms - query.since_ms % MINUTE_MS,
        "until_ms": query.until_ms + -query.until_ms % MINUTE_MS,
    }
    whose = {"namespace": query.namespace, "workflow": wanted}
    tally = _Tally()
    endings = await snapshot.rows("endings", minutes | {"limit": MAX_EXACT_RUNS + 1})
    # A run whose id has been used again is in the rollup alone.
    if exact := len(endings) <= MAX_EXACT_RUNS and await snapshot.rows("ending_count", minutes) == [(len(endings),)]:
        for ended_ms, workflow, error_type, took_ms in endings:
            if wanted in (None, workflow) and namespace_of(workflow) == query.namespace:
                tally.add(workflow, error_type, took_ms, 1, took_ms)
                tally.intervals[ended_ms - ended_ms % interval_ms].add(took_ms, 1, error_type is not None, took_ms)
    else:
        rows = await snapshot.rows("activity", {**minutes, **whose, "interval_ms": interval_ms})
        for start_ms, workflow, error_type, duration_ms, runs, failures, total_ms in rows:
            if workflow is None:
                tally.intervals[start_ms].add(duration_ms, runs, failures, total_ms)
            else:
                tally.add(workflow, error_type, duration_ms, runs, total_ms)
    rows = await snapshot.rows("usage", minutes | whose)
    usage = {workflow: Usage() + Usage(*sums) for workflow, *sums in rows}
    busiest = sorted(
        tally.workflows.keys() | usage.keys(), key=lambda name: (-tally.workflows[name].runs.total(), name)
    )
    return Overview(
        total=replace(tally.total.activity(), usage=total_of(usage.values())),
        interval_ms=interval_ms,
        intervals={start_ms: tally.intervals[start_ms].activity() for start_ms in sorted(tally.intervals)},
        workflows={name: replace(tally.workflows[name].activity(), usage=usage.get(name)) for name in busiest},
        error_types=dict(tally.error_types.most_common()),
        exact=exact,
    )

"""Metrics of runs and nodes. They are plain numbers until a scrape, as Prometheus's own objects take locks."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from cauce.records.names import labelled
from cauce.records.values import RunStatus

MAX_WORKFLOWS = 500
OTHER_WORKFLOWS = "(other)"

_BOUNDS_MS = (5, 25, 100, 250, 500, 1_000, 2_500, 10_000, 30_000, 300_000, 3_600_000, 86_400_000)
_BOUND_LABELS = (*(str(bound_ms / 1000) for bound_ms in _BOUNDS_MS), "+Inf")
_ENDINGS = (RunStatus.SUCCESS, RunStatus.ERROR, RunStatus.CANCELLED, RunStatus.SKIPPED)


class Durations:
    __slots__ = ("_counts", "_total_ms")

    def __init__(self) -> None:
        self._counts = [0] * len(_BOUND_LABELS)
        self._total_ms = 0

    def add(self, duration_ms: int) -> None:
        if duration_ms > 0:  # It may have begun on another engine's clock.
            self._counts[bisect_left(_BOUNDS_MS, duration_ms)] += 1
            self._total_ms += duration_ms
        else:
            self._counts[0] += 1

    def report(self, family: HistogramMetricFamily, *labels: str) -> None:
        buckets = list(zip(_BOUND_LABELS, accumulate(self._counts), strict=True))
        family.add_metric(labels, buckets, self._total_ms / 1000)


class WorkflowTally:
    __slots__ = ("ended", "node_durations", "node_failures", "run_durations", "started")

    def __init__(self) -> None:
        self.started = 0
        # Exported from zero, since Prometheus sees no increase in a series that appears at one.
        self.ended = dict.fromkeys(_ENDINGS, 0)
        self.run_durations = Durations()
        self.node_durations: defaultdict[str, Durations] = defaultdict(Durations)
        self.node_failures: defaultdict[str, int] = defaultdict(int)


class Tallies(dict[str, WorkflowTally]):
    """By workflow. Users name workflows, so the number of series needs a bound."""

    def __missing__(self, workflow: str) -> WorkflowTally:
        if len(self) >= MAX_WORKFLOWS and workflow != OTHER_WORKFLOWS:
            return self[OTHER_WORKFLOWS]
        return self.setdefault(workflow, WorkflowTally())


class RunMetrics(Collector):
    def __init__(self) -> None:
        self.tallies = Tallies()

    def collect(self) -> Iterator[Metric]:
        started = CounterMetricFamily("cauce_engine_runs_started", "Runs started", labels=["workflow"])
        ended = CounterMetricFamily("cauce_engine_runs_ended", "Runs ended", labels=["workflow", "status"])
        runs = HistogramMetricFamily("cauce_engine_run_seconds", "From a run's start to its end", labels=["workflow"])
        by_node = ["workflow", "type"]
        nodes = HistogramMetricFamily("cauce_engine_node_seconds", "Attempts that waited for something", labels=by_node)
        failures = CounterMetricFamily("cauce_engine_node_failures", "Attempts that failed", labels=by_node)
        # A scrape may come on another thread, hence the copies.
        for stored_name, tally in self.tallies.copy().items():
            workflow = labelled(stored_name)
            started.add_metric([workflow], tally.started)
            tally.run_durations.report(runs, workflow)
            for status, count in tally.ended.items():
                ended.add_metric([workflow, status.value], count)
            for module, durations in tally.node_durations.copy().items():
                durations.report(nodes, workflow, module)
            for module, count in tally.node_failures.copy().items():
                failures.add_metric([workflow, module], count)
        yield from (started, ended, runs, nodes, failures)

"""Sets what callers were told against what the mock saw and what history holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import Any

from benchmarks.cluster.evidence import Evidence, Run, gather
from benchmarks.cluster.features import APPROVAL, BATCH_SIZE
from benchmarks.cluster.limits import judge_limits
from benchmarks.cluster.load import Load, Ticket
from benchmarks.cluster.mock import Call, Mock
from benchmarks.cluster.rig import Cluster
from benchmarks.cluster.workflows import AT_MOST_ONCE, SCHEDULED, Traces

LOST, DOUBLED, REPEATED, EXCEEDED = "lost", "doubled", "finished nodes repeated", "limits exceeded"

_LATE_DELIVERY_S = 5

Finding = tuple[str, str]


@dataclass
class Reckoning:
    findings: list[Finding] = field(default_factory=list)
    runs: int = 0
    steps: int = 0
    effects: int = 0
    resent_effects: int = 0
    unknown_outcomes: int = 0
    """At-most-once effects that were cut, and so failed their runs."""
    limited_spans: int = 0

    def describe(self) -> list[str]:
        kinds = Counter(kind for kind, _ in self.findings)
        return [
            f"history: {self.runs:,} runs with children and schedules, {self.steps:,} finished nodes",
            f"mock: {self.effects:,} effects, {self.resent_effects:,} of them cut and sent again with the same key",
            f"at-most-once effects cut and not sent again: {self.unknown_outcomes:,}",
            *([f"spans that were held against a limit: {self.limited_spans:,}"] if self.limited_spans else []),
            ", ".join(f"{kinds[kind]:,} {kind}" for kind in (LOST, DOUBLED, REPEATED, EXCEEDED)),
        ]

    @property
    def problems(self) -> list[str]:
        return [f"{kind}: {detail}" for kind, detail in self.findings]


async def reckon(cluster: Cluster, load: Load, mock: Mock) -> Reckoning:
    return reconcile(await gather(cluster, load, mock))


def reconcile(evidence: Evidence) -> Reckoning:
    runs, calls, limits = evidence.runs, evidence.calls, judge_limits(evidence)
    reckoning = Reckoning(
        findings=[*_check_counters(evidence), *_check_schedule(runs), *((EXCEEDED, each) for each in limits.breaches)],
        runs=len(runs),
        steps=sum(len(outputs) for run in runs for outputs in run.steps.values()),
        effects=len(calls),
        resent_effects=sum(len(made) > 1 for made in calls.values()),
        unknown_outcomes=sum(map(_was_cut, runs)),
        limited_spans=limits.spans,
    )
    by_ticket: defaultdict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        if not run.steps["start"]:
            reckoning.findings.append((LOST, f"run {run.id} of {run.workflow} is {run.status}, with no first step"))
            continue
        inputs = first if isinstance(first := run.steps["start"][0], list) else [first]
        if len(inputs) > BATCH_SIZE:
            reckoning.findings.append((EXCEEDED, f"run {run.id} gathered {len(inputs)} starts"))
        for input in inputs:
            by_ticket[run.namespace, input.get("ticket")].append(run)
    for name, ticket in evidence.tickets.items():
        traces, own = evidence.traces[ticket.workflow], by_ticket.pop((ticket.namespace, name), [])
        made = {effect: calls.get((name, effect), ()) for effect in traces.effects}
        if ticket.run or ticket.listed or own or any(made.values()):
            findings = [*_check_runs(ticket, traces, own), *_check_effects(made, own, evidence)]
            findings += _check_approval(ticket, own) if ticket.workflow == APPROVAL else ()
            reckoning.findings += [(kind, f"{name} (run {ticket.run}): {detail}") for kind, detail in findings]
    reckoning.findings += [(DOUBLED, f"{name} ran in {namespace}, unasked") for namespace, name in by_ticket if name]
    return reckoning


def _was_cut(run: Run) -> bool:
    return run.workflow == "payment" and run.error_type in ("OUTCOME_UNKNOWN", "TIMEOUT")


def _check_runs(ticket: Ticket, traces: Traces, runs: Sequence[Run]) -> Iterator[Finding]:
    if ticket.run and all(run.id != ticket.run for run in runs):
        yield LOST, "history lacks the acknowledged run"
    for workflow, steps in traces.steps.items():
        if (found := sum(run.workflow == workflow for run in runs)) != 1:
            yield DOUBLED if found else LOST, f"{found} runs of {workflow}"
        for run in (run for run in runs if run.workflow == workflow and not _was_cut(run)):
            if run.status != "success":
                yield LOST, f"{run.id} has the status {run.status} ({run.error_type})"
            for node, times in steps.items():
                if (found := len(run.steps[node])) != times:
                    yield REPEATED if found > times else LOST, f"{node} finished {found} times"
            for node, fields in traces.outputs.items():
                for output in run.steps[node][-1:]:
                    if output | fields != output:
                        yield LOST, f"{node} gave {output}, and not {fields}"


def _check_approval(ticket: Ticket, runs: Sequence[Run]) -> Iterator[Finding]:
    counted = [output["fields"]["who"] for run in runs for output in run.steps["ask"][-1:]]
    if ticket.approvers and ticket.approvers != counted:
        yield DOUBLED if len(ticket.approvers) > 1 else LOST, f"{ticket.approvers} were told so, and {counted} counted"


def _serials_in(value: Any) -> Iterator[int]:
    if isinstance(value, dict):
        yield from [value["serial"]] if "serial" in value else _serials_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _serials_in(item)


def _check_effects(made: Mapping[str, Sequence[Call]], runs: Sequence[Run], evidence: Evidence) -> Iterator[Finding]:
    if len(made.get(AT_MOST_ONCE, ())) > 1:
        yield REPEATED, "an at-most-once effect was sent again"
    if any(map(_was_cut, runs)):
        return
    kept = set(_serials_in([list(run.steps.values()) for run in runs]))
    for effect, calls in made.items():
        if len({(call.idempotency_key, call.previous) for call in calls}) > 1:
            yield REPEATED, f"{effect} was sent again with another key or request"
        if (found := sum(call.serial in kept for call in calls)) != 1:
            yield REPEATED if found else LOST, f"history holds {found} of the {len(calls)} answers to {effect}"
        if any(call.previous and call.previous not in kept for call in calls):
            yield REPEATED, f"{effect} carried an answer that history does not hold"
    for (effect, calls), (_, following) in pairwise(made.items()):
        # The next effect proves that this one's result was committed.
        for call in calls:
            if following and call.serial > following[0].serial and not _was_held_back(call, following[0], evidence):
                yield REPEATED, f"{effect} was sent again after it had finished"


def _was_held_back(call: Call, overtaker: Call, evidence: Evidence) -> bool:
    return any(
        sender == call.sender
        and delay.since_s <= overtaker.arrived_s
        and call.arrived_s <= delay.until_s + _LATE_DELIVERY_S
        for sender, delay in evidence.delays
    )


def _check_counters(evidence: Evidence) -> Iterator[Finding]:
    for (namespace, workflow), last in evidence.counters.items():
        runs = (run for run in evidence.runs if (run.namespace, run.workflow) == (namespace, workflow))
        given = [output["value"] for run in runs for output in run.steps["count"]]
        if sorted(given) != list(range(1, last + 1)):
            detail = f"{len(given)} increments in {namespace}/{workflow} gave {len(set(given))} values, up to {last}"
            yield DOUBLED if last > len(given) else LOST, detail


def _check_schedule(runs: Sequence[Run]) -> Iterator[Finding]:
    notes = [note for run in runs if run.workflow == SCHEDULED for note in run.steps["note"]]
    for before, after in pairwise(sorted(datetime.fromisoformat(note["instant"]) for note in notes)):
        if (gap_s := (after - before).total_seconds()) != 1:
            yield LOST if gap_s else DOUBLED, f"the schedule went from {before} to {after}"

"""Whether a throttle and a credential's limits held, wherever the faults leave that promised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from benchmarks.cluster.evidence import Evidence
from benchmarks.cluster.features import CONCURRENCY, LIMITED, THROTTLED

_ROUNDING_S = 0.002


@dataclass
class Limits:
    breaches: list[str] = field(default_factory=list)
    spans: int = 0
    """Of one more than the limit, that were judged."""


def judge_limits(evidence: Evidence) -> Limits:
    limits = Limits()
    for namespace in {ticket.namespace for ticket in evidence.tickets.values()}:
        # A call that was cut short is sent again outside the count.
        calls = [
            made[0]
            for (name, effect), made in evidence.calls.items()
            if effect == LIMITED and len(made) == 1 and evidence.tickets[name].namespace == namespace
        ]
        arrivals_s = sorted(call.arrived_s for call in calls)
        runs = (run for run in evidence.runs if (run.namespace, run.workflow) == (namespace, THROTTLED))
        beginnings_s = sorted(
            datetime.fromisoformat(note["at"]).timestamp() for run in runs for note in run.steps["note"]
        )
        # A call counts as made soon after it is sent, so those that the network has held back arrive together.
        delays = [delay for _, delay in evidence.delays]
        for what, times_s, most, per_s, excuses in (
            ("calls at a time", arrivals_s, CONCURRENCY, evidence.latency_s, evidence.skews),
            ("calls in a second", arrivals_s, evidence.per_second, 1, [*evidence.skews, *delays]),
            ("throttled runs in a second", beginnings_s, evidence.per_second, 1, evidence.skews),
        ):
            for first_s, last_s in _spans(times_s, most + 1):
                if not any(spell.since_s <= last_s and first_s <= spell.until_s for spell in excuses):
                    limits.spans += 1
                    if last_s - first_s < per_s - _ROUNDING_S:
                        at = datetime.fromtimestamp(first_s).time()
                        limits.breaches.append(
                            f"{most + 1} {what} in {namespace}, from {at} for {last_s - first_s:.3f} s"
                        )
    return limits


def _spans(times_s: Sequence[float], size: int) -> Iterator[tuple[float, float]]:
    return zip(times_s, times_s[size - 1 :], strict=False)

"""What a pack holds, so that a reader can count its steps, or pass it over, without unpacking it."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Self, TypeAlias

from msgspec import Struct

from cauce.history.storage.packs import StoredAttempt
from cauce.history_client.views import StepStatus

StoredStep: TypeAlias = list[StoredAttempt]


def steps_of(attempts: Iterable[StoredAttempt]) -> list[StoredStep]:
    return [list(group) for _, group in groupby(attempts, attrgetter("step"))]


class Visits(Struct, array_like=True, gc=False):
    """The steps that share a node, a status and the edges that they took."""

    node: str
    status: StepStatus
    next: tuple[str, ...]
    count: int = 0
    duration_ms: int = 0
    rounds: int = 0
    """How many of them succeeded without finishing the node."""


class Contents(Struct, frozen=True, array_like=True):
    visits: list[Visits]
    least_path: tuple[int, ...]
    greatest_path: tuple[int, ...]

    @classmethod
    def of(cls, steps: Sequence[StoredStep]) -> Self:
        found: dict[tuple[str, StepStatus, tuple[str, ...]], Visits] = {}
        for step in steps:
            last = step[-1]
            kind = (last.node, last.detail.status, last.next)
            visits = found.get(kind) or found.setdefault(kind, Visits(*kind))
            visits.count += 1
            visits.rounds += last.detail.goes_on and last.detail.status is StepStatus.SUCCESS
            for attempt in step:
                visits.duration_ms += attempt.detail.duration_ms
        paths = [step[0].path for step in steps]
        return cls(list(found.values()), min(paths), max(paths))

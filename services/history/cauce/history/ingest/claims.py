"""Finds what names a stored file. Any event may, so it searches their bytes and need not know their fields."""

from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from cauce.file_store.ids import ids_in
from cauce.history.storage.rows import as_key
from cauce.logstream.codec import encode
from cauce.logstream.records import Event
from cauce.records.catalog_events import EntryPut, VariableChanged
from cauce.records.triggers import is_poll
from cauce.records.values import EntryKind, StepRef

_FOR_EVER_MS = 2**62


class Kind(StrEnum):
    RUN = "run"
    VARIABLE = "variable"
    WORKFLOW = "workflow"
    PASSING = "passing"
    """Anything else, such as a message that waits or a command on its way to another partition."""


class Claim(NamedTuple):
    file: str
    kind: Kind
    holder: str = ""
    key: str = ""


class Claims:
    def __init__(self) -> None:
        self._until_ms: dict[Claim, int] = {}

    def add(self, events: Iterable[Event], at_ms: int) -> None:
        for event in events:
            for file in ids_in(encode(event)):
                self._note(_claim(file, event), max(at_ms, getattr(event, "expires_ms", 0)))

    def rows(self, unknown_runs: Collection[str]) -> Iterator[tuple[str, str, str, str, int]]:
        """History will never see the end of a run whose start it lacks, so such a run's files are kept."""
        for (file, kind, holder, key), until_ms in sorted(self._until_ms.items()):
            unending = kind is Kind.RUN and holder in unknown_runs
            yield file, kind.value, holder, key, _FOR_EVER_MS if unending else until_ms

    def _note(self, claim: Claim, until_ms: int) -> None:
        self._until_ms[claim] = max(until_ms, self._until_ms.get(claim, 0))


def _claim(file: str, event: Event) -> Claim:
    if isinstance(event, VariableChanged):
        return Claim(file, Kind.VARIABLE, as_key(event.workflow), as_key(event.key))
    if isinstance(event, EntryPut) and event.entry.kind is EntryKind.WORKFLOW:
        return Claim(file, Kind.WORKFLOW, as_key(event.entry.name))
    step = getattr(event, "step", None)
    run = step.run if isinstance(step, StepRef) else getattr(event, "run", "")
    return Claim(file, Kind.RUN, as_key(run)) if run and not is_poll(run) else Claim(file, Kind.PASSING)

"""Finds the first step at which a played run parts from its recording."""

from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from cauce.credentials.redaction import MASK, redact_request
from cauce.history_client.views import Step
from cauce.offline.differences import Mismatch, answer_value, error_value, mismatches, value_of
from cauce.offline.script import PlayedRun, PlayedStep, VisitKey, is_paged
from cauce.records.values import WaitKind
from cauce.rehearsal.recording import FINISHED, Recording, ended_by_timer, request_of, requests_of
from cauce.rehearsal.replay import same_json
from cauce.rehearsal_client.messages import Aspect
from cauce.workflow.values import MISSING, Json
from cauce.workflow.wording import show_duration

_SHOWN_MISMATCHES = 8

_Items = dict[VisitKey, dict[int, bytes | None]]
"""Of each loop, by index."""


class Difference(NamedTuple):
    key: VisitKey | None
    aspect: Aspect
    mismatches: list[Mismatch]


def first_difference(recording: Recording, played: PlayedRun) -> Difference | None:
    for key, aspect, found in _Comparison(recording, played).checks():
        if shown := list(islice(found, _SHOWN_MISMATCHES)):
            return Difference(key, aspect, shown)
    return None


def has_same_result(recording: Recording, played: PlayedRun) -> bool:
    """Seen from outside. A run that was not stopped made only recorded requests, so it is enough to count them."""
    made = sum(len(step.requests) for step in played.steps)
    return (
        played.stop is None
        and made == sum(len(requests_of(step)) for step in recording.steps.values())
        and not any(_ending(recording, played))
        and not any(_answer(recording, played))
    )


class _Comparison:
    def __init__(self, recording: Recording, played: PlayedRun) -> None:
        self._recording = recording
        self._played = played
        self._recorded_items = _items((key, step.input, step.next) for key, step in recording.steps.items())
        self._played_items = _items((step.key, step.input, step.next) for step in played.steps)

    def checks(self) -> Iterator[tuple[VisitKey | None, Aspect, Iterable[Mismatch]]]:
        recording, played = self._recording, self._played
        for step in played.steps:
            if (recorded := recording.steps.get(step.key)) is not None:
                yield from ((step.key, aspect, found) for aspect, found in self._check_step(recorded, step))
            elif not recording.cut_short or step is played.steps[0]:
                yield step.key, Aspect.PATH, [Mismatch(("runs",), False, True)]
        if played.stop is None:
            yield None, Aspect.ENDING, _ending(recording, played)
            yield None, Aspect.ANSWER, _answer(recording, played)
        visited = {step.key for step in played.steps}
        for key in recording.steps:
            if key not in visited:
                yield key, Aspect.PATH, [Mismatch(("runs",), True, False)]

    def _check_step(self, recorded: Step, step: PlayedStep) -> Iterator[tuple[Aspect, Iterable[Mismatch]]]:
        requests = requests_of(recorded)
        if step.finished and step.error is not None and recorded.error is None:
            yield Aspect.ERROR, [Mismatch(("error",), MISSING, error_value(step.error))]
        if requests != step.requests:
            yield Aspect.REQUEST, _requests(requests if step.finished else requests[: len(step.requests)], step)
        if step.opened is not None:
            yield Aspect.TIMING, _timing(recorded, step)
            iterated = step.opened.waiting.kind is WaitKind.LOOP and not recorded.goes_on
            if iterated and recorded.output is not None and recorded.error is None:
                yield Aspect.PATH, mismatches(list(recorded.next), list(step.opened.next), ("next",))
                yield Aspect.ITEMS, self._check_items(step)
        if step.finished and recorded.status not in FINISHED:
            yield Aspect.TIMING, [Mismatch(("finishes",), False, True)]
        elif step.finished:
            if recorded.error != step.error:
                yield Aspect.ERROR, mismatches(error_value(recorded.error), error_value(step.error), ("error",))
            if recorded.next != step.next:
                yield Aspect.PATH, [Mismatch(("next",), list(recorded.next), list(step.next))]
            if recorded.output != step.output and not (
                recorded.goes_on and is_paged(request_of(recorded.attempts[-1]))
            ):
                yield Aspect.OUTPUT, mismatches(value_of(recorded.output), value_of(step.output), ("output",))
        if step.answered:
            yield Aspect.ANSWER, _answer(self._recording, self._played)

    def _check_items(self, step: PlayedStep) -> Iterator[Mismatch]:
        before, after = self._recorded_items.get(step.key, {}), self._played_items.get(step.key, {})
        for index in sorted(before | after if step.finished else after):
            if before.get(index) != after.get(index):
                yield from mismatches(value_of(before.get(index)), value_of(after.get(index)), ("items", index))


def _items(steps: Iterable[tuple[VisitKey, bytes | None, tuple[str, ...]]]) -> _Items:
    """An item is not recorded as such, but it is the input of its iteration's first node."""
    items: _Items = {}
    leading_to: dict[tuple[str, tuple[int, ...]], VisitKey] = {}
    for key, input, targets in steps:
        if key.path and (loop := leading_to.get((key.node, key.path[:-1]))) is not None:
            items.setdefault(loop, {}).setdefault(key.path[-1], input)
        leading_to.update(((target, key.path), key) for target in targets)
    return items


def _requests(recorded: list[bytes], step: PlayedStep) -> Iterator[Mismatch]:
    for number, (before, after) in enumerate(zip_longest(recorded, step.requests)):
        if number and None in (before, after):
            yield Mismatch(("attempts",), len(recorded), len(step.requests))
            return
        if not same_json(before, after):
            shown = list(mismatches(redact_request(value_of(before)), redact_request(value_of(after)), ("request",)))
            yield from shown or [Mismatch(("request", "secret"), MASK, f"another {MASK}")]
            return


def _timing(recorded: Step, step: PlayedStep) -> Iterator[Mismatch]:
    """A timeout that never ran out may change unseen."""
    assert step.opened is not None
    attempt, waiting = recorded.attempts[min(step.opened.attempt, len(recorded.attempts)) - 1], step.opened.waiting
    if waiting.kind is WaitKind.TIMER or ended_by_timer(recorded, attempt):
        due_ms = attempt.waited_on.due_ms if attempt.waited_on else 0
        before, after = _span(attempt.started_ms, due_ms), _span(step.opened.started_ms, waiting.due_ms)
        if due_ms != waiting.due_ms and before != after:
            yield Mismatch(("waits",), before, after)


def _span(started_ms: int, due_ms: int) -> Json:
    return show_duration(due_ms - started_ms) if due_ms else MISSING


def _ending(recording: Recording, played: PlayedRun) -> Iterator[Mismatch]:
    run = recording.run
    if played.refusal:
        yield Mismatch(("refused",), MISSING, played.refusal)
    elif run.ended_ms is not None:
        yield from mismatches(run.status.value, played.status.value, ("status",))
        yield from mismatches(error_value(run.error), error_value(played.failure), ("error",))
        if run.status is played.status and run.output != played.output:
            yield from mismatches(value_of(run.output), value_of(played.output), ("output",))


def _answer(recording: Recording, played: PlayedRun) -> Iterator[Mismatch]:
    if recording.run.answer != played.answer:
        yield from mismatches(answer_value(recording.run.answer), answer_value(played.answer), ("answer",))

"""The script of a rehearsal: the world answers as it did, for as long as it is asked what it was asked."""

from cauce.offline.differences import mismatches, value_of
from cauce.offline.script import LAST, NO_ANSWER, Moment, Outcome, Pin, PlayedStep, Stop, VisitKey
from cauce.records.run_events import StepOpened
from cauce.rehearsal.recording import FINISHED, Recording, ended_by_timer, request_of, seed_of, was_retryable
from cauce.service.clock import now_ms


class Replay:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._unvisited = len(recording.steps)

    def pin(self, key: VisitKey) -> Pin | None:
        if (recorded := self._recording.steps.get(key)) is not None:
            self._unvisited -= 1
            return Pin(recorded.started_ms, seed_of(recorded))
        if self._recording.cut_short and not self._unvisited:
            raise Stop("the recorded run went no further")
        return None

    def outcome(self, step: PlayedStep, opened: StepOpened) -> Outcome | None:
        if not opened.request:
            return None
        attempt = self._recording.attempt(step.key, opened.attempt)
        if attempt is None or attempt.waited_on is None or not same_json(request_of(attempt), step.requests[-1]):
            raise Stop("this request was never made")
        recorded = self._recording.steps[step.key]
        if ended_by_timer(recorded, attempt):
            if not 0 < opened.waiting.due_ms <= attempt.waited_on.due_ms:
                raise Stop("the recorded run did not wait this long")
            return NO_ANSWER
        if attempt.status not in FINISHED or attempt.ended_ms is None:
            return NO_ANSWER
        moment = Moment(attempt.ended_ms, attempt.order)
        if attempt.error is not None:
            return Outcome(moment, failure=attempt.error, retryable=was_retryable(recorded, attempt))
        return Outcome(moment, recorded.output or b"null")

    def wake(self, step: PlayedStep, due_ms: int) -> Moment | None:
        """Timers fire a little late, and a result may slip in before one does, so the recorded moments count."""
        recording = self._recording
        if (recorded := recording.steps.get(step.key)) is None:
            return Moment(due_ms, LAST)
        if step.retrying:
            if (following := recording.attempt(step.key, step.attempt + 1)) is not None:
                return Moment(following.started_ms, following.order)
            return Moment(due_ms, LAST) if recorded.status in FINISHED else None
        attempt = recording.attempt(step.key, step.attempt)
        if attempt is not None and attempt.waited_on is not None and attempt.waited_on.due_ms == due_ms:
            if recording.ran_out(recorded):
                return Moment(recording.run.ended_ms or 0, LAST)
            return Moment(attempt.ended_ms or 0, attempt.order) if ended_by_timer(recorded, attempt) else None
        return self._unless_still_to_come(due_ms)

    def deadline(self, due_ms: int) -> Moment | None:
        recording = self._recording
        if recording.timed_out:
            # Whether it would also have passed a later deadline is unknown, so then it stays unfinished.
            ended_ms = recording.run.ended_ms or 0
            return Moment(ended_ms, LAST) if due_ms <= ended_ms else None
        # The recorded run beat this very deadline, or was given a new one when it was retried.
        unchanged = due_ms - recording.run.started_ms == recording.own_version.options.timeout_ms
        return None if unchanged or recording.resumed else self._unless_still_to_come(due_ms)

    def _unless_still_to_come(self, due_ms: int) -> Moment | None:
        return None if self._recording.run.ended_ms is None and due_ms > now_ms() else Moment(due_ms, LAST)


def same_json(one: bytes | None, other: bytes | None) -> bool:
    return one == other or not any(mismatches(value_of(one), value_of(other), ()))

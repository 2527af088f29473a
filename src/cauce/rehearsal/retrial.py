"""A rehearsal in which models are asked for real, while everything else answers from the record."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

import msgspec

from cauce.engine.environment import Environment
from cauce.history_client.views import Attempt, Step
from cauce.offline.sandbox import play
from cauce.offline.script import LAST, NO_ANSWER, Moment, Outcome, Pin, PlayedStep, Stop, VisitKey, asks_a_model
from cauce.records.run_events import StepOpened
from cauce.rehearsal.recording import FINISHED, Recording, ended_by_timer, request_of, seed_of, was_retryable
from cauce.rehearsal.renames import find_renames
from cauce.rehearsal_client.frames import Errand, ErrandDone
from cauce.rehearsal_client.messages import TIMEOUT_S, Rehearse, Report, Retrial, Retrials, Talk
from cauce.workflow.usage import Usage, metered_in
from cauce.workflow.values import loads

Ask = Callable[[Errand], ErrandDone]

_CALLING_S = TIMEOUT_S - 30
"""What has been paid for must be reported before the caller gives up."""
_LONGEST_PAUSE_S = 20
_SHOWN_CHARACTERS = 2_000


def retry_models(environment: Environment, job: Rehearse, recordings: Iterable[Recording], ask: Ask) -> Report:
    report, until_s = Report(job.workflow), time.monotonic() + _CALLING_S
    report.models = models = Retrials()
    for recording in recordings:
        report.runs += 1
        turns = [step for step in recording.steps.values() if step.attempts and asks_a_model(step.attempts[-1].request)]
        if not turns or time.monotonic() >= until_s:
            report.skipped += 1
            continue
        report.renamed |= (renames := find_renames(recording.own_version, environment.compiled(job.draft)))
        script = _Live(environment, job, recording.renamed(renames), ask, until_s)
        played = play(environment, recording.setting(job.draft), script)
        before = _talk((step.output for step in turns if step.error is None), _paid_for(turns))
        after = _talk(script.replies, script.usage)
        same = (before.calls, before.answers) == (after.calls, after.answers)
        node, reason = (played.stop[0].node, played.stop[1]) if played.stop else (None, played.refusal or None)
        reason = reason or (played.failure.message if played.failure else None)
        models.runs.append(Retrial(recording.run.run, same, before, after, node, reason))
        models.recorded, models.rehearsed = models.recorded + before.usage, models.rehearsed + after.usage
        report.same, report.different = report.same + same, report.different + (not same)
    return report


class _Live:
    """A request gets the answers that it got, whenever in the run that was. A model may take another way to it."""

    def __init__(self, environment: Environment, job: Rehearse, recording: Recording, ask: Ask, until_s: float) -> None:
        self.replies: list[bytes] = []
        self.usage = Usage()
        self._modules = environment.modules
        self._job = job
        self._recording = recording
        self._ask = ask
        self._until_s = until_s
        self._answers: dict[tuple[str, bytes], deque[tuple[Step, Attempt]]] = defaultdict(deque)
        for step in recording.steps.values():
            for attempt in step.attempts:
                if attempt.status in FINISHED and (request := request_of(attempt)):
                    self._answers[step.node, _canonical(request)].append((step, attempt))

    def pin(self, key: VisitKey) -> Pin | None:
        recorded = self._recording.steps.get(key)
        return None if recorded is None else Pin(recorded.started_ms, seed_of(recorded))

    def outcome(self, step: PlayedStep, opened: StepOpened) -> Outcome | None:
        if not opened.request:
            return None
        module = self._modules.get(opened.waiting.name) if opened.waiting.kind == "effect" else None
        if module is not None and module.metered and asks_a_model(opened.request):
            return self._call(step, opened)
        if not (answers := self._answers.get((step.key.node, _canonical(step.requests[-1])))):
            if opened.waiting.kind.needs_the_world:
                raise Stop("the recorded run never made this request")
            return None
        recorded, attempt = answers.popleft() if len(answers) > 1 else answers[0]
        if ended_by_timer(recorded, attempt):
            return NO_ANSWER
        if attempt.error is not None:
            return Outcome(Moment(opened.started_ms), failure=attempt.error, retryable=was_retryable(recorded, attempt))
        return Outcome(Moment(opened.started_ms), recorded.output or b"null")

    def wake(self, step: PlayedStep, due_ms: int) -> Moment | None:
        return Moment(due_ms, LAST)

    def deadline(self, due_ms: int) -> Moment | None:
        return None

    def _call(self, step: PlayedStep, opened: StepOpened) -> Outcome:
        if (left_ms := int(1000 * (self._until_s - time.monotonic()))) <= 0:
            raise Stop("the rehearsal ran out of time")
        assert self._job.calling is not None
        timeout_ms, parts = min(opened.timeout_ms, left_ms), step.parts() or []
        done = self._ask(
            Errand(self._job.workflow, opened.waiting.name, opened.request, parts, self._job.calling, timeout_ms)
        )
        if used := metered_in(done.failure.details if done.failure else done.output):
            self.usage += used.usage
        if done.failure is None:
            self.replies.append(done.output)
        elif done.retryable:
            # The pause before a retry is virtual here, and the provider's is not.
            time.sleep(max(0, min(done.retry_after_ms / 1000 or 1, _LONGEST_PAUSE_S, self._until_s - time.monotonic())))
        return Outcome(Moment(opened.started_ms), done.output, done.failure, done.retryable)


def _canonical(json: bytes) -> bytes:
    """A model may write the same arguments in another order."""
    return msgspec.json.encode(loads(json), order="sorted")


def _paid_for(steps: Iterable[Step]) -> Usage:
    return sum((attempt.usage for step in steps for attempt in step.attempts if attempt.usage), Usage())


def _talk(replies: Iterable[bytes | None], usage: Usage) -> Talk:
    calls, answers = [], []
    for reply in map(loads, filter(None, replies)):
        for call in reply.get("calls", ()):
            calls.append(_cut(f"{call['name']} {msgspec.json.encode(call['arguments'], order='sorted').decode()}"))
        if not reply.get("calls"):
            answers.append(_cut(reply.get("text", "")))
    return Talk(calls, answers, usage)


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"

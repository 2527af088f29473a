"""A run's history, arranged by visit."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cauce.effects.conversions.node import uses_store
from cauce.file_store.ids import names_a_file
from cauce.history_client.views import Attempt, Run, Step, StepStatus
from cauce.offline.sandbox import Setting
from cauce.offline.script import VisitKey, whole_request
from cauce.records.values import RunStatus, WaitKind
from cauce.rehearsal.renames import with_renames
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.errors import ErrorType
from cauce.workflow.values import loads

FINISHED = (StepStatus.SUCCESS, StepStatus.ERROR)


class Recording:
    def __init__(self, run: Run, definition: bytes, own_version: Workflow) -> None:
        self.run = run
        self.definition = definition
        self.own_version = own_version
        self.steps: dict[VisitKey, Step] = {}
        """In starting order."""
        visits: Counter[tuple[str, tuple[int, ...]]] = Counter()
        offloading = {node.module.type for node in own_version.nodes.values() if node.module.offloads}
        for step in _without_redone(run.steps):
            self.steps[VisitKey(step.node, step.path, visits[step.node, step.path])] = _as_played(step, offloading)
            visits[step.node, step.path] += 1
        self.resumed = len(self.steps) < len(run.steps)
        self.timed_out = run.error is not None and run.error.type == ErrorType.TIMEOUT and not run.error.node
        self.cut_short = run.ended_ms is None or run.status is RunStatus.CANCELLED or self.timed_out
        """It might have gone on, so steps beyond the recorded ones say nothing."""

    @property
    def began(self) -> bool:
        return bool(self.steps) or self.run.status is RunStatus.ERROR

    def renamed(self, renames: Mapping[str, str]) -> "Recording":
        return Recording(with_renames(self.run, renames), self.definition, self.own_version) if renames else self

    def setting(self, definition: bytes) -> Setting:
        run = self.run
        # A declared variable that the run did not load had been deleted.
        variables = {} if run.memory is None else dict.fromkeys(self.own_version.options.variables) | run.memory
        return Setting(
            workflow=run.workflow,
            definition=definition,
            run=run.run,
            input=run.input,
            origin=run.origin,
            started_ms=run.started_ms,
            variables=variables,
            trigger=self.trigger,
            cancelled_ms=run.ended_ms if run.status is RunStatus.CANCELLED else None,
        )

    @property
    def trigger(self) -> str:
        """Its id, if it was one of the workflow's `triggers`."""
        return self.run.trigger if self.run.trigger and self.run.trigger in self.own_version.triggers else ""

    def ran_out(self, step: Step) -> bool:
        """A loop whose timeout fails the run is left open, for a retry, and shows no failure of its own."""
        error = self.run.error
        unfinished_loop = step.status not in FINISHED and _waits_for(step.attempts[-1], WaitKind.LOOP)
        return unfinished_loop and error is not None and (error.type, error.node) == (ErrorType.TIMEOUT, step.node)

    def attempt(self, key: VisitKey, number: int) -> Attempt | None:
        attempts = self.steps[key].attempts if key in self.steps else []
        return attempts[number - 1] if number <= len(attempts) else None


def seed_of(step: Step) -> bytes:
    return next((attempt.seed for attempt in step.attempts if attempt.seed), b"")


def request_of(attempt: Attempt) -> bytes | None:
    return whole_request(attempt.waited_on, attempt.request) if attempt.waited_on and attempt.request else None


def requests_of(step: Step) -> list[bytes]:
    return [request for attempt in step.attempts if (request := request_of(attempt))]


def ended_by_timer(step: Step, attempt: Attempt) -> bool:
    """Its sleep or its timeout ran out."""
    waiting = attempt.waited_on
    if waiting is None or attempt.status not in FINISHED or not 0 < waiting.due_ms <= (attempt.ended_ms or 0):
        return False
    if waiting.kind is WaitKind.TIMER:
        return True
    if attempt.error is not None:
        return attempt.error.type == ErrorType.TIMEOUT
    if waiting.kind is WaitKind.APPROVAL:
        return loads(step.output or b"{}").get("approved") is None
    return waiting.kind is WaitKind.MESSAGE and step.output == step.input


def was_retryable(step: Step, attempt: Attempt) -> bool:
    """History does not say. It shows in a further attempt, or in one made after the very same failure."""
    if attempt.number < len(step.attempts) or step.status not in FINISHED:
        return True
    # A worker decides anew each time.
    return not _waits_for(attempt, WaitKind.TASK) and any(each.error == attempt.error for each in step.attempts[:-1])


def _waits_for(attempt: Attempt, kind: WaitKind) -> bool:
    return attempt.waited_on is not None and attempt.waited_on.kind is kind


def _as_played(step: Step, offloading: set[str]) -> Step:
    """The sandbox does at once what an engine offloads, unless that needs the store of files."""
    if step.status not in FINISHED or (waiting := (last := step.attempts[-1]).waited_on) is None:
        return step
    if waiting.kind is not WaitKind.EFFECT or waiting.name not in offloading:
        return step
    if uses_store(loads(last.request or b"{}")) or names_a_file(step.output or b""):
        return step
    return replace(step, attempts=[replace(last, number=1, request=None, waited_on=None)])


def _without_redone(steps: Sequence[Step]) -> list[Step]:
    """A run that failed and was retried counts as one in which the failure never happened."""
    later: set[tuple[str, tuple[int, ...], bytes | None]] = set()
    kept = []
    for step in reversed(steps):
        visit = step.node, step.path, step.input
        if not (step.ended_ms is not None and step.output is None and visit in later):
            kept.append(step)
        later.add(visit)
        if step.goes_on and step.attempts and _waits_for(step.attempts[-1], WaitKind.LOOP):
            # These scopes are a later round's. A failure in an earlier round's was an outcome, and stands.
            later = {each for each in later if len(each[1]) <= len(step.path) or each[1][: len(step.path)] != step.path}
    return kept[::-1]

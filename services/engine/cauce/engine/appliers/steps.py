"""Steps: each takes a token from its scope's queue, may stay open for a while, and queues tokens for the next."""

from msgspec.structs import replace

from cauce.engine.appliers.blobs import appended
from cauce.engine.appliers.registry import applier
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.tables import Tables, digest
from cauce.engine.state.values import OpenStep, Pages, Progress, Scope, Token, TokenKind
from cauce.records.flow_events import EffortNoted, JobBegan, RoundBegan, SequelSet, WaitExpiring
from cauce.records.internal import WakeStep
from cauce.records.migration import StepRerouted
from cauce.records.run_events import (
    TAKEN_ALL,
    TAKEN_BEFORE,
    StepCompleted,
    StepFailed,
    StepInterrupted,
    StepOpened,
    Traced,
)
from cauce.records.stretches import StretchCompleted
from cauce.records.usage import UsageNoted
from cauce.records.values import Effort, Payload, StepRef, Verdict, Waiting, WaitKind


@applier
def step_completed(tables: Tables, event: StepCompleted) -> None:
    output = event.input if event.output is None else event.output
    _finish(tables, event, output, True)


@applier
def stretch_completed(tables: Tables, event: StretchCompleted) -> None:
    """As `step_completed` of each, but the scope is built once."""
    scope = tables.scopes[key := f"{event.run}/{event.scope}"]
    outputs, last, nodes, steps = scope.outputs.copy(), event.input, event.nodes, len(event.outputs)
    for node, output in zip(nodes, event.outputs, strict=False):
        outputs[node] = last = last if output is None else output
    queue = (Token(nodes[steps], last, nodes[steps - 1]),) if len(nodes) > steps else ()
    tables.scopes.put(key, Scope(queue, scope.open, outputs, last, scope.steps + steps, scope.frame))


@applier
def step_opened(tables: Tables, event: StepOpened) -> None:
    scope = tables.scopes[f"{event.run}/{event.scope}"]
    token, earlier = _token(scope, event)
    wait = WAITS[event.waiting.kind]
    if (effort := token.effort) is not None:
        # The receiver may give its refusal again to whatever comes under the old key.
        mended = effort.verdict is Verdict.REFUSED and effort.request != digest(event.request)
        token = replace(token, effort=None, visit=event.step if mended else token.visit)
    step = OpenStep(
        token,
        event.attempt,
        event.waiting,
        wait.holds_queue,
        earlier.clock_ms if earlier else event.started_ms,
        event.seed,
        event.started_ms,
        event.next,
        event.timeout_path,
        event.fixed_output,
        earlier.sequel if earlier else None,
    )
    _open(tables, event, scope, step)
    wait.opened(tables, event, token.visit)
    if wait.acts:
        _count_efforts(tables, event.run, 1, event.at_most_once)


@applier
def step_failed(tables: Tables, event: StepFailed) -> None:
    scope = tables.scopes[key := f"{event.run}/{event.scope}"]
    if event.output is not None:
        _finish(tables, event, event.output, False)
    elif event.retry_ms:
        token, earlier = _token(scope, event)
        waiting = Waiting(WaitKind.RETRY, due_ms=event.retry_ms)
        holds, clock_ms = (earlier.holds_queue, earlier.clock_ms) if earlier else (True, event.started_ms)
        _open(tables, event, scope, OpenStep(token, event.attempt, waiting, holds, clock_ms, event.seed, clock_ms))
    elif event.took == TAKEN_BEFORE:
        # The run fails next. A token that is in the queue stays there, for a retry of the run.
        _requeue(tables, event.run, event.scope, event.step, TokenKind.PLAIN)
    elif event.took >= 0 and (token := scope.queue[event.took]).kind is TokenKind.IN_DOUBT:
        # Whoever retries the run again has been told, and has decided that the effect may run.
        _change_token(tables, key, event.took, replace(token, kind=TokenKind.PLAIN))


@applier
def step_interrupted(tables: Tables, event: StepInterrupted) -> None:
    step = tables.scopes[f"{event.run}/{event.scope}"].open[event.step]
    in_doubt = WAITS[step.waiting.kind].in_doubt(tables, event.step, step)
    _requeue(tables, event.run, event.scope, event.step, TokenKind.IN_DOUBT if in_doubt else TokenKind.PLAIN)


@applier
def wait_expiring(tables: Tables, event: WaitExpiring) -> None:
    step = tables.scopes[key := f"{event.step.run}/{event.step.scope}"].open[event.step.step]
    tables.clear_timer(step.waiting.due_ms, f"step/{event.step.step}")
    _change_step(tables, key, event.step.step, replace(step, waiting=replace(step.waiting, due_ms=0)))


@applier
def sequel_set(tables: Tables, event: SequelSet) -> None:
    step = tables.scopes[key := f"{event.step.run}/{event.step.scope}"].open[event.step.step]
    _change_step(tables, key, event.step.step, replace(step, sequel=event.sequel))


@applier
def step_rerouted(tables: Tables, event: StepRerouted) -> None:
    step = tables.scopes[key := f"{event.step.run}/{event.step.scope}"].open[event.step.step]
    _change_step(tables, key, event.step.step, replace(step, next=event.next, timeout_path=event.timeout_path))


@applier
def round_began(tables: Tables, event: RoundBegan) -> None:
    """The token has its number already."""


@applier
def effort_noted(tables: Tables, event: EffortNoted) -> None:
    scope = tables.scopes[key := f"{event.run}/{event.scope}"]
    if (step := scope.open.get(event.step)) is not None:
        token = step.token
        _change_step(tables, key, event.step, replace(step, token=replace(token, effort=event.effort)))
    else:
        place, token = next(each for each in enumerate(scope.queue) if each[1].visit == event.step)
        _change_token(tables, key, place, replace(token, effort=event.effort))
    if _refused(event.effort) and not _refused(token.effort):
        _count_efforts(tables, event.run, -1)


@applier
def job_began(tables: Tables, event: JobBegan) -> None:
    tables.jobs.mark_begun(event.job)


@applier
def traced(tables: Tables, event: Traced) -> None:
    """Only history keeps traces."""


@applier
def usage_noted(tables: Tables, event: UsageNoted) -> None:
    """Only history adds it up."""


def _finish(tables: Tables, event: StepCompleted | StepFailed, output: Payload, succeeded: bool) -> None:
    scope = tables.scopes[key := f"{event.run}/{event.scope}"]
    node, took, last, targets = event.node, event.took, output, event.next
    queue, open, steps, trail = scope.queue, scope.open, scope.steps, scope.trail
    taken: tuple[Token, ...] = ()
    if took == 0:
        taken, queue, steps, aside = queue[:1], queue[1:], steps + 1, queue[0].aside
    elif took != TAKEN_BEFORE:
        taken, queue = _split(queue, took, node)
        steps, aside = steps + 1, bool(taken) and all(each.aside for each in taken)
    else:
        step = open[event.step]
        aside = step.token.aside
        if step.sequel is not None and (succeeded or step.sequel.catches):
            _go_on(tables, event, scope, output, succeeded)
            return
        if succeeded and (looped := WAITS[step.waiting.kind].onward(tables, event.run, event.step, output)) is not None:
            targets, last = (), looped
        open = _close(tables, event.run, open, event.step)
    added = (
        (Token(targets[0], output, node),)
        if len(targets) == 1
        else tuple(Token(each, output, node) for each in targets)
    )
    if aside:
        added, last = tuple(replace(each, aside=True) for each in added), scope.last
    if trail is not None:
        trail = appended(tables, event.run, trail, (node, output, succeeded))
    after = Scope(queue + added, open, {**scope.outputs, node: output}, last, steps, scope.frame, trail)
    tables.put_scope(key, scope, after, event.step, taken, added)


def _go_on(tables: Tables, event: StepCompleted | StepFailed, scope: Scope, outcome: Payload, succeeded: bool) -> None:
    """The node is not finished, so it has no output yet. Its next step comes before any other branch's."""
    step = scope.open[event.step]
    token, sequel = step.token, step.sequel
    assert sequel is not None
    parts = token.progress.parts if token.progress else Pages()
    if sequel.part is not None:
        parts = appended(tables, event.run, parts, (0, sequel.part, True))
    if sequel.keeps and succeeded:
        parts = appended(tables, event.run, parts, (0, outcome, True))
    rounds, began_ms = (token.progress.rounds, token.progress.began_ms) if token.progress else (0, step.clock_ms)
    gathered = WAITS[step.waiting.kind].gathered(tables, event.run, event.step, step)
    gathered = gathered or (token.progress.gathered if token.progress else None)
    progress = Progress(sequel.state, parts, outcome, not succeeded, rounds + 1, token.first_step, began_ms, gathered)
    token = Token(token.node, token.data, token.source, progress=progress, aside=token.aside)
    after = replace(scope, queue=(token, *scope.queue), open=_close(tables, event.run, scope.open, event.step))
    if gathered is not None:
        after = replace(after, steps=after.steps - 1)  # A loop's rounds do not count towards `maxSteps`.
    tables.put_scope(f"{event.run}/{event.scope}", scope, after, event.step, added=(token,))


def _token(scope: Scope, event: StepOpened | StepFailed) -> tuple[Token, OpenStep | None]:
    """The step's token, and its earlier attempt if there was one."""
    if event.took == TAKEN_BEFORE:
        return scope.open[event.step].token, scope.open[event.step]
    queued = scope.queue[event.took]
    return replace(queued, kind=TokenKind.PLAIN, visit=queued.visit or event.step), None


def _split(queue: tuple[Token, ...], took: int, node: str) -> tuple[tuple[Token, ...], tuple[Token, ...]]:
    """The tokens that a step takes, and the rest."""
    if took == TAKEN_ALL:
        return tuple(each for each in queue if each.node == node), tuple(each for each in queue if each.node != node)
    return queue[took : took + 1], queue[:took] + queue[took + 1 :]


def _open(tables: Tables, event: StepOpened | StepFailed, scope: Scope, step: OpenStep) -> None:
    taken: tuple[Token, ...] = ()
    if event.took == TAKEN_BEFORE:
        queue, open, steps = scope.queue, _close(tables, event.run, scope.open, event.step), scope.steps
    else:
        (taken, queue), open, steps = _split(scope.queue, event.took, event.node), scope.open.copy(), scope.steps + 1
    open[event.step] = step
    after = Scope(queue, open, scope.outputs, scope.last, steps, scope.frame, scope.trail)
    tables.put_scope(f"{event.run}/{event.scope}", scope, after, event.step, taken)
    if due_ms := step.waiting.due_ms:
        ref = StepRef(event.run, event.scope, event.step, step.attempt)
        tables.set_timer(due_ms, f"step/{event.step}", WakeStep(ref, due_ms))


def _close(tables: Tables, run: str, open: dict[int, OpenStep], id: int) -> dict[int, OpenStep]:
    """A copy without the step, whose timer, job, task or loop goes too."""
    remaining = open.copy()
    step = remaining.pop(id)
    if step.waiting.due_ms:
        tables.clear_timer(step.waiting.due_ms, f"step/{id}")
    WAITS[step.waiting.kind].closed(tables, run, id, step)
    return remaining


def _requeue(tables: Tables, run: str, scope_id: int, id: int, kind: TokenKind) -> None:
    scope = tables.scopes[key := f"{run}/{scope_id}"]
    added = (replace(scope.open[id].token, kind=kind),)
    after = replace(scope, queue=added + scope.queue, open=_close(tables, run, scope.open, id), steps=scope.steps - 1)
    tables.put_scope(key, scope, after, id, added=added)


def _change_step(tables: Tables, key: str, id: int, step: OpenStep) -> None:
    scope = tables.scopes[key]
    tables.put_scope(key, scope, replace(scope, open={**scope.open, id: step}))


def _change_token(tables: Tables, key: str, place: int, token: Token) -> None:
    scope = tables.scopes[key]
    tables.put_scope(key, scope, replace(scope, queue=(*scope.queue[:place], token, *scope.queue[place + 1 :])))


def _refused(effort: Effort | None) -> bool:
    return effort is not None and effort.verdict is Verdict.REFUSED


def _count_efforts(tables: Tables, id: str, change: int, once: bool = False) -> None:
    if (run := tables.runs[id]).efforts is not None:
        tables.runs.put(id, replace(run, efforts=run.efforts + change, acted_once=run.acted_once or once))

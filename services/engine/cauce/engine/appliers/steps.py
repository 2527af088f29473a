"""Steps: each takes a token from its scope's queue, may stay open for a while, and queues tokens for the next."""

from msgspec.structs import replace

from cauce.engine.appliers.blobs import appended
from cauce.engine.appliers.loops import discard_loop
from cauce.engine.appliers.registry import applier
from cauce.engine.appliers.tasks import offer_task, withdraw_task
from cauce.engine.state.tables import Tables, digest, job_id
from cauce.engine.state.values import Job, OpenStep, Scope, Task, Token, TokenKind
from cauce.records.flow_events import JobBegan, WaitExpiring
from cauce.records.internal import WakeStep
from cauce.records.run_events import (
    TAKEN_ALL,
    TAKEN_BEFORE,
    StepCompleted,
    StepFailed,
    StepInterrupted,
    StepOpened,
    Traced,
)
from cauce.records.values import Payload, StepRef, Waiting, WaitKind

_HOLD_THE_QUEUE = frozenset({WaitKind.EFFECT, WaitKind.TASK, WaitKind.VARIABLE, WaitKind.PUBLISH})


@applier
def step_completed(tables: Tables, event: StepCompleted) -> None:
    output = event.input if event.output is None else event.output
    _finish(tables, event, output, True)


@applier
def step_opened(tables: Tables, event: StepOpened) -> None:
    scope, token, earlier = _take(tables, event)
    step = OpenStep(
        token,
        event.attempt,
        event.waiting,
        event.waiting.kind in _HOLD_THE_QUEUE,
        earlier.clock_ms if earlier else event.started_ms,
        event.seed,
        event.started_ms,
        event.next,
        event.timeout_path,
        event.fixed_output,
    )
    ref = _open(tables, event, scope, step)
    if event.waiting.kind in (WaitKind.EFFECT, WaitKind.TASK):
        run = tables.runs[event.run]
        key = digest(f"{event.run}/{token.visit}")
        job = Job(
            ref, event.waiting.name, event.request, key, event.timeout_ms, run.origin.traceparent, event.at_most_once
        )
        if event.waiting.kind is WaitKind.EFFECT:
            tables.jobs.enqueue(job_id(event.step, event.attempt), job, run.workflow)
        else:
            offer_task(tables, Task(job, run.workflow, event.node))


@applier
def step_failed(tables: Tables, event: StepFailed) -> None:
    if event.output is not None:
        _finish(tables, event, event.output, False)
    elif event.retry_ms:
        scope, token, earlier = _take(tables, event)
        waiting = Waiting(WaitKind.RETRY, due_ms=event.retry_ms)
        holds, clock_ms = (earlier.holds_queue, earlier.clock_ms) if earlier else (True, event.started_ms)
        _open(tables, event, scope, OpenStep(token, event.attempt, waiting, holds, clock_ms, event.seed, clock_ms))
    elif event.took == TAKEN_BEFORE:
        # The run fails next. A token that is in the queue stays there, for a retry of the run.
        _requeue(tables, event.run, event.scope, event.step, TokenKind.PLAIN)
    else:
        scope = tables.scopes[key := f"{event.run}/{event.scope}"]
        if event.took >= 0 and (token := scope.queue[event.took]).kind is TokenKind.IN_DOUBT:
            # Whoever retries the run again has been told, and has decided that the effect may run.
            queue = (*scope.queue[: event.took], replace(token, kind=TokenKind.PLAIN), *scope.queue[event.took + 1 :])
            tables.scopes.put(key, replace(scope, queue=queue))


@applier
def step_interrupted(tables: Tables, event: StepInterrupted) -> None:
    step = tables.scopes[f"{event.run}/{event.scope}"].open[event.step]
    job: Job | None = None
    if step.waiting.kind is WaitKind.EFFECT:
        job = tables.jobs[job_id(event.step, step.attempt)]
    elif step.waiting.kind is WaitKind.TASK:
        job = tables.tasks[job_id(event.step, step.attempt)].job
    in_doubt = job is not None and job.at_most_once and job.begun
    _requeue(tables, event.run, event.scope, event.step, TokenKind.IN_DOUBT if in_doubt else TokenKind.PLAIN)


@applier
def wait_expiring(tables: Tables, event: WaitExpiring) -> None:
    scope = tables.scopes[key := f"{event.step.run}/{event.step.scope}"]
    step = scope.open[event.step.step]
    tables.clear_timer(step.waiting.due_ms, f"step/{event.step.step}")
    step = replace(step, waiting=replace(step.waiting, due_ms=0))
    tables.scopes.put(key, replace(scope, open={**scope.open, event.step.step: step}))


@applier
def job_began(tables: Tables, event: JobBegan) -> None:
    tables.jobs.mark_begun(event.job)


@applier
def traced(tables: Tables, event: Traced) -> None:
    """Only history keeps traces."""


def _finish(tables: Tables, event: StepCompleted | StepFailed, output: Payload, succeeded: bool) -> None:
    scope = tables.scopes[key := f"{event.run}/{event.scope}"]
    node, took, last = event.node, event.took, output
    queue, open, steps, trail = scope.queue, scope.open, scope.steps, scope.trail
    targets = event.next
    if took == TAKEN_BEFORE:
        if succeeded and open[event.step].waiting.kind is WaitKind.LOOP:
            # Its `next` were the iterations' first nodes, and have had their turn.
            looped = tables.loops[f"{event.run}/{event.step}"].last
            targets, last = (), output if looped is None else looped
        open = _close(tables, event.run, open, event.step)
    else:
        queue, steps = _without(queue, took, node), steps + 1
    for target in targets:
        queue += (Token(target, output, node),)
    if trail is not None:
        trail = appended(tables, event.run, trail, (node, output, succeeded))
    tables.scopes.put(key, Scope(queue, open, {**scope.outputs, node: output}, last, steps, scope.frame, trail))


def _take(tables: Tables, event: StepOpened | StepFailed) -> tuple[Scope, Token, OpenStep | None]:
    """The scope without the step's token, the token, and the earlier attempt if there was one."""
    scope = tables.scopes[f"{event.run}/{event.scope}"]
    if event.took == TAKEN_BEFORE:
        earlier = scope.open[event.step]
        return replace(scope, open=_close(tables, event.run, scope.open, event.step)), earlier.token, earlier
    queued = scope.queue[event.took]
    token = Token(queued.node, queued.data, queued.source, TokenKind.PLAIN, queued.visit or event.step)
    return replace(scope, queue=_without(scope.queue, event.took, event.node), steps=scope.steps + 1), token, None


def _without(queue: tuple[Token, ...], took: int, node: str) -> tuple[Token, ...]:
    if took == 0:
        return queue[1:]
    if took == TAKEN_ALL:
        return tuple(token for token in queue if token.node != node)
    return queue[:took] + queue[took + 1 :]


def _open(tables: Tables, event: StepOpened | StepFailed, scope: Scope, step: OpenStep) -> StepRef:
    ref = StepRef(event.run, event.scope, event.step, step.attempt)
    tables.scopes.put(f"{event.run}/{event.scope}", replace(scope, open={**scope.open, event.step: step}))
    if due_ms := step.waiting.due_ms:
        tables.set_timer(due_ms, f"step/{event.step}", WakeStep(ref, due_ms))
    return ref


def _close(tables: Tables, run: str, open: dict[int, OpenStep], id: int) -> dict[int, OpenStep]:
    """Drop the step with its timer, job, task or loop."""
    remaining = open.copy()
    step = remaining.pop(id)
    kind = step.waiting.kind
    if step.waiting.due_ms:
        tables.clear_timer(step.waiting.due_ms, f"step/{id}")
    if kind is WaitKind.EFFECT:
        tables.jobs.withdraw(job_id(id, step.attempt))
    elif kind is WaitKind.TASK:
        withdraw_task(tables, job_id(id, step.attempt))
    elif kind is WaitKind.LOOP:
        discard_loop(tables, run, id)
    return remaining


def _requeue(tables: Tables, run: str, scope_id: int, id: int, kind: TokenKind) -> None:
    scope = tables.scopes[key := f"{run}/{scope_id}"]
    queue = (replace(scope.open[id].token, kind=kind), *scope.queue)
    tables.scopes.put(key, replace(scope, queue=queue, open=_close(tables, run, scope.open, id), steps=scope.steps - 1))

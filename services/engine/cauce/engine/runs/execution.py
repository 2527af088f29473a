"""How a run advances.

A run is a tree of *scopes*: the run itself, and one for each live iteration. A scope has a queue of *tokens*, each
a branch that has reached a node with some data, and some *open steps*, which wait for something outside. Every
command that touches a run ends in `advance`, which repeats the first of these that applies to a scope:

1. An open loop with room starts its next iteration, and one with nothing left delivers its results.
2. While an effect is open, the queue is held, unless the workflow is `parallel`.
3. The first token that can go starts its node (`merges.py` says when a merge can). A pure node finishes on the spot
   and queues its successors. Any other opens a step (`attempts.py`), which a later command finishes.
4. With nothing to start and nothing open, the scope ends, and the run with its root (`ending.py`).

All of that happens inside one command, so a stretch of pure nodes costs one commit. A long stretch yields.
"""

from cauce.engine.runs import attempts, ending, loops, merges
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.shares import must_wait
from cauce.engine.state.values import Scope, TokenKind
from cauce.records.flow_events import RunYielded
from cauce.records.values import RunStatus
from cauce.workflow.errors import ErrorType, NodeError


def advance(live: LiveRun, *scopes: int) -> None:
    work, runnable = live.work, live.runnable
    runnable.update(dict.fromkeys(scopes))
    clock = work.context.clock
    until_ms = work.result.now_ms + work.context.config.slice_ms
    for _ in range(0 if must_wait(work.context, live) else work.environment.steps_per_turn):
        if not (runnable and live.active):
            break
        if not _step(live, scope_id := next(iter(runnable))):
            del runnable[scope_id]
        elif clock() > until_ms:
            break
    if live.active and (runnable or live.header.runnable):
        live.emit(RunYielded(live.id, tuple(runnable), work.result.now_ms))


def _step(live: LiveRun, scope_id: int) -> bool:
    """Do one thing in the scope. False if it must wait, or is gone."""
    scope = live.tables.scopes.get(f"{live.id}/{scope_id}")
    if scope is None:
        return False
    workflow = live.workflow
    if scope.open:
        if loops.turn(live, scope_id, scope):
            return True
        if not workflow.options.parallel and any(step.holds_queue for step in scope.open.values()):
            return False
    queue = scope.queue
    place = 0 if queue and queue[0].node not in workflow.graph.merges else merges.next_token(workflow.graph, scope)
    if place is not None:
        _start(live, scope_id, scope, place)
        return True
    if scope.open:
        return False
    if scope.frame is None:
        ending.end(live, RunStatus.SUCCESS, scope.last)
    else:
        loops.end_iteration(live, scope_id, scope)
    return False


def _start(live: LiveRun, scope_id: int, scope: Scope, place: int) -> None:
    workflow, token = live.workflow, scope.queue[place]
    visit = Visit(live, scope_id, scope, workflow.nodes[token.node], place, token.data)
    if (before_visit := live.work.environment.before_visit) is not None:
        before_visit(visit)
    if scope.steps >= workflow.options.max_steps:
        # No errorPath may catch this, or a cycle through it would never end.
        message = f"the run has taken {scope.steps:,} steps, which is the limit (maxSteps)"
        attempts.fail_run(visit, NodeError(ErrorType.LIMIT_EXCEEDED, message))
    elif token.kind is TokenKind.IN_DOUBT:
        attempts.fail(visit, attempts.outcome_unknown())
    elif token.node in workflow.graph.merges:
        merges.fire(visit)
    else:
        attempts.attempt(visit)

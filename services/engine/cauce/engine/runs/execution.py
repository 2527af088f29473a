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

A scope whose next node this engine cannot run is held: it stays on the list of those that yielded, and its timer stays
in the state, so the partition's next owner takes it up.
"""

from cauce.engine.runs import attempts, ending, loops, merges, sessions, stretches
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.shares import must_wait
from cauce.engine.state.values import Scope, TokenKind
from cauce.records.drafts import BranchLeftOut
from cauce.records.flow_events import RoundBegan, RunYielded
from cauce.records.values import RunStatus
from cauce.workflow.errors import ErrorType, NodeError


def advance(live: LiveRun, *scopes: int) -> None:
    work, runnable = live.work, live.runnable
    runnable.update(dict.fromkeys(scopes))
    clock = work.context.clock
    live.until_ms = work.result.now_ms + work.context.config.slice_ms
    live.steps_left = 0 if must_wait(work.context, live) else work.environment.steps_per_turn
    while live.steps_left > 0 and runnable and live.active:
        if not _step(live, scope_id := next(iter(runnable))):
            del runnable[scope_id]
        elif clock() > live.until_ms or live.has_stored_enough:
            break
        live.steps_left -= 1
    if live.active and live.header.claims:
        sessions.leave_unused(live)
    if live.active and (runnable or live.lacking.keys() != set(live.header.runnable)):
        live.emit(RunYielded(live.id, tuple(runnable | live.lacking), work.result.now_ms))


def _step(live: LiveRun, scope_id: int) -> bool:
    """Do one thing in the scope. False if it must wait, or is gone."""
    scope = live.tables.scopes.get(key := f"{live.id}/{scope_id}")
    if scope is None:
        return False
    workflow, queue = live.workflow, scope.queue
    if scope.open:
        census = live.tables.censuses.of(key, scope)
        if census.loops and loops.turn(live, scope_id, scope, list(census.loops)):
            return True
        if not queue or (census.holding and not workflow.options.parallel):
            return False
    place: int | None = 0 if queue else None
    if queue and queue[0].node in workflow.graph.merges:
        place = merges.next_token(workflow.graph, live.tables.censuses.of(key, scope))
    if place is not None:
        return _start(live, scope_id, scope, place)
    if scope.open:
        return False
    if scope.frame is None:
        ending.end(live, RunStatus.SUCCESS, scope.last)
    else:
        loops.end_iteration(live, scope_id, scope)
    return False


def _start(live: LiveRun, scope_id: int, scope: Scope, place: int) -> bool:
    workflow, token = live.workflow, scope.queue[place]
    if (node := workflow.nodes[token.node]).left_out:
        live.emit(BranchLeftOut(live.id, scope_id, place))
        return True
    if node.lacking:
        live.lacking[scope_id] = node
        return False
    visit = Visit(live, scope_id, scope, node, place, token.data)
    if (before_visit := live.work.environment.before_visit) is not None:
        before_visit(visit)
    if token.progress is not None:
        live.emit(RoundBegan(live.id, visit.step, token.progress.rounds + 1))
    if scope.steps >= workflow.options.max_steps:
        # No errorPath may catch this, or a cycle through it would never end.
        message = f"the run has taken {scope.steps:,} steps, which is the limit (maxSteps)"
        attempts.fail_run(visit, NodeError(ErrorType.LIMIT_EXCEEDED, message))
    elif token.kind is TokenKind.IN_DOUBT:
        attempts.fail(visit, attempts.outcome_unknown())
    elif token.node in workflow.graph.merges:
        merges.fire(visit)
    elif before_visit is None and stretches.can_begin(visit, token):
        stretches.run(visit)
    else:
        attempts.attempt(visit)
    return True

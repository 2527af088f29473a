"""Pure nodes in a row, on a scope's only branch: the commonest work, done without rebuilding the scope for each.

The events are those that `attempts.py` would write one by one, and replay applies them so. Whatever is out of the
ordinary ends the stretch, and goes that way.
"""

from msgspec.structs import replace

from cauce.engine.appliers.steps import stretch_completed
from cauce.engine.runs import attempts
from cauce.engine.runs.reporting import report_stretch
from cauce.engine.runs.visit import Visit
from cauce.engine.state.values import Scope, Token, TokenKind
from cauce.records.run_events import StepCompleted
from cauce.workflow.definition.workflow import Node
from cauce.workflow.errors import NodeError
from cauce.workflow.module import Result
from cauce.workflow.values import MISSING, encode_payload


def can_begin(scope: Scope, token: Token, node: Node) -> bool:
    alone = len(scope.queue) == 1 and not scope.open and scope.trail is None
    fresh = token.kind is TokenKind.PLAIN and not (token.effort or token.progress or token.aside)
    return alone and fresh and node.ordinary


def run(visit: Visit) -> None:
    live, work = visit.live, visit.live.work
    nodes, merges, limits = live.workflow.nodes, live.workflow.graph.merges, visit.limits
    builder, clock = work.result, work.context.clock
    run, scope_id, path = live.id, visit.scope_id, visit.path
    steps_left = min(live.steps_left, live.workflow.options.max_steps - visit.scope.steps)
    steps: list[StepCompleted] = []
    unsettled: Result | NodeError | None = None
    while True:
        node = visit.node
        try:
            result = attempts.call(visit)
            if (output := result.get("data", MISSING)) is MISSING or len(result) > 1 + ("nextModule" in result):
                unsettled = result
                break
            targets = (
                attempts.chosen_targets(visit, result["nextModule"]) if len(result) > 1 else node.config.next_module
            )
            if len(targets) > 1:
                unsettled = result
                break
            stored = None if output is visit.input else live.store(encode_payload(output, limits))
        except NodeError as error:
            unsettled = error
            break
        step = StepCompleted(
            run, scope_id, visit.step, node.id, 0, visit.payload, stored, targets, path, 1, 0, visit.seed
        )
        builder.append_unapplied(step)
        steps.append(step)
        if not targets or not (following := nodes[targets[0]]).ordinary or following.id in merges:
            break
        if len(steps) >= steps_left or clock() > live.until_ms or live.has_stored_enough:
            break
        if len(steps) == 1:
            visit.scope = replace(visit.scope, outputs=(outputs := visit.scope.outputs.copy()))
        outputs[node.id] = payload = visit.payload if stored is None else stored
        visit.move_to(following, payload)
    if steps:
        stretch_completed(live.tables, steps)
        live.steps_left -= len(steps) - (unsettled is None)
        if live.traced:
            report_stretch(live, visit.scope, steps)
    if isinstance(unsettled, NodeError):
        attempts.fail(visit.refreshed(), unsettled)
    elif unsettled is not None:
        attempts.settle(visit.refreshed(), unsettled)

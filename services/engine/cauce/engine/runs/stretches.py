"""Pure nodes in a row, on a scope's only branch: the commonest work, done as one event.

Whatever is out of the ordinary ends the stretch, and goes by way of `attempts.py`.
"""

from msgspec.structs import replace

from cauce.engine.appliers.steps import stretch_completed
from cauce.engine.runs import attempts
from cauce.engine.runs.live import INLINE_BYTES
from cauce.engine.runs.reporting import report_stretch
from cauce.engine.runs.visit import Visit
from cauce.engine.state.values import Token, TokenKind
from cauce.records.stretches import StretchCompleted
from cauce.workflow.errors import NodeError
from cauce.workflow.module import Result
from cauce.workflow.values import MISSING, encode_payload

_Unusual = Result | tuple[bytes | None, tuple[str, ...]]
"""A module's result, or the output and the targets of one that was plain but for its size or what it did besides."""


def can_begin(visit: Visit, token: Token) -> bool:
    scope = visit.scope
    alone = len(scope.queue) == 1 and not scope.open and scope.trail is None
    fresh = token.kind is TokenKind.PLAIN and not (token.effort or token.progress or token.aside)
    return alone and fresh and visit.node.ordinary and visit.live.tables.level >= StretchCompleted.format_level


def run(visit: Visit) -> None:
    live = visit.live
    stretch = StretchCompleted(live.id, visit.scope_id, visit.step, visit.payload, visit.path, [visit.node.id], [])
    try:
        unusual: _Unusual | NodeError | None = _extend(stretch, visit)
    except NodeError as error:
        unusual = error
    if stretch.outputs:
        stretch_completed(live.tables, stretch)
        live.steps_left -= len(stretch.outputs) - (unusual is None)
        if live.traced:
            report_stretch(live, visit.scope, stretch)
    if isinstance(unusual, NodeError):
        attempts.fail(visit.refreshed(), unusual)
    elif isinstance(unusual, dict):
        attempts.settle(visit.refreshed(), unusual)
    elif unusual is not None:
        json, targets = unusual
        attempts.succeed(visit.refreshed(), json and live.store(json), targets)


def _extend(stretch: StretchCompleted, visit: Visit) -> _Unusual | None:
    """Add steps for as long as they are plain. Gives what the node that it stopped at did, if that is left to do."""
    live, limits = visit.live, visit.limits
    workflow, builder, clock = live.workflow, live.work.result, live.work.context.clock
    nodes, merges, outputs = workflow.nodes, workflow.graph.merges, stretch.outputs
    steps_left = min(live.steps_left, workflow.options.max_steps - visit.scope.steps)
    while True:
        node, result = visit.node, attempts.call(visit)
        if (output := result.get("data", MISSING)) is MISSING or len(result) > 1 + ("nextModule" in result):
            return result
        targets = attempts.chosen_targets(visit, result["nextModule"]) if len(result) > 1 else node.config.next_module
        json = None if output is visit.input else encode_payload(output, limits)
        if len(targets) > 1 or visit.seed or builder.position != visit.step or (json and len(json) > INLINE_BYTES):
            return json, targets
        if not outputs:
            builder.append_unapplied(stretch)
            visit.scope = replace(visit.scope, outputs=(finished := visit.scope.outputs.copy()))
        outputs.append(json)
        stretch.nodes.extend(targets)
        builder.position += 1
        if not targets or not (following := nodes[targets[0]]).ordinary or following.id in merges:
            return None
        if len(outputs) >= steps_left or clock() > live.until_ms:
            return None
        finished[node.id] = payload = json or visit.payload
        visit.move_to(following, payload)

"""The spans that a module puts around a whole visit, and around each scope that it opens. Only for a traced run."""

from functools import partial

from cauce.engine.runs.live import LiveRun
from cauce.engine.state.values import Scope, Token
from cauce.engine.telemetry.observer import Enclosure
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.tracing import SpanLabel, Tracing


def key_around(live: LiveRun, scope_id: int, scope: Scope, token: Token | None = None) -> str:
    """Of the nearest enclosure around the scope or, if it is given, around the token's step."""
    if token is not None and token.first_step and (tracing := _tracing(live, token.node)) and tracing.visit:
        return f"visit/{token.first_step}"
    while (frame := scope.frame) is not None:
        if (tracing := _tracing(live, frame.iterator)) and tracing.scope:
            return f"scope/{scope_id}"
        scope_id, scope = frame.parent, live.scope(frame.parent)
    return ""


def visit_ended(live: LiveRun, scope_id: int, scope: Scope, token: Token, error_type: str = "") -> None:
    if token.first_step and (tracing := _tracing(live, token.node)) and tracing.visit:
        step = scope.open.get(token.first_step)
        began_ms = token.progress.began_ms if token.progress else step.clock_ms if step else live.work.result.now_ms
        inside = key_around(live, scope_id, scope)
        _report(live, f"visit/{token.first_step}", inside, tracing.visit(token.node), began_ms, error_type)


def scope_ended(live: LiveRun, scope_id: int, scope: Scope, error_type: str = "") -> None:
    if (frame := scope.frame) is not None and (tracing := _tracing(live, frame.iterator)) and tracing.scope:
        step = (around := live.scope(frame.parent)).open[frame.step]
        assert step.sequel is not None
        label = tracing.scope(live.value(step.sequel.state), frame.path[-1])
        inside = key_around(live, frame.parent, around, step.token)
        _report(live, f"scope/{scope_id}", inside, label, step.started_ms, error_type)


def cut_short(live: LiveRun, scopes: list[tuple[int, Scope]], error_type: str) -> None:
    for scope_id, scope in reversed(scopes):
        for token in (*scope.queue, *(step.token for step in scope.open.values())):
            visit_ended(live, scope_id, scope, token, error_type)
        scope_ended(live, scope_id, scope, error_type)


def _tracing(live: LiveRun, node_id: str) -> Tracing | None:
    """A run must be able to end without its definition."""
    try:
        node = live.workflow.nodes.get(node_id)
    except DefinitionError:
        return None
    return None if node is None else node.module.tracing


def _report(live: LiveRun, key: str, inside: str, label: SpanLabel, began_ms: int, error_type: str) -> None:
    work = live.work
    enclosure = Enclosure(live.id, key, inside, label, began_ms, work.result.now_ms, error_type)
    work.result.append_post_commit_task(partial(work.environment.observer.trace_enclosure, live.header, enclosure))

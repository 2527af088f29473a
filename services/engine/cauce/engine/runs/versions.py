"""Whether a run fits another version of its workflow, and what it takes to go on there. For retries and migrations.

A run keeps what it has done and what it waits for: outputs, timers, subscriptions, questions, children, its slot and
its deadline. Only what comes next follows the new version.
"""

from collections.abc import Collection, Iterator
from itertools import chain

from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.values import OpenStep, Scope
from cauce.records.migration import StepRerouted
from cauce.records.names import local_name
from cauce.records.run_events import MemoryChanged
from cauce.records.values import ROOT_SCOPE, CatalogEntry, EntryKind, StepRef, WaitKind
from cauce.workflow.definition.graph import reach
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.values import dumps

Routes = tuple[tuple[str, ...], tuple[str, ...] | None]


def fitting_version(live: LiveRun, version: int) -> CatalogEntry | str:
    """That version of the run's workflow, where 0 is the latest, or else why the run cannot go on with it."""
    workflow = live.header.workflow
    if (entry := live.tables.entry(EntryKind.WORKFLOW, workflow, version)) is None:
        lack = f"has no version {version}" if version else "has been deleted, so it has no latest version"
        return f"workflow {local_name(workflow)!r} {lack}"
    reason = misfit(live, entry)
    return entry if reason is None else f"the run does not fit version {entry.version}: {reason}"


def misfit(live: LiveRun, entry: CatalogEntry) -> str | None:
    """Why the run cannot go on with this version of its workflow, if it cannot."""
    if entry.version == live.header.version:
        return None
    if live.header.window:
        return "it is still gathering its inputs"
    new = live.work.environment.compiled(entry.body)
    if has_not_begun(live):
        trigger = live.header.trigger
        return f"its trigger {trigger!r} is gone" if trigger and trigger not in new.triggers else None
    scopes = [scope for _, scope in live.scopes_under(ROOT_SCOPE)]
    misfits = chain(*(_misfits(live, scope, new) for scope in scopes), _displaced(scopes, live.workflow, new))
    return next(misfits, None)


def has_not_begun(live: LiveRun) -> bool:
    run, root = live.header, live.scope(ROOT_SCOPE)
    return not (run.stopped or run.resumed_ms or root.steps or root.open or root.queue[0].first_step)


def adapt(live: LiveRun, new: Workflow) -> None:
    """While the run is still on its old version, which it must be about to leave."""
    for scope_id, scope in list(live.scopes_under(ROOT_SCOPE)):
        for step_id, step in scope.open.items():
            if (routes := _routes(live, step, new)) != (step.next, step.timeout_path):
                live.emit(StepRerouted(StepRef(live.id, scope_id, step_id, step.attempt), *routes))
    if live.header.has_memory:
        known = live.workflow.options.variables.keys() | live.tables.memories[live.id].keys()
        if added := {key: dumps(value) for key, value in new.options.variables.items() if key not in known}:
            live.emit(MemoryChanged(live.id, dict(added)))


def _routes(live: LiveRun, step: OpenStep, new: Workflow) -> Routes:
    """Where an open step leads in the new version. Targets that its module chose for itself stay."""
    node = step.token.node
    if node not in new.nodes or not WAITS[step.waiting.kind].under_way or live.tables.level < StepRerouted.format_level:
        return step.next, step.timeout_path
    before, after = live.workflow.nodes[node].config, new.nodes[node].config
    next = after.next_module if step.next == before.next_module else step.next
    if step.waiting.kind is WaitKind.MESSAGE and hasattr(after, "timeout_path"):
        return next, after.timeout_path or None
    return next, step.timeout_path


def _misfits(live: LiveRun, scope: Scope, new: Workflow) -> Iterator[str]:
    """Every place that the run stands at must still be there, and must join and loop as it did."""
    old, steps = live.workflow, scope.open.values()
    for node in (*(token.node for token in scope.queue), *(step.token.node for step in steps)):
        if node not in new.nodes:
            yield f"node {node!r} is gone"
        elif (node in old.graph.merges) != (node in new.graph.merges):
            yield f"node {node!r} has become a merge, or is no longer one"
    # Whoever reads this stops at the first, so from here on those nodes exist.
    for token in scope.queue:
        if token.progress is not None:
            yield from _misfits_under_way(token.node, old, new, goes_on=True)
    for step_id, step in scope.open.items():
        node = step.token.node
        yield from _misfits_under_way(node, old, new, goes_on=step.sequel is not None or bool(step.token.progress))
        next, timeout_path = _routes(live, step, new)
        targets = [*next, *(timeout_path or ())]
        if step.waiting.kind is WaitKind.LOOP and (loop := live.tables.loops[f"{live.id}/{step_id}"]).starts:
            targets += [first for firsts in loop.starts[loop.started :] for first in firsts]
        for target in targets:
            if target not in new.nodes:
                yield f"node {target!r} is gone"


def _displaced(scopes: list[Scope], old: Workflow, new: Workflow) -> Iterator[str]:
    """From a node that has left its loop, each item would go on to what follows that loop, and so the other way.

    A node to which nothing leads any more may well have been kept for the runs that stand at it.
    """
    places: dict[str | None, list[str]] = {}
    for scope in scopes:
        tokens = (*scope.queue, *(step.token for step in scope.open.values()))
        places.setdefault(scope.frame.iterator if scope.frame else None, []).extend(token.node for token in tokens)
    in_use = reach(_first_nodes(new), lambda id: (*new.nodes[id].targets, *new.nodes[id].branches))
    for opener, nodes in places.items():
        before, after = _nodes_within(old, opener), _nodes_within(new, opener)
        for node in nodes:
            if node in before and node in in_use and node not in after:
                where = f"no longer inside {opener!r}" if opener else "inside a loop or a tool now"
                yield f"node {node!r} is {where}"


def _nodes_within(workflow: Workflow, opener: str | None) -> Collection[str]:
    if opener is None:
        return workflow.graph.scope_from(_first_nodes(workflow), None)
    node = workflow.nodes[opener]
    return workflow.graph.scope_from(node.branches if node.module.branches else node.config.next_module, opener)


def _first_nodes(workflow: Workflow) -> list[str]:
    return [workflow.start, *(trigger.start for trigger in workflow.triggers.values())]


def _misfits_under_way(node: str, old: Workflow, new: Workflow, *, goes_on: bool) -> Iterator[str]:
    after = new.nodes[node]
    if after.module.type != old.nodes[node].module.type:
        yield f"node {node!r} is under way, and its type has changed"
    elif goes_on and after.module.cannot_resume and (reason := after.module.cannot_resume(after.config)):
        yield f"node {node!r} is under way, and {reason}"
    elif (closer := old.graph.closer.get(node)) != new.graph.closer.get(node):
        yield f"iterator {node!r} is under way, and another merge closes it now"
    elif closer and new.nodes[closer].config.collect and not old.nodes[closer].config.collect:
        yield f"iterator {node!r} is under way, and has not kept the results that {closer!r} now collects"

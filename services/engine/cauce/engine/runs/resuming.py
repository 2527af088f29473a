"""Resumes a run that has stopped, on its own version or on another."""

from collections.abc import Iterator

from cauce.engine.runs import family
from cauce.engine.runs.admission import admit, must_queue
from cauce.engine.runs.live import LiveRun
from cauce.engine.work import Work
from cauce.records.family import ParentAwaited, RetryParent
from cauce.records.run_events import RunResumed
from cauce.records.values import ROOT_SCOPE, CatalogEntry, RunStatus
from cauce.workflow.definition.workflow import Workflow


def resume(work: Work, id: str, entry: CatalogEntry, *, by_parent: bool = False) -> RunStatus:
    """Returns the status with which it starts again."""
    workflow = work.environment.compiled(entry.body)
    asks = None if by_parent or work.tables.level < family.LEVEL else family.waiting_step(work.tables.runs[id].origin)
    queued = asks is not None or must_queue(work, entry.name, workflow.options)
    work.result.append_record(RunResumed(id, entry.version, queued, workflow.reads_context, work.result.now_ms))
    if asks is None:
        admit(LiveRun(work, id, workflow))
    else:
        work.result.append_record(ParentAwaited(id))
        work.send(RetryParent(asks, id))
    return RunStatus.QUEUED if queued else RunStatus.RUNNING


def misfit(live: LiveRun, entry: CatalogEntry) -> str | None:
    """Why the run cannot go on with this version of its workflow, if it cannot."""
    if entry.version == live.header.version:
        return None
    return next(_misfits(live, live.work.environment.compiled(entry.body)), None)


def _misfits(live: LiveRun, new: Workflow) -> Iterator[str]:
    """Every place that the run stands at must still be there, and must join and loop as it did."""
    old = live.workflow
    for _, scope in live.scopes_under(ROOT_SCOPE):
        open_steps = scope.open.values()
        places = [token.node for token in scope.queue]
        places += [node for step in open_steps for node in (step.token.node, *step.next)]
        for node in places:
            if node not in new.nodes:
                yield f"node {node!r} is gone"
            elif (node in old.graph.merges) != (node in new.graph.merges):
                yield f"node {node!r} has become a merge, or is no longer one"
        begun = [token.node for token in scope.queue if token.progress is not None]
        for node in (*begun, *(step.token.node for step in open_steps)):
            if node in new.nodes and new.nodes[node].module.type != old.nodes[node].module.type:
                yield f"node {node!r} is under way, and its type has changed"
            elif old.graph.closer.get(node) != new.graph.closer.get(node):
                yield f"iterator {node!r} is under way, and another merge closes it now"
            elif (closer := old.graph.closer.get(node)) and _collects(new, closer) and not _collects(old, closer):
                yield f"iterator {node!r} is under way, and has not kept the results that {closer!r} now collects"


def _collects(workflow: Workflow, merge: str) -> bool:
    return bool(workflow.nodes[merge].config.collect)

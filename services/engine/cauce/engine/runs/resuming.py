"""Resumes a run that has stopped, on its own version or on another."""

from cauce.engine.runs import family
from cauce.engine.runs.admission import admit, must_queue
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.versions import adapt
from cauce.engine.work import Work
from cauce.records.family import ParentAwaited, RetryParent
from cauce.records.run_events import RunResumed
from cauce.records.values import CatalogEntry, RunStatus


def resume(work: Work, id: str, entry: CatalogEntry, *, by_parent: bool = False) -> RunStatus:
    """Returns the status with which it starts again."""
    workflow = work.environment.compiled(entry.body)
    if entry.version != work.tables.runs[id].version:
        adapt(LiveRun(work, id), workflow)
    asks = None if by_parent or work.tables.level < family.LEVEL else family.waiting_step(work.tables.runs[id].origin)
    queued = asks is not None or must_queue(work, entry.name, workflow.options)
    work.result.append_record(RunResumed(id, entry.version, queued, workflow.reads_context, work.result.now_ms))
    if asks is None:
        admit(LiveRun(work, id, workflow))
    else:
        work.result.append_record(ParentAwaited(id))
        work.send(RetryParent(asks, id))
    return RunStatus.QUEUED if queued else RunStatus.RUNNING

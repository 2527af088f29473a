"""Retrying a run, and what follows from that in its family."""

from cauce.engine.handlers.runs import existing
from cauce.engine.runs import family
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.resuming import resume
from cauce.engine.runs.versions import fitting_version
from cauce.engine.state.values import Run
from cauce.engine.work import Work, handler
from cauce.records.commands import ResumeRun, RetryRun
from cauce.records.replies import Reason, RunAccepted
from cauce.records.values import CatalogEntry, RunStatus


@handler
def retry_run(work: Work, command: RetryRun) -> None:
    if (run := existing(work, command.run)) is not None:
        _retry(work, command.run, run, 0 if command.latest_version else run.version)


@handler
def resume_run(work: Work, command: ResumeRun) -> None:
    if (run := existing(work, command.run)) is not None:
        _retry(work, command.run, run, command.version)


def version_to_retry_on(live: LiveRun, version: int) -> CatalogEntry | str:
    """Or else why it cannot be retried."""
    run = live.header
    if run.is_draft:
        return "a draft run cannot be retried; run the draft again"
    if not run.stopped:
        return f"only a failed run can be retried, and this one is {run.status}"
    return fitting_version(live, version)


def retry(live: LiveRun, entry: CatalogEntry) -> RunStatus:
    family.recall_failed_child(live)
    return resume(live.work, live.id, entry)


def _retry(work: Work, id: str, run: Run, version: int) -> None:
    if isinstance(entry := version_to_retry_on(live := LiveRun(work, id), version), str):
        work.reject(Reason.CONFLICT, entry)
    else:
        work.result.with_response(RunAccepted(id, run.workflow, entry.version, retry(live, entry), True))

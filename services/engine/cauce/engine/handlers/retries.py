"""Retrying a run, and what follows from that in its family."""

from cauce.engine.handlers.runs import existing
from cauce.engine.runs import family
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.resuming import misfit, resume
from cauce.engine.state.values import Run
from cauce.engine.work import Work, handler
from cauce.records.commands import ResumeRun, RetryRun
from cauce.records.names import local_name
from cauce.records.replies import Reason, RunAccepted
from cauce.records.values import EntryKind


@handler
def retry_run(work: Work, command: RetryRun) -> None:
    if (run := existing(work, command.run)) is not None:
        _retry(work, command.run, run, 0 if command.latest_version else run.version)


@handler
def resume_run(work: Work, command: ResumeRun) -> None:
    if (run := existing(work, command.run)) is not None:
        _retry(work, command.run, run, command.version)


def _retry(work: Work, id: str, run: Run, version: int) -> None:
    name = local_name(run.workflow)
    if run.is_draft:
        work.reject(Reason.CONFLICT, "a draft run cannot be retried; run the draft again")
    elif not run.stopped:
        work.reject(Reason.CONFLICT, f"only a failed run can be retried, and this one is {run.status}")
    elif (entry := work.tables.entry(EntryKind.WORKFLOW, run.workflow, version)) is None:
        lack = f"has no version {version}" if version else "has been deleted, so it has no latest version"
        work.reject(Reason.CONFLICT, f"workflow {name!r} {lack}")
    elif (reason := misfit(LiveRun(work, id), entry)) is not None:
        work.reject(Reason.CONFLICT, f"the run does not fit version {entry.version}: {reason}")
    else:
        family.recall_failed_child(LiveRun(work, id))
        work.result.with_response(RunAccepted(id, run.workflow, entry.version, resume(work, id, entry), True))

"""A job's side of its credential's limits and consent. `handlers/permits.py` is the other side."""

from cauce.engine.credentials import lacks_consent
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.state.jobs import QueuedJob
from cauce.engine.state.tables import job_id
from cauce.records.names import local_name
from cauce.records.permits import AskPermit, JobRequeued, Permit, ReturnPermit
from cauce.records.values import StepRef
from cauce.workflow.errors import NodeError
from cauce.workflow.wording import show, show_duration

MOST_SLOWDOWNS = 12
"""A receiver whose quota is used up may answer 429 for ever. After this many for one attempt, it fails as usual."""
_FIRST_PAUSE_MS = 1_000
_LONGEST_PAUSE_MS = 300_000


def ask(visit: Visit) -> None:
    """For a job that has just been queued."""
    live, work = visit.live, visit.live.work
    if (queued := _queued(live, visit.ref)) is None or not queued.credential:
        return
    terms = work.terms(queued.credential)
    if lacks_consent(live.tables, terms, queued.credential):
        _tell_of_consent(visit, queued)
    if terms.limited:
        _requeue(live, visit.ref, queued, Permit.ASKED, 0, False)


def give_back(live: LiveRun, ref: StepRef, pause_ms: int = 0) -> None:
    if (queued := _queued(live, ref)) is not None and queued.permit is not Permit.NOT_NEEDED:
        live.work.send(ReturnPermit(queued.credential, queued.workflow, ref, pause_ms))


def slow_down(visit: Visit, error: NodeError) -> bool:
    """If that is what the receiver asked for, pause the credential and have the job wait for another permit."""
    live, ref = visit.live, visit.ref
    status = error.details.get("status") if isinstance(error.details, dict) else None
    asked = error.retryable and (status == 429 or (status == 403 and error.retry_after_ms))
    queued = _queued(live, ref)
    if not asked or queued is None or queued.permit is not Permit.HELD or queued.slowdowns >= MOST_SLOWDOWNS:
        return False
    pause_ms = error.retry_after_ms or min(_FIRST_PAUSE_MS << queued.slowdowns, _LONGEST_PAUSE_MS)
    name = show(local_name(queued.credential))
    visit.trace("INFO", f"{error.message}, so calls through {name} pause for {show_duration(pause_ms)}")
    give_back(live, ref, pause_ms)
    _requeue(live, ref, queued, Permit.ASKED, queued.slowdowns + 1, queued.awaited_consent, at_front=True)
    return True


def await_consent(visit: Visit) -> None:
    """It keeps its permit, since no other call could use that meanwhile."""
    if (queued := _queued(visit.live, ref := visit.ref)) is not None:
        _tell_of_consent(visit, queued)
        _requeue(visit.live, ref, queued, queued.permit, queued.slowdowns, True)


def _queued(live: LiveRun, ref: StepRef) -> QueuedJob | None:
    return live.tables.jobs.queued(job_id(ref.step, ref.attempt))


def _requeue(
    live: LiveRun,
    ref: StepRef,
    queued: QueuedJob,
    permit: Permit,
    slowdowns: int,
    awaited: bool,
    at_front: bool = False,
) -> None:
    live.emit(JobRequeued(job_id(ref.step, ref.attempt), permit, slowdowns, awaited))
    if permit is Permit.ASKED:
        live.work.send(AskPermit(queued.credential, queued.workflow, ref, at_front))


def _tell_of_consent(visit: Visit, queued: QueuedJob) -> None:
    visit.trace("WARN", f"waiting until someone connects the credential {show(local_name(queued.credential))}")

"""A job's side of its credential's limits, breaker and consent. `handlers/permits.py` is the other side."""

from msgspec.structs import replace

from cauce.engine.credentials import lacks_consent
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.state.jobs import QueuedJob
from cauce.engine.state.tables import job_id
from cauce.engine.work import Work
from cauce.records.names import local_name
from cauce.records.permits import AskPermit, JobRequeued, Permit, ReturnPermit, Use
from cauce.records.values import EntryKind, StepRef
from cauce.workflow.errors import NodeError
from cauce.workflow.wording import show, show_duration

MOST_SLOWDOWNS = 12
"""A receiver whose quota is used up may answer 429 for ever. After this many for one attempt, it fails as usual."""
_FIRST_PAUSE_MS = 1_000
_LONGEST_PAUSE_MS = 300_000
_MOST_FAIR_TRIES = 3
"""A call that fails this often while others are answered is itself at fault. Fewer can happen as an outage begins."""
_LONGEST_OUTAGE_MS = 24 * 3_600_000


def ask(visit: Visit) -> None:
    """For a job that has just been queued."""
    work = visit.live.work
    if (queued := queued_job(work, visit.ref)) is None or not queued.credential:
        return
    terms = work.terms(queued.credential)
    if lacks_consent(work.tables, terms, queued.credential):
        _tell_of_consent(visit, queued)
    if work.tables.is_paused(EntryKind.CREDENTIAL, queued.credential):
        visit.trace("WARN", f"waiting until the credential {show(local_name(queued.credential))} is resumed")
    if terms.limited:
        _requeue(work, replace(queued, permit=Permit.ASKED))


def take(work: Work, queued: QueuedJob, fair: bool) -> None:
    if work.tables.is_paused(EntryKind.WORKFLOW, queued.workflow):
        _leave_to_others(work, queued)
    else:
        _requeue(work, replace(queued, permit=Permit.HELD, fair_tries=queued.fair_tries + fair))


def review(work: Work, queued: QueuedJob) -> None:
    """The job has been taken from its lane, so it is queued again whatever is found."""
    if queued.permit is Permit.HELD and work.tables.is_paused(EntryKind.WORKFLOW, queued.workflow):
        _leave_to_others(work, queued)
    elif queued.permit is Permit.NOT_NEEDED and work.terms(queued.credential).limited:
        _requeue(work, replace(queued, permit=Permit.ASKED))
    else:
        _requeue(work, queued)


def give_back(live: LiveRun, ref: StepRef, use: Use = Use.UNKNOWN, pause_ms: int = 0) -> None:
    if (queued := queued_job(live.work, ref)) is not None and queued.permit is not Permit.NOT_NEEDED:
        live.work.send(ReturnPermit(queued.credential, queued.workflow, ref, pause_ms, use))


def waits_it_out(visit: Visit, error: NodeError) -> bool:
    """Give back the permit of a call that failed. True if the job waits for another, and so spends no attempt."""
    live, ref = visit.live, visit.ref
    if (queued := queued_job(live.work, ref)) is None or queued.permit is not Permit.HELD:
        give_back(live, ref)
        return False
    if _asks_to_slow_down(error):
        return _slow_down(visit, queued, error)
    give_back(live, ref, Use.FAILED if error.retryable else Use.ANSWERED)
    if (
        not (error.retryable and live.work.terms(queued.credential).breaks_after)
        or (queued.job.at_most_once and not error.refused)
        or queued.fair_tries >= _MOST_FAIR_TRIES
        or live.work.result.now_ms - visit.started_ms >= _LONGEST_OUTAGE_MS
    ):
        return False
    visit.trace("WARN", f"{error.message}, so the breaker of {show(local_name(queued.credential))} holds the call")
    # At the back, or a call that can never succeed would be the only probe.
    _requeue(live.work, replace(queued, permit=Permit.ASKED))
    return True


def await_consent(visit: Visit) -> None:
    """It keeps its permit, since no other call could use that meanwhile."""
    if (queued := queued_job(visit.live.work, visit.ref)) is not None:
        _tell_of_consent(visit, queued)
        _requeue(visit.live.work, replace(queued, awaited_consent=True))


def queued_job(work: Work, ref: StepRef) -> QueuedJob | None:
    return work.tables.jobs.queued(job_id(ref.step, ref.attempt))


def _asks_to_slow_down(error: NodeError) -> bool:
    status = error.details.get("status") if isinstance(error.details, dict) else None
    return error.refused and error.retryable and (status == 429 or (status == 403 and bool(error.retry_after_ms)))


def _slow_down(visit: Visit, queued: QueuedJob, error: NodeError) -> bool:
    if queued.slowdowns >= MOST_SLOWDOWNS:
        give_back(visit.live, visit.ref)
        return False
    pause_ms = error.retry_after_ms or min(_FIRST_PAUSE_MS << queued.slowdowns, _LONGEST_PAUSE_MS)
    name = show(local_name(queued.credential))
    visit.trace("INFO", f"{error.message}, so calls through {name} pause for {show_duration(pause_ms)}")
    give_back(visit.live, visit.ref, pause_ms=pause_ms)
    again = replace(queued, permit=Permit.ASKED, slowdowns=queued.slowdowns + 1, fair_tries=0)
    _requeue(visit.live.work, again, at_front=True)
    return True


def _leave_to_others(work: Work, queued: QueuedJob) -> None:
    """A paused workflow must not sit on permits. Its job asks again when its lane moves."""
    work.send(ReturnPermit(queued.credential, queued.workflow, queued.job.step, use=Use.NONE))
    _requeue(work, replace(queued, permit=Permit.NOT_NEEDED))


def _requeue(work: Work, queued: QueuedJob, at_front: bool = False) -> None:
    ref = queued.job.step
    id = job_id(ref.step, ref.attempt)
    work.result.append_record(
        JobRequeued(id, queued.permit, queued.slowdowns, queued.awaited_consent, queued.fair_tries)
    )
    if queued.permit is Permit.ASKED:
        work.send(AskPermit(queued.credential, queued.workflow, ref, at_front))


def _tell_of_consent(visit: Visit, queued: QueuedJob) -> None:
    visit.trace("WARN", f"waiting until someone connects the credential {show(local_name(queued.credential))}")

"""Commands that end the wait of an open step."""

from cauce.engine.runs import attempts, outcomes, permits
from cauce.engine.runs.damage import drop_stray
from cauce.engine.runs.execution import advance
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.tables import digest, job_id
from cauce.engine.work import Work, handler
from cauce.records.flow_events import JobBegan
from cauce.records.internal import BeginJob, FinishStep, RefuseStep, TimeOutWait, WakeStep
from cauce.records.permits import DeferJob, Permit, ReviewPermit, Use, UsePermit
from cauce.records.replies import Done
from cauce.records.usage import UsageNoted
from cauce.records.values import Effort, Verdict
from cauce.workflow.usage import metered_in


@handler
def finish_step(work: Work, command: FinishStep) -> None:
    if (found := outcomes.awaiting(work, command.step)) is None:
        drop_stray(work, command.step)
        return
    visit, step = found
    if visit.node.module.metered and (
        used := metered_in(command.failure.details if command.failure else command.output)
    ):
        visit.live.emit(UsageNoted(command.step.run, command.step.step, used.usage))
    if command.failure is None:
        permits.give_back(visit.live, command.step, Use.ANSWERED)
        outcomes.succeed(visit, step, command.output)
    else:
        error = outcomes.error_of(command.failure, command.retryable, command.retry_after_ms)
        if permits.waits_it_out(visit, error):
            return
        attempts.fail(visit, error)
    advance(visit.live, visit.scope_id)


@handler
def refuse_step(work: Work, command: RefuseStep) -> None:
    ref = command.step
    if (found := outcomes.awaiting(work, ref)) is None:
        drop_stray(work, ref)
        return
    visit = found[0]
    error = outcomes.error_of(command.failure, command.retryable, command.retry_after_ms, refused=True)
    if permits.waits_it_out(visit, error):
        return
    job = work.tables.jobs.with_request(job_id(ref.step, ref.attempt))
    assert job is not None
    visit.live.note(ref, Effort(digest(job.request), Verdict.REFUSED))
    attempts.fail(visit.refreshed(), error)
    advance(visit.live, visit.scope_id)


@handler
def defer_job(work: Work, command: DeferJob) -> None:
    if (found := outcomes.awaiting(work, command.step)) is not None:
        permits.await_consent(found[0])


@handler
def use_permit(work: Work, command: UsePermit) -> None:
    if (queued := permits.queued_job(work, command.step)) is not None and queued.permit is Permit.ASKED:
        permits.take(work, queued, command.fair)


@handler
def review_permit(work: Work, command: ReviewPermit) -> None:
    queued = permits.queued_job(work, command.step)
    if queued is not None and queued.permit is not Permit.ASKED and not queued.job.begun:
        permits.review(work, queued)


@handler
def wake_step(work: Work, command: WakeStep) -> None:
    found = outcomes.reopen(work, command.step)
    if found is None:
        drop_stray(work, command.step, command.due_ms)
    elif found[1].waiting.due_ms == command.due_ms:
        visit, step = found
        if (error := WAITS[step.waiting.kind].due(visit, step)) is not None:
            attempts.fail(visit, error)
        advance(visit.live, visit.scope_id)


@handler
def time_out_wait(work: Work, command: TimeOutWait) -> None:
    if (found := outcomes.awaiting(work, command.step)) is None:
        return
    visit, step = found
    if step.timeout_path is None:
        attempts.fail(visit, visit.timeout(retryable=True))
    else:
        attempts.succeed(visit, None, step.timeout_path)
    advance(visit.live, visit.scope_id)


@handler
def begin_job(work: Work, command: BeginJob) -> None:
    job = work.tables.jobs.get(command.job)
    if job is not None and not job.begun:
        work.result.append_record(JobBegan(command.job)).with_response(Done())

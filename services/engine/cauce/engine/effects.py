"""Performs jobs for real, with the installed modules."""

from cauce.effects.capacity import Grant
from cauce.effects.runner import EffectRunner
from cauce.engine.environment import Environment
from cauce.engine.state.values import Job
from cauce.engine.workers.jobs import FetchCredential, Perform


def real_effects(runner: EffectRunner, environment: Environment) -> Perform:
    async def perform(job: Job, fetch_credential: FetchCredential, grant: Grant) -> bytes:
        traceparent = job.traceparent and environment.observer.traceparent_of_attempt(job.traceparent, job.step)
        return await runner.perform(
            environment.modules[job.module],
            job.request,
            idempotency_key=job.idempotency_key,
            timeout_ms=job.timeout_ms,
            trace_headers={"traceparent": traceparent} if traceparent else {},
            fetch_credential=fetch_credential,
            grant=grant,
        )

    return perform

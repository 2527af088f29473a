"""Performs jobs for real, with the installed modules."""

from collections.abc import Mapping
from functools import partial

from cauce.effects.capacity import Grant
from cauce.effects.issued import Issued
from cauce.effects.loading import preload
from cauce.effects.runner import EffectRunner, Secrets
from cauce.engine.environment import Environment
from cauce.engine.state.values import Job
from cauce.engine.workers.jobs import Perform
from cauce.engine.workers.renewals import AskProvider
from cauce.engine.workers.trials import RunTrial
from cauce.records.trials import TRIAL_TIMEOUT_MS, TryCredential
from cauce.workflow.values import Json

_PROVIDER_TIMEOUT_MS = 20_000


def real_effects(runner: EffectRunner, environment: Environment) -> Perform:
    async def perform(job: Job, secrets: Secrets, grant: Grant) -> bytes:
        traceparent = job.traceparent and environment.observer.traceparent_of_attempt(job.traceparent, job.step)
        return await runner.perform(
            environment.modules[job.module],
            job.request,
            idempotency_key=job.idempotency_key,
            timeout_ms=job.timeout_ms,
            trace_headers={"traceparent": traceparent} if traceparent else {},
            secrets=secrets,
            grant=grant,
        )

    return perform


def real_provider(runner: EffectRunner) -> AskProvider:
    async def ask(credential: Mapping[str, Json], form: Mapping[str, str]) -> Issued:
        await preload("cauce.effects.http.oauth")
        from cauce.effects.http.oauth import ask_provider

        return await runner.errand(partial(ask_provider, credential, form), _PROVIDER_TIMEOUT_MS)

    return ask


def real_trials(runner: EffectRunner) -> RunTrial:
    async def run(trial: TryCredential, secrets: Secrets) -> str:
        await preload("cauce.effects.trial")
        from cauce.effects.trial import try_credential

        return await runner.trial(partial(try_credential, trial.credential, trial.url), TRIAL_TIMEOUT_MS, secrets)

    return run

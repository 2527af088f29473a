"""Performs jobs for real, with the installed modules."""

from collections.abc import Mapping
from functools import partial
from secrets import token_hex

from cauce.effects.capacity import Capacity, Grant
from cauce.effects.issued import Issued
from cauce.effects.loading import preload
from cauce.effects.network import OWN_NETWORKS
from cauce.effects.runner import EffectRunner, Secrets
from cauce.engine.environment import Environment
from cauce.engine.state.values import Job
from cauce.engine.workers.jobs import Perform
from cauce.engine.workers.renewals import AskProvider
from cauce.engine.workers.trials import RunTrial
from cauce.records.failures import failure_of
from cauce.records.names import qualified
from cauce.records.shares import share_of
from cauce.records.trials import TRIAL_TIMEOUT_MS, TryCredential
from cauce.rehearsal_client.frames import Errand, ErrandDone, RunErrand
from cauce.workflow.errors import NodeError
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


class _Brought(Secrets):
    def __init__(self, errand: Errand) -> None:
        self._errand = errand

    async def parts(self) -> list[bytes]:
        return self._errand.parts

    async def sealed(self, name: str) -> tuple[str, bytes] | None:
        calling = self._errand.calling
        return (qualified(calling.namespace, name), calling.credentials[name]) if name in calling.credentials else None


def real_errands(runner: EffectRunner, environment: Environment, capacity: Capacity) -> RunErrand:
    async def run(errand: Errand) -> ErrandDone:
        OWN_NETWORKS.set(errand.calling.networks)
        grant = await capacity.admit(
            share_of(qualified(errand.calling.namespace, errand.workflow)), len(errand.request)
        )
        try:
            output = await runner.perform(
                environment.modules[errand.module],
                errand.request,
                idempotency_key=token_hex(16),
                timeout_ms=errand.timeout_ms,
                trace_headers={},
                secrets=_Brought(errand),
                grant=grant,
            )
        except NodeError as error:
            return ErrandDone(b"null", failure_of(error), error.retryable, error.retry_after_ms)
        finally:
            grant.release()
        return ErrandDone(output)

    return run

"""Tests credentials. The engine makes the call, since it has the address guard and is where nodes call from."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from cauce.effects.runner import Secrets
from cauce.engine.workers.vault import JobSecrets, Vault
from cauce.records.names import local_name, namespace_of
from cauce.records.trials import FinishTrial, TryCredential
from cauce.stream.processor import PartitionHandle
from cauce.workflow.errors import NodeError

RunTrial = Callable[[TryCredential, Secrets], Awaitable[str]]
"""Says what it has shown, or raises NodeError."""

_AT_A_TIME = 16


class TrialWorker:
    def __init__(self, vault: Vault, run_trial: RunTrial) -> None:
        self._vault = vault
        self._run_trial = run_trial
        self._asked: asyncio.Queue[TryCredential] = asyncio.Queue()
        self._running = 0
        vault.tables.on_trial_asked = self._asked.put_nowait

    async def run(self, partition: PartitionHandle) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                trial = await self._asked.get()
                if self._running >= _AT_A_TIME:
                    partition.submit(
                        FinishTrial(trial.id, False, f"not tested, since {_AT_A_TIME} tests are under way")
                    )
                else:
                    self._running += 1
                    tasks.create_task(self._try(partition, trial))

    async def drain(self) -> None:
        pass

    async def _try(self, partition: PartitionHandle, trial: TryCredential) -> None:
        try:
            await self._vault.confine(partition, trial.credential)
            secrets = JobSecrets(self._vault, partition, namespace_of(trial.credential), None)
            verdict = True, await self._run_trial(replace(trial, credential=local_name(trial.credential)), secrets)
        except NodeError as error:
            verdict = False, error.message
        finally:
            self._running -= 1
        partition.submit(FinishTrial(trial.id, *verdict))

"""Runs committed jobs outside the processor, each when its share has room, and reports each result as a command."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from cauce.effects.capacity import DEFAULT_BYTES, Capacity, Grant
from cauce.effects.issued import Issued
from cauce.effects.runner import ConsentLacking, Secrets
from cauce.engine.runs.attempts import outcome_unknown
from cauce.engine.state.jobs import QueuedJob, share_of_lane
from cauce.engine.state.values import Job
from cauce.engine.workers.following import listener_for
from cauce.engine.workers.renewals import AskProvider
from cauce.engine.workers.trials import RunTrial
from cauce.engine.workers.vault import JobSecrets, Obstacle, Vault
from cauce.records.failures import failure_of
from cauce.records.internal import BeginJob, FinishStep, RefuseStep
from cauce.records.names import local_name, namespace_of
from cauce.records.permits import DeferJob, ReviewPermit
from cauce.records.replies import Done
from cauce.records.trials import TryCredential
from cauce.service.tracing.traceparent import trace_id
from cauce.stream.lanes import Lane, Lanes, in_lane, item_of
from cauce.stream.processor import PartitionHandle
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json

log = logging.getLogger(__name__)

Perform = Callable[[Job, Secrets, Grant], Awaitable[bytes]]
"""Returns the job's output as JSON within its timeout, or raises NodeError."""


async def _no_provider(credential: Mapping[str, Json], form: Mapping[str, str]) -> Issued:
    raise NodeError(ErrorType.UNKNOWN_ERROR, "this engine reaches no provider")


async def _no_trial(trial: TryCredential, secrets: Secrets) -> str:
    raise NodeError(ErrorType.UNKNOWN_ERROR, "this engine tests no credential")


class Executor:
    """An engine's partitions share its slots and memory."""

    def __init__(
        self,
        perform: Perform,
        slots: int,
        memory_bytes: int = DEFAULT_BYTES,
        ask_provider: AskProvider = _no_provider,
        run_trial: RunTrial = _no_trial,
    ) -> None:
        self.ask_provider = ask_provider
        self.run_trial = run_trial
        self.perform = perform
        self.capacity = Capacity(slots, memory_bytes)


class JobWorker:
    def __init__(self, lanes: Lanes[Any], executor: Executor, vault: Vault) -> None:
        self._vault = vault
        self._jobs = vault.tables.jobs
        self._lanes = lanes
        self._executor = executor
        self._running: dict[str, asyncio.Task[None]] = {}
        self._in_line: set[Lane] = set()
        """The lanes whose first job waits for room."""
        self._draining = False
        self.held: dict[str, Lane] = {}
        """The lanes that wait for a change to the catalog, by name."""
        lanes.on_withdrawn = self._cancel
        vault.watchers.append(self._look_again)

    async def run(self, partition: PartitionHandle) -> None:
        self._partition = partition
        async with asyncio.TaskGroup() as self._tasks:
            while True:
                for lane in await self._lanes.stirred():
                    if lane not in self._in_line:
                        self._serve(lane)

    async def drain(self) -> None:
        self._draining = True
        if self._running:
            await asyncio.wait(self._running.values())

    def _serve(self, lane: Lane) -> None:
        share = share_of_lane(lane.name)
        while not self._draining and lane.name not in self.held and (first := lane.first) is not None:
            if (grant := self._executor.capacity.try_admit(share, first[1])) is None:
                self._in_line.add(lane)
                self._tasks.create_task(self._wait_in_line(lane, first))
                return
            self._start(lane, grant)

    async def _wait_in_line(self, lane: Lane, first: tuple[str, int]) -> None:
        grant = await self._executor.capacity.admit(share_of_lane(lane.name), first[1])
        self._in_line.remove(lane)
        if lane.first == first and not self._draining:
            self._start(lane, grant)
        else:
            grant.release()
        self._serve(lane)

    def _start(self, lane: Lane, grant: Grant) -> None:
        id = item_of(self._lanes.take(lane))
        try:
            task = self._running[id] = self._tasks.create_task(self._execute(lane, id, grant))
        except RuntimeError:  # The partition is stopping, and the capacity outlives it.
            grant.release()
            raise
        task.add_done_callback(partial(self._finished, id, grant))

    async def _execute(self, lane: Lane, id: str, grant: Grant) -> None:
        partition = self._partition
        # The wait may be long, so it comes before the look at what else holds the job.
        if most := (await self._vault.confine(partition, lane.name)).concurrent_effects:
            await grant.keep_within(most)
            if self._draining:
                return
        job, queued, obstacle = await self._vault.read_afresh(partition, partial(self._look_up, id))
        if job is None:
            return
        if obstacle is Obstacle.PERMIT:
            await partition.execute(ReviewPermit(job.step))
            return
        if obstacle is Obstacle.CATALOG:
            self.held[lane.name] = lane
            self._lanes.put_back(lane, in_lane(lane.name, id), len(job.request))
            return
        if job.module not in self._vault.environment.modules:
            # The job stays in the state, for the partition's next owner.
            log.warning("run %s is held until an engine has the module %r", job.step.run, job.module)
            return
        if job.at_most_once and not job.begun and not isinstance(await partition.execute(BeginJob(id)), Done):
            return
        await partition.settled()
        while await grant.waited_for_outputs():
            await partition.settled()
        listener = await listener_for(self._vault, partition, job.step)
        secrets = JobSecrets(self._vault, partition, namespace_of(job.step.run), queued, listener)
        try:
            outcome = await self._outcome(job, secrets, grant)
        except ConsentLacking:
            partition.submit(DeferJob(job.step))
            return
        finally:
            secrets.close()
        grant.release_slot()
        grant.count_output(_size_bytes(outcome))
        if grant.holds_memory:
            await partition.execute(outcome)
        else:
            partition.submit(outcome)

    def _look_up(self, id: str) -> tuple[Job | None, QueuedJob | None, Obstacle | None]:
        queued = self._jobs.queued(id)
        return self._jobs.with_request(id), queued, None if queued is None else self._vault.obstacle(queued)

    def _look_again(self, changed: str) -> None:
        named = local_name(changed.partition(" ")[0])
        for name in [name for name in self.held if named in map(local_name, name.split(" "))]:
            self._lanes.stir(self.held.pop(name))

    async def _outcome(self, job: Job, secrets: Secrets, grant: Grant) -> FinishStep | RefuseStep:
        try:
            if job.begun:
                raise outcome_unknown()
            output = await self._executor.perform(job, secrets, grant)
        except NodeError as error:
            failed = _failed(job, error)
            if error.refused and failed.failure and self._jobs.level >= RefuseStep.format_level:
                return RefuseStep(job.step, failed.failure, failed.retryable, failed.retry_after_ms)
            return failed
        except (Exception, asyncio.CancelledError) as error:
            # A module may await something that another task has cancelled. Its job must still get an outcome.
            if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
                raise
            ids = {"run_id": job.step.run, "trace_id": trace_id(job.traceparent)}
            log.exception("a %s job raised", job.module, extra=ids)
            return _failed(job, NodeError(ErrorType.UNKNOWN_ERROR, type(error).__name__, retryable=True))
        return FinishStep(job.step, output)

    def _finished(self, id: str, grant: Grant, task: asyncio.Task[None]) -> None:
        # A job that was queued again may have its next task already.
        if self._running.get(id) is task:
            del self._running[id]
        grant.release()

    def _cancel(self, id: str) -> None:
        if (task := self._running.get(item_of(id))) is not None:
            task.cancel()


def _failed(job: Job, error: NodeError) -> FinishStep:
    return FinishStep(job.step, b"null", failure_of(error), error.retryable, error.retry_after_ms)


def _size_bytes(outcome: FinishStep | RefuseStep) -> int:
    details = outcome.failure.details if outcome.failure else b""
    return len(details) + (len(outcome.output) if isinstance(outcome, FinishStep) else 0)

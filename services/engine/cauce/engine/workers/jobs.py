"""Runs committed jobs outside the processor, each when its share has room, and reports each result as a command."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from cauce.effects.capacity import DEFAULT_BYTES, Capacity, Grant
from cauce.engine.runs.attempts import outcome_unknown
from cauce.engine.state.jobs import Jobs, share_of_lane
from cauce.engine.state.values import Job
from cauce.records.commands import GetEntry
from cauce.records.internal import BeginJob, FinishStep, RefuseStep
from cauce.records.replies import Done, Entries
from cauce.records.values import EntryKind, Failure
from cauce.service.tracing.traceparent import trace_id
from cauce.stream.lanes import Lane, Lanes, item_of
from cauce.stream.processor import PartitionHandle
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import dumps

log = logging.getLogger(__name__)

FetchCredential = Callable[[str], Awaitable[bytes | None]]
Perform = Callable[[Job, FetchCredential, Grant], Awaitable[bytes]]
"""Returns the job's output as JSON within its timeout, or raises NodeError."""


class Executor:
    """An engine's partitions share its slots and memory."""

    def __init__(self, perform: Perform, slots: int, memory_bytes: int = DEFAULT_BYTES) -> None:
        self.perform = perform
        self.capacity = Capacity(slots, memory_bytes)


class JobWorker:
    def __init__(self, jobs: Jobs, lanes: Lanes[Any], executor: Executor, performs: Callable[[str], bool]) -> None:
        self._performs = performs
        """By module type. Any other job stays in the state, for the partition's next owner."""
        self._jobs = jobs
        self._lanes = lanes
        self._executor = executor
        self._running: dict[str, asyncio.Task[None]] = {}
        self._in_line: set[Lane] = set()
        """The lanes whose first job waits for room."""
        self._draining = False
        lanes.on_withdrawn = self._cancel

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
        while not self._draining and (first := lane.first) is not None:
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
            task = self._running[id] = self._tasks.create_task(self._execute(id, grant))
        except RuntimeError:  # The partition is stopping, and the capacity outlives it.
            grant.release()
            raise
        task.add_done_callback(partial(self._finished, id, grant))

    async def _execute(self, id: str, grant: Grant) -> None:
        partition = self._partition
        if (job := await partition.read(partial(self._jobs.with_request, id))) is None:
            return
        if not self._performs(job.module):
            log.warning("run %s is held until an engine has the module %r", job.step.run, job.module)
            return
        if job.at_most_once and not job.begun and not isinstance(await partition.execute(BeginJob(id)), Done):
            return
        await partition.settled()
        while await grant.waited_for_outputs():
            await partition.settled()
        outcome = await self._outcome(id, job, grant)
        grant.release_slot()
        grant.count_output(_size_bytes(outcome))
        if grant.holds_memory:
            await partition.execute(outcome)
        else:
            partition.submit(outcome)

    async def _outcome(self, id: str, job: Job, grant: Grant) -> FinishStep | RefuseStep:
        try:
            if job.begun:
                raise outcome_unknown()
            output = await self._executor.perform(job, partial(_fetch_credential, self._partition), grant)
        except NodeError as error:
            failed = _failed(job, error)
            if error.refused and failed.failure and self._jobs.level >= RefuseStep.format_level:
                return RefuseStep(job.step, failed.failure, failed.retryable, failed.retry_after_ms)
            return failed
        except (Exception, asyncio.CancelledError) as error:
            # A module may await something that another task has cancelled. Its job must still get an outcome.
            if isinstance(error, asyncio.CancelledError) and self._running[id].cancelling():
                raise
            ids = {"run_id": job.step.run, "trace_id": trace_id(job.traceparent)}
            log.exception("a %s job raised", job.module, extra=ids)
            return _failed(job, NodeError(ErrorType.UNKNOWN_ERROR, type(error).__name__, retryable=True))
        return FinishStep(job.step, output)

    def _finished(self, id: str, grant: Grant, _: asyncio.Task[None]) -> None:
        del self._running[id]
        grant.release()

    def _cancel(self, id: str) -> None:
        if (task := self._running.get(item_of(id))) is not None:
            task.cancel()


def _failed(job: Job, error: NodeError) -> FinishStep:
    failure = Failure(str(error.type), error.message, details=dumps(error.details))
    return FinishStep(job.step, b"null", failure, error.retryable, error.retry_after_ms)


def _size_bytes(outcome: FinishStep | RefuseStep) -> int:
    details = outcome.failure.details if outcome.failure else b""
    return len(details) + (len(outcome.output) if isinstance(outcome, FinishStep) else 0)


async def _fetch_credential(partition: PartitionHandle, name: str) -> bytes | None:
    reply = await partition.execute(GetEntry(EntryKind.CREDENTIAL, name))
    if reply is None:
        # The partition is stopping. Its successor runs the job; to report "no such credential" would be wrong.
        await asyncio.Future()
    return reply.entries[0].body if isinstance(reply, Entries) else None

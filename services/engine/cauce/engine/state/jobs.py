"""The effects that runs have asked for, from their commit until their outcome. A job's id is `job_id`.

Level 1 has one queue, which holds the jobs themselves. From level 2 each workflow and credential has a lane of
references, and a large request is kept apart, so that it is read only when its job runs.
"""

from typing import Annotated

import msgspec
from msgspec.structs import replace

from cauce.engine.state.values import Job
from cauce.fairness.queue import NOBODY, Share
from cauce.logstream.records import Growable
from cauce.records.names import beside
from cauce.records.permits import JobRequeued, Permit
from cauce.records.shares import share_of
from cauce.stream.lanes import Lanes, in_lane
from cauce.stream.processor import RecordProcessorContext
from cauce.stream.state import Table

_INLINE_REQUEST_BYTES = 2_048


class QueuedJob(Growable, frozen=True):
    job: Job
    lane: str
    request_apart: bool
    permit: Permit = Permit.NOT_NEEDED
    slowdowns: int = 0
    """How often its receiver has asked it to slow down."""
    awaited_consent: bool = False
    fair_tries: int = 0
    """How many of its permits came while the receiver was answering others."""

    @property
    def workflow(self) -> str:
        return self.lane.partition(" ")[0]

    @property
    def credential(self) -> str:
        """As it is stored."""
        workflow, _, credential = self.lane.partition(" ")
        return credential and beside(workflow, credential)


class _NamingCredential(msgspec.Struct):
    # Replay must find the same lanes, so this does not follow the rules for names, which may change.
    credential: Annotated[str, msgspec.Meta(max_length=200, pattern=r"\A[^\x00-\x20]*\Z")] = ""


_decode_request = msgspec.json.Decoder(_NamingCredential).decode


class Jobs:
    def __init__(self, context: RecordProcessorContext) -> None:
        self._context = context
        self.single_queue: Lanes[Job] = context.lanes("job", Job, lambda job: len(job.request))
        self.lanes: Lanes[int] = context.lanes("job-lane", int, int, level=2)
        """The size of each job's request."""
        self._queued: Table[QueuedJob] = context.table("queued-job", QueuedJob, level=2)
        self._requests: Table[bytes] = context.table("request", bytes, level=2, read_once=True)

    @property
    def level(self) -> int:
        return self._context.level

    def enqueue(self, id: str, job: Job, workflow: str) -> None:
        if self._context.level < 2:
            self.single_queue.create(id, job)
            return
        lane, size_bytes = f"{workflow} {_credential_of(job.request)}", len(job.request)
        self.lanes.create(in_lane(lane, id), size_bytes)
        if apart := size_bytes > _INLINE_REQUEST_BYTES:
            self._requests.create(id, job.request)
            job = replace(job, request=b"")
        self._queued.create(id, QueuedJob(job, lane, apart))

    def get(self, id: str) -> Job | None:
        """Its `request` may be left out: see `with_request`."""
        return queued.job if (queued := self.queued(id)) else self.single_queue.get(id)

    def __getitem__(self, id: str) -> Job:
        return queued.job if (queued := self.queued(id)) else self.single_queue[id]

    def with_request(self, id: str) -> Job | None:
        if (queued := self.queued(id)) is None:
            return self.single_queue.get(id)
        if not queued.request_apart:
            return queued.job
        return None if (request := self._requests.get(id)) is None else replace(queued.job, request=request)

    def mark_begun(self, id: str) -> None:
        if queued := self.queued(id):
            self._queued.put(id, replace(queued, job=replace(queued.job, begun=True)))
        else:
            self.single_queue.put(id, replace(self.single_queue[id], begun=True))

    def requeue(self, event: JobRequeued) -> None:
        id, queued = event.job, self._queued[event.job]
        if queued.permit is not Permit.ASKED:
            self.lanes.delete(in_lane(queued.lane, id))
        if event.permit is not Permit.ASKED:
            request = self._requests[id] if queued.request_apart else queued.job.request
            self.lanes.create(in_lane(queued.lane, id), len(request))
        standing = event.permit, event.slowdowns, event.awaited_consent, event.fair_tries
        self._queued.put(id, QueuedJob(replace(queued.job, begun=False), queued.lane, queued.request_apart, *standing))

    def withdraw(self, id: str) -> None:
        """An attempt that is being performed is cancelled."""
        if (queued := self.queued(id)) is None:
            self.single_queue.delete(id)
            return
        self._queued.delete(id)
        if queued.permit is not Permit.ASKED:
            self.lanes.delete(in_lane(queued.lane, id))
        if queued.request_apart:
            self._requests.delete(id)

    def queued(self, id: str) -> QueuedJob | None:
        """None also for a job of level 1."""
        return self._queued.get(id) if self._context.level >= 2 else None


def _credential_of(request: bytes) -> str:
    """A plug-in's request may be any JSON."""
    try:
        return _decode_request(request).credential
    except msgspec.DecodeError:
        return ""


def share_of_lane(lane: str) -> Share:
    workflow, _, credential = lane.partition(" ")
    return share_of(workflow, credential) if lane else NOBODY

"""The effects that runs have asked for, from their commit until their outcome. A job's id is `job_id`."""

from msgspec.structs import replace

from cauce.engine.state.values import Job
from cauce.stream.agenda import Agenda
from cauce.stream.processor import RecordProcessorContext


class Jobs:
    def __init__(self, context: RecordProcessorContext) -> None:
        self.agenda: Agenda[Job] = context.agenda("job", Job)

    def enqueue(self, id: str, job: Job, workflow: str, credential: str = "") -> None:
        self.agenda.create(id, job)

    def get(self, id: str) -> Job | None:
        return self.agenda.get(id)

    def __getitem__(self, id: str) -> Job:
        return self.agenda[id]

    def mark_begun(self, id: str) -> None:
        self.agenda.put(id, replace(self.agenda[id], begun=True))

    def withdraw(self, id: str) -> None:
        """An attempt that is being performed is cancelled."""
        self.agenda.delete(id)

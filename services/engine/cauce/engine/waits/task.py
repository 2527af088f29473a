"""A task waits in its type's queue for a worker outside. `handlers/tasks.py` leases it."""

from functools import partial

from cauce.engine.appliers.tasks import offer_task, withdraw_task
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.tables import Tables, job_id
from cauce.engine.state.values import OpenStep, Task
from cauce.engine.topics import tasks_topic
from cauce.engine.waits.effect import job_for
from cauce.records.replies import TasksLeased
from cauce.records.run_events import StepOpened
from cauce.records.values import Waiting, WaitKind
from cauce.workflow.actions import OfferTask
from cauce.workflow.values import encode_payload


class TaskWait(Wait):
    kind = WaitKind.TASK
    action = OfferTask
    holds_queue = True
    can_be_asked_again = True

    def prepare(self, visit: Visit, action: OfferTask) -> Opening:
        task_type = visit.live.stored_name(action.task_type)
        wake_workers = partial(visit.live.work.result.notify, tasks_topic(task_type), TasksLeased(()))
        waiting = Waiting(self.kind, task_type, due_ms=visit.deadline_ms)
        return Opening(waiting, encode_payload(action.input, visit.limits), wake_workers)

    def opened(self, tables: Tables, event: StepOpened, visit: int) -> None:
        offer_task(tables, Task(job_for(tables, event, visit), tables.runs[event.run].workflow, event.node))

    def closed(self, tables: Tables, run: str, id: int, step: OpenStep) -> None:
        withdraw_task(tables, job_id(id, step.attempt))

    def in_doubt(self, tables: Tables, id: int, step: OpenStep) -> bool:
        job = tables.tasks[job_id(id, step.attempt)].job
        return job.at_most_once and job.begun

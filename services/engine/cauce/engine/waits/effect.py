"""An effect is a job, which this engine's executor performs."""

from functools import partial

from cauce.engine.runs import permits
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.tables import Tables, digest, job_id
from cauce.engine.state.values import Job, OpenStep
from cauce.records.run_events import StepOpened
from cauce.records.values import StepRef, Waiting, WaitKind
from cauce.workflow.actions import Effect
from cauce.workflow.values import encode_payload

_NAMES_A_CREDENTIAL = b'"credential":"'


class EffectWait(Wait):
    kind = WaitKind.EFFECT
    action = Effect
    holds_queue = True
    can_be_asked_again = True

    def prepare(self, visit: Visit, action: Effect) -> Opening:
        node = visit.node
        request = encode_payload(action.request, visit.limits)
        timeout_ms = node.config.timeout_ms or node.module.default_timeout_ms
        then = partial(permits.ask, visit) if _NAMES_A_CREDENTIAL in request else None
        return Opening(Waiting(self.kind, node.module.type), request, then, timeout_ms=timeout_ms)

    def opened(self, tables: Tables, event: StepOpened, visit: int) -> None:
        job = job_for(tables, event, visit)
        workflow = tables.runs[event.run].lane
        tables.jobs.enqueue(job_id(event.step, event.attempt), job, workflow)

    def let_go(self, live: LiveRun, ref: StepRef, step: OpenStep) -> None:
        permits.give_back(live, ref)

    def closed(self, tables: Tables, run: str, id: int, step: OpenStep) -> None:
        tables.jobs.withdraw(job_id(id, step.attempt))

    def in_doubt(self, tables: Tables, id: int, step: OpenStep) -> bool:
        job = tables.jobs[job_id(id, step.attempt)]
        return job.at_most_once and job.begun


def job_for(tables: Tables, event: StepOpened, visit: int) -> Job:
    ref, key = StepRef(event.run, event.scope, event.step, event.attempt), digest(f"{event.run}/{visit}")
    traceparent = tables.runs[event.run].origin.traceparent
    return Job(ref, event.waiting.name, event.request, key, event.timeout_ms, traceparent, event.at_most_once)

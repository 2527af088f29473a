"""The pause between two attempts."""

from cauce.engine.runs import attempts
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Wait
from cauce.engine.state.values import OpenStep
from cauce.records.flow_events import WaitExpiring
from cauce.records.run_events import StepInterrupted
from cauce.records.values import WaitKind


class RetryWait(Wait):
    kind = WaitKind.RETRY
    acts = False
    under_way = False
    can_be_asked_again = True

    def due(self, visit: Visit, step: OpenStep) -> None:
        live = visit.live
        if not live.active:
            live.emit(WaitExpiring(visit.ref))
        elif visit.node.lacking:
            live.emit(StepInterrupted(live.id, visit.scope_id, visit.step))
        else:
            visit.attempt, visit.started_ms = step.attempt + 1, live.work.result.now_ms
            attempts.attempt(visit)

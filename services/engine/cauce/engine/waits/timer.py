"""A sleep. Level 1 also stores a held step as one: see `runs/held.py`."""

from cauce.engine.runs import outcomes
from cauce.engine.runs.held import is_held
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.values import OpenStep
from cauce.records.values import Waiting, WaitKind
from cauce.workflow.actions import Sleep


class TimerWait(Wait):
    kind = WaitKind.TIMER
    action = Sleep
    acts = False

    def prepare(self, visit: Visit, action: Sleep) -> Opening:
        return Opening(Waiting(self.kind, due_ms=max(action.until_ms, visit.live.work.result.now_ms)), passes_on=True)

    def due(self, visit: Visit, step: OpenStep) -> None:
        outcomes.succeed(visit, step, b"null")

    def outlasts_failure(self, step: OpenStep) -> bool:
        return is_held(step)

"""Another run. The step waits for its end or, if it is detached, only for its start."""

from functools import partial

from msgspec import Raw
from msgspec.structs import replace

from cauce.engine.runs import family
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.tables import digest
from cauce.engine.state.values import OpenStep
from cauce.records.commands import CancelRun, StartRun
from cauce.records.family import ChildEnded, RejoinChild
from cauce.records.values import Effort, Origin, Parent, StepRef, Verdict, Waiting, WaitKind
from cauce.workflow.actions import StartChild
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import dumps, encode_payload


class ChildWait(Wait):
    kind = WaitKind.CHILD
    action = StartChild

    def prepare(self, visit: Visit, action: StartChild) -> Opening:
        live, input = visit.live, encode_payload(action.input, visit.limits)
        workflow = live.stored_name(action.workflow)
        request = dumps({"workflow": action.workflow, "input": Raw(input)} | ({"id": action.id} if action.id else {}))
        earlier = visit.token.effort
        if action.wait and earlier is not None and _goes_on(earlier, workflow, request, visit.attempt > 1):
            child, begin = earlier.child, partial(_rejoin, visit, earlier)
        else:
            start = _start(visit, workflow, input, action.wait)
            if action.id:
                start = replace(start, run=live.stored_name(action.id), caller_chose_id=True)
            child, begin = start.run, partial(_begin, visit, start, digest(request))
        waiting = (
            Waiting(self.kind, workflow, child, visit.deadline_ms) if action.wait else Waiting(self.kind, workflow)
        )
        return Opening(waiting, request, begin)

    def due(self, visit: Visit, step: OpenStep) -> NodeError:
        live = visit.live
        if live.tables.level < family.LEVEL:
            self.let_go(live, visit.ref, step)
        else:
            family.note_child(live, visit.ref, step)
            family.stop_children(live, [visit.refreshed().token], resumable=True)
        return visit.timeout(retryable=True)

    def outlasts_failure(self, step: OpenStep) -> bool:
        """A detached child cannot be called back, so a retry would start it twice."""
        return not step.waiting.key

    def let_go(self, live: LiveRun, ref: StepRef, step: OpenStep) -> None:
        if step.waiting.key and live.tables.level < family.LEVEL:
            live.work.send(CancelRun(step.waiting.key))
        elif step.waiting.key:
            family.note_child(live, ref, step)


def _goes_on(earlier: Effort, workflow: str, request: bytes, by_itself: bool) -> bool:
    """Whether this attempt resumes the child of an earlier one. `by_itself` means through the node's `retries`."""
    if not earlier.child or earlier.workflow != workflow:
        return False
    if earlier.verdict is Verdict.REFUSED:
        return earlier.request == digest(request)
    return not (by_itself and earlier.verdict is Verdict.GAVE_UP)


def _begin(visit: Visit, start: StartRun, request: str) -> None:
    live, parent = visit.live, start.origin.parent
    family.stop_children(live, [visit.token], resumable=False)
    if live.tables.level >= family.LEVEL and parent is not None and parent.waits:
        live.note(visit.ref, Effort(request, child=start.run, workflow=start.workflow))
    live.work.send(start)


def _rejoin(visit: Visit, earlier: Effort) -> None:
    live = visit.live
    live.note(visit.ref, replace(earlier, verdict=Verdict.UNKNOWN))
    if earlier.output is None:
        by_hand = visit.attempt == 1 and family.waiting_step(live.header.origin) is None
        # A failure that was heard has stopped every `retries` up to the top. One below `LEVEL` has no request.
        heard = earlier.verdict is Verdict.UNREPEATABLE or not earlier.request
        live.work.send(RejoinChild(earlier.child, visit.ref, may_repeat=by_hand or heard))
    else:
        once = earlier.verdict is Verdict.UNREPEATABLE
        live.work.send(ChildEnded(visit.ref, earlier.child, live.json(earlier.output), acted_once=once))


def _start(visit: Visit, workflow: str, input: bytes, wait: bool) -> StartRun:
    work, origin = visit.live.work, visit.live.header.origin
    depth = origin.parent.depth + 1 if origin.parent else 1
    if depth > visit.limits.max_subworkflow_depth:
        limit = visit.limits.describe("max_subworkflow_depth")
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"sub-workflows nest deeper than {limit}")
    traceparent = work.environment.observer.traceparent_of_attempt(origin.traceparent, visit.ref)
    origin = Origin(traceparent=traceparent, parent=Parent(visit.ref, wait, depth), failed_run=origin.failed_run)
    return StartRun(work.new_run_id(workflow), workflow, 0, input, origin=origin)

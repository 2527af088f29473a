"""A subscription on the message's home partition: see `handlers/messages.py`."""

from collections.abc import Callable
from functools import partial

from cauce.engine.runs import links
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.tables import digest
from cauce.engine.state.values import OpenStep
from cauce.records.approvals import LinkAnswers
from cauce.records.flow_events import WaitExpiring
from cauce.records.internal import Subscribe, Unsubscribe
from cauce.records.routing import compound_key
from cauce.records.values import Payload, StepRef, Waiting, WaitKind
from cauce.workflow.actions import AwaitMessage
from cauce.workflow.values import encode_payload


class MessageWait(Wait):
    kind = WaitKind.MESSAGE
    action = AwaitMessage

    def prepare(self, visit: Visit, action: AwaitMessage) -> Opening:
        waiting = Waiting(self.kind, visit.live.stored_name(action.message), action.key, visit.deadline_ms)
        home, channel = channel_of(visit.live, waiting)
        live = visit.live
        subscribe: Callable[[], object] = partial(live.work.result.send, home, Subscribe(visit.ref, channel))
        if links.is_for_links(live, waiting.name) and (early := links.answers_of(live, action.key).early):
            subscribe = partial(live.work.finish_step, visit.ref, early)
        request = encode_payload({"message": action.message, "key": action.key}, visit.limits)
        return Opening(waiting, request, subscribe, timeout_path=action.timeout_path)

    def due(self, visit: Visit, step: OpenStep) -> None:
        """The home confirms the timeout, so that a message that is on its way wins."""
        home, channel = channel_of(visit.live, step.waiting)
        visit.live.emit(WaitExpiring(visit.ref))
        visit.live.work.result.send(home, Unsubscribe(visit.ref, channel, timed_out=True))

    def take_output(self, live: LiveRun, step: OpenStep, output: bytes) -> Payload:
        if links.is_for_links(live, step.waiting.name):
            links.set_answers(live, step.waiting.key, LinkAnswers(links.answers_of(live, step.waiting.key).taken + 1))
        return live.store(output)

    def let_go(self, live: LiveRun, ref: StepRef, step: OpenStep) -> None:
        home, channel = channel_of(live, step.waiting)
        live.work.result.send(home, Unsubscribe(ref, channel))


def channel_of(live: LiveRun, waiting: Waiting) -> tuple[int, str]:
    """Its home and its id."""
    name = compound_key(waiting.name, waiting.key)
    return live.work.home_of(name), digest(name)

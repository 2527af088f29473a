"""A message on its way to its home partition, which confirms it."""

from functools import partial

from msgspec import Raw

from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.values import OpenStep
from cauce.engine.waits.message import channel_of
from cauce.records.internal import OfferMessage
from cauce.records.values import Waiting, WaitKind
from cauce.workflow.actions import Publish
from cauce.workflow.values import dumps, encode_payload


class PublishWait(Wait):
    kind = WaitKind.PUBLISH
    action = Publish
    holds_queue = True

    def prepare(self, visit: Visit, action: Publish) -> Opening:
        live, result = visit.live, visit.live.work.result
        waiting = Waiting(self.kind, live.stored_name(action.message), action.key)
        home, channel = channel_of(live, waiting)
        data = encode_payload(action.data, visit.limits)
        offer = OfferMessage(channel, data, result.now_ms + action.ttl_ms, visit.ref)
        request = dumps({"message": action.message, "key": action.key, "data": Raw(data)})
        return Opening(waiting, request, partial(result.send, home, offer), passes_on=True)

    def outlasts_failure(self, step: OpenStep) -> bool:
        """It cannot be called back, so a retry would do it twice."""
        return True

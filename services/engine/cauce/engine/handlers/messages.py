"""Messages. On their home partition a channel has waiters or messages, never both, each oldest first."""

from cauce.engine.handlers.steps import finish_step
from cauce.engine.runs.outcomes import awaiting
from cauce.engine.state.tables import digest, subscriber_id
from cauce.engine.work import Work, handler
from cauce.records.commands import PublishMessage
from cauce.records.coordination_events import MessageBuffered, MessageRemoved, ReceiptIssued, Subscribed, Unsubscribed
from cauce.records.internal import (
    DeliverMessage,
    ExpireMessage,
    FinishStep,
    OfferMessage,
    Subscribe,
    TimeOutWait,
    Unsubscribe,
)
from cauce.records.replies import Published
from cauce.records.routing import compound_key
from cauce.records.values import StepRef

_ONCE_FOR_MS = 366 * 24 * 60 * 60 * 1000


@handler
def publish_message(work: Work, command: PublishMessage) -> None:
    channel = digest(compound_key(command.message, command.key))
    duplicate = command.once and work.tables.receipts.get(f"once/{channel}") is not None
    if not duplicate:
        now_ms = work.result.now_ms
        if command.once:
            work.result.append_record(ReceiptIssued(f"once/{channel}", "", "", 0, now_ms + _ONCE_FOR_MS))
        _offer(work, channel, command.data, now_ms + command.ttl_ms, returned=False)
    work.result.with_response(Published(duplicate))


@handler
def offer_message(work: Work, command: OfferMessage) -> None:
    _offer(work, command.channel, command.data, command.expires_ms, returned=command.step is None)
    if command.step is not None:
        work.finish_step(command.step)


@handler
def subscribe(work: Work, command: Subscribe) -> None:
    if (first := work.tables.messages.first(command.channel)) is None:
        work.result.append_record(Subscribed(command.channel, command.step))
    else:
        id, message = first
        work.result.append_record(MessageRemoved(command.channel, id))
        _deliver(work, command.step, command.channel, message.data, message.expires_ms)


@handler
def unsubscribe(work: Work, command: Unsubscribe) -> None:
    if work.tables.subscribers.get(command.channel, subscriber_id(command.step)) is not None:
        work.result.append_record(Unsubscribed(command.channel, command.step))
    if command.timed_out:
        work.send(TimeOutWait(command.step))


@handler
def deliver_message(work: Work, command: DeliverMessage) -> None:
    if awaiting(work, command.step) is None:
        work.result.send(command.home, OfferMessage(command.channel, command.data, command.expires_ms))
    else:
        finish_step(work, FinishStep(command.step, command.data))


@handler
def expire_message(work: Work, command: ExpireMessage) -> None:
    if work.tables.messages.get(command.channel, command.id) is not None:
        work.result.append_record(MessageRemoved(command.channel, command.id))


def _offer(work: Work, channel: str, data: bytes, expires_ms: int, returned: bool) -> None:
    if (first := work.tables.subscribers.first(channel)) is not None:
        work.result.append_record(Unsubscribed(channel, step := first[1]))
        _deliver(work, step, channel, data, expires_ms)
    elif expires_ms > work.result.now_ms:
        work.result.append_record(MessageBuffered(channel, str(work.result.position), data, expires_ms, returned))


def _deliver(work: Work, step: StepRef, channel: str, data: bytes, expires_ms: int) -> None:
    work.send(DeliverMessage(step, work.context.partition, channel, data, expires_ms))

"""Receipts and messages, each on its home partition."""

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables, subscriber_id
from cauce.engine.state.values import Message, Receipt
from cauce.records.coordination_events import (
    MessageBuffered,
    MessageRemoved,
    ReceiptExpired,
    ReceiptIssued,
    Subscribed,
    Unsubscribed,
)
from cauce.records.internal import ExpireMessage, ExpireReceipt


@applier
def receipt_issued(tables: Tables, event: ReceiptIssued) -> None:
    tables.receipts.create(event.key, Receipt(event.run, event.workflow, event.version, event.expires_ms))
    tables.set_timer(event.expires_ms, f"receipt/{event.key}", ExpireReceipt(event.key, event.expires_ms))


@applier
def receipt_expired(tables: Tables, event: ReceiptExpired) -> None:
    tables.clear_timer(tables.receipts[event.key].expires_ms, f"receipt/{event.key}")
    tables.receipts.delete(event.key)


@applier
def subscribed(tables: Tables, event: Subscribed) -> None:
    tables.subscribers.push(event.channel, subscriber_id(event.step), event.step)


@applier
def unsubscribed(tables: Tables, event: Unsubscribed) -> None:
    tables.subscribers.remove(event.channel, subscriber_id(event.step))


@applier
def message_buffered(tables: Tables, event: MessageBuffered) -> None:
    tables.messages.push(event.channel, event.id, Message(event.data, event.expires_ms), event.at_front)
    tables.set_timer(event.expires_ms, f"message/{event.id}", ExpireMessage(event.channel, event.id))


@applier
def message_removed(tables: Tables, event: MessageRemoved) -> None:
    message = tables.messages.get(event.channel, event.id)
    assert message is not None
    tables.clear_timer(message.expires_ms, f"message/{event.id}")
    tables.messages.remove(event.channel, event.id)

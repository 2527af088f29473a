"""Permits for calls through a credential, and renewals of its consent."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state import spans
from cauce.engine.state.gates import Gate, line_of
from cauce.engine.state.tables import Tables, subscriber_id
from cauce.records.permits import (
    GateSet,
    JobRequeued,
    OpenGate,
    PermitAsked,
    PermitIssued,
    PermitReturned,
    PermitSpent,
)
from cauce.records.renewals import RenewalAsked, RenewalEnded
from cauce.records.values import StepRef


@applier
def job_requeued(tables: Tables, event: JobRequeued) -> None:
    tables.jobs.requeue(event)


@applier
def permit_asked(tables: Tables, event: PermitAsked) -> None:
    gates, line = tables.gates, line_of(event.credential, event.workflow)
    if gates.lines.first(line) is None:
        gates.turns.push(event.credential, event.workflow, True)
    gates.lines.push(line, subscriber_id(event.step), event.step, event.at_front)


@applier
def permit_issued(tables: Tables, event: PermitIssued) -> None:
    gates, credential, line = tables.gates, event.credential, line_of(event.credential, event.workflow)
    first, gate = gates.lines.first(line), gates[credential]
    assert first is not None
    gates.lines.remove(line, first[0])
    gates.turns.remove(credential, event.workflow)
    if gates.lines.first(line) is not None:
        gates.turns.push(credential, event.workflow, True)
    gates.permits.create(permit_id(credential, first[1]), False)
    gates.put(credential, replace(gate, held=gate.held + 1, unspent=gate.unspent + 1))


@applier
def permit_spent(tables: Tables, event: PermitSpent) -> None:
    gates, gate = tables.gates, tables.gates[event.credential]
    gates.permits.put(permit_id(event.credential, event.step), True)
    spent = spans.with_one_more(gate.spent, event.free_ms)
    gates.put(event.credential, replace(gate, unspent=gate.unspent - 1, spent=spent))


@applier
def permit_returned(tables: Tables, event: PermitReturned) -> None:
    gates, credential, line = tables.gates, event.credential, line_of(event.credential, event.workflow)
    if (spent := gates.permits.get(id := permit_id(credential, event.step))) is not None:
        gate = gates[credential]
        gates.permits.delete(id)
        gates.put(credential, replace(gate, held=gate.held - 1, unspent=gate.unspent - (not spent)))
        return
    gates.lines.remove(line, subscriber_id(event.step))
    if gates.lines.first(line) is None:
        gates.turns.remove(credential, event.workflow)


@applier
def gate_set(tables: Tables, event: GateSet) -> None:
    credential, gate = event.credential, tables.gates[event.credential]
    if gate.due_ms:
        tables.clear_timer(gate.due_ms, f"gate/{credential}")
    if event.due_ms:
        tables.set_timer(event.due_ms, f"gate/{credential}", OpenGate(credential, event.due_ms))
    spent = spans.still_counting(gate.spent, event.now_ms)
    tables.gates.put(
        credential, Gate(gate.held, gate.unspent, spent, event.closed_until_ms, event.due_ms, event.failures)
    )


@applier
def renewal_asked(tables: Tables, event: RenewalAsked) -> None:
    tables.renewals.create(event.id, event.renewal)


@applier
def renewal_ended(tables: Tables, event: RenewalEnded) -> None:
    tables.renewals.delete(event.id)


def permit_id(credential: str, step: StepRef) -> str:
    return f"{credential}/{subscriber_id(step)}"

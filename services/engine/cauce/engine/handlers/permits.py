"""A credential's gate, on its home partition: workflows take turns at its permits, each one's calls in order.

A permit counts against `concurrency` until it is returned. It counts against `rateLimit` until `per` after the gate has
heard that its call was made, so no delay between the two can bunch calls together at the receiver.

A breaker is a state of the gate: after enough failures in a row it issues one permit at a time, with a pause between.
"""

from cauce.credentials.terms import Terms
from cauce.engine.appliers.credentials import permit_id
from cauce.engine.state import spans
from cauce.engine.state.gates import Gate, line_of
from cauce.engine.state.tables import subscriber_id
from cauce.engine.work import Work, handler
from cauce.records.internal import Relay
from cauce.records.permits import (
    AskPermit,
    GateSet,
    OpenGate,
    PermitAsked,
    PermitIssued,
    PermitReturned,
    PermitSpent,
    ReturnPermit,
    SpendPermit,
    Use,
    UsePermit,
)
from cauce.records.values import EntryKind, StepRef

_PERMITS_PER_COMMAND = 100


@handler
def relay(work: Work, command: Relay) -> None:
    work.send(command.command)


@handler
def ask_permit(work: Work, command: AskPermit) -> None:
    work.result.append_record(PermitAsked(command.credential, command.workflow, command.step, command.at_front))
    serve_gate(work, command.credential)


@handler
def spend_permit(work: Work, command: SpendPermit) -> None:
    if _spend(work, command.credential, command.step):
        serve_gate(work, command.credential)


@handler
def return_permit(work: Work, command: ReturnPermit) -> None:
    credential, step, gates = command.credential, command.step, work.tables.gates
    waits = gates.lines.holds(line_of(credential, command.workflow), subscriber_id(step))
    if not waits and gates.permits.get(permit_id(credential, step)) is None:
        return
    if command.use is not Use.NONE:
        _spend(work, credential, step)
    work.result.append_record(PermitReturned(credential, command.workflow, step))
    gate, terms, now_ms = gates[credential], work.terms(credential), work.result.now_ms
    failures, closed_until_ms = gate.failures, gate.closed_until_ms
    if command.use is Use.ANSWERED:
        failures = 0
    elif command.use is Use.FAILED and (failures := min(failures + 1, terms.breaks_after)) == terms.breaks_after:
        closed_until_ms = max(closed_until_ms, now_ms + terms.probe_ms)
    serve_gate(work, credential, max(closed_until_ms, now_ms + command.pause_ms), failures)


@handler
def open_gate(work: Work, command: OpenGate) -> None:
    if work.tables.gates[command.credential].due_ms == command.due_ms:
        serve_gate(work, command.credential, rearm=True)


def serve_gate(
    work: Work, credential: str, closed_until_ms: int | None = None, failures: int | None = None, *, rearm: bool = False
) -> None:
    """Issue what the limits allow, and set the timer for when they may allow more."""
    gates, terms, now_ms = work.tables.gates, work.terms(credential), work.result.now_ms
    gate = gates[credential]
    closed_until_ms = gate.closed_until_ms if closed_until_ms is None else closed_until_ms
    closed_until_ms = closed_until_ms if closed_until_ms > now_ms else 0
    failures = gate.failures if failures is None else failures
    if 0 < terms.breaks_after <= failures:
        terms = terms._replace(concurrency=1)
    spent = spans.still_counting(gate.spent, now_ms)
    paused = work.tables.is_paused(EntryKind.CREDENTIAL, credential)
    room = 0 if closed_until_ms or paused else _room(terms, gate, spent)
    while room and (turn := gates.turns.first(credential)) is not None:
        first = gates.lines.first(line_of(credential, turn[0]))
        assert first is not None
        work.result.append_record(PermitIssued(credential, turn[0]))
        work.send(UsePermit(first[1], fair=not failures))
        room -= 1
    if paused or gates.turns.first(credential) is None:
        # Only so that the gate is forgotten.
        due_ms = gate.due_ms if gate.due_ms > now_ms else max(closed_until_ms, spent[-1][0] if spent else 0)
    elif closed_until_ms:
        due_ms = closed_until_ms
    elif _room(terms, gates[credential], spent):
        due_ms = now_ms
    else:
        due_ms = spent[0][0] if spent else 0
    before = gate.due_ms, gate.closed_until_ms, gate.spent, gate.failures
    if rearm or (due_ms, closed_until_ms, spent, failures) != before:
        work.result.append_record(GateSet(credential, now_ms, closed_until_ms, due_ms, failures))


def _room(terms: Terms, gate: Gate, spent: spans.Spent) -> int:
    limits = ((terms.concurrency, gate.held), (terms.calls, gate.unspent + spans.total(spent)))
    return max(min([_PERMITS_PER_COMMAND, *(limit - used for limit, used in limits if limit)]), 0)


def _spend(work: Work, credential: str, step: StepRef) -> bool:
    if work.tables.gates.permits.get(permit_id(credential, step)) is not False:
        return False
    free_ms = spans.free_at_ms(work.result.now_ms, work.terms(credential).per_ms)
    work.result.append_record(PermitSpent(credential, step, free_ms))
    return True

"""A credential's gate, on its home partition: workflows take turns at its permits, each one's calls in order.

A permit counts against `concurrency` until it is returned. It counts against `rateLimit` until `per` after the gate has
heard that its call was made, so no delay between the two can bunch calls together at the receiver.
"""

from cauce.credentials.terms import Terms
from cauce.engine.appliers.credentials import permit_id
from cauce.engine.state.gates import line_of
from cauce.engine.state.tables import job_id, subscriber_id
from cauce.engine.work import Work, handler
from cauce.records.internal import Relay
from cauce.records.permits import (
    AskPermit,
    GateSet,
    JobRequeued,
    OpenGate,
    Permit,
    PermitAsked,
    PermitIssued,
    PermitReturned,
    PermitSpent,
    ReturnPermit,
    SpendPermit,
    UsePermit,
)
from cauce.records.values import StepRef

_PERMITS_PER_COMMAND = 100
_TICKS_PER_SPAN = 100
"""Calls are counted in this many groups, whatever the limit."""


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
    waits = gates.lines.get(line_of(credential, command.workflow), subscriber_id(step)) is not None
    if waits or gates.permits.get(permit_id(credential, step)) is not None:
        _spend(work, credential, step)
        work.result.append_record(PermitReturned(credential, command.workflow, step))
        serve_gate(work, credential, max(gates[credential].closed_until_ms, work.result.now_ms + command.pause_ms))


@handler
def open_gate(work: Work, command: OpenGate) -> None:
    if work.tables.gates[command.credential].due_ms == command.due_ms:
        serve_gate(work, command.credential, rearm=True)


@handler
def use_permit(work: Work, command: UsePermit) -> None:
    queued = work.tables.jobs.queued(id := job_id(command.step.step, command.step.attempt))
    if queued is not None and queued.permit is Permit.ASKED:
        work.result.append_record(JobRequeued(id, Permit.HELD, queued.slowdowns, queued.awaited_consent))


def serve_gate(work: Work, credential: str, closed_until_ms: int | None = None, *, rearm: bool = False) -> None:
    """Issue what the limits allow, and set the timer for when they may allow more."""
    gates, terms, now_ms = work.tables.gates, work.terms(credential), work.result.now_ms
    gate = gates[credential]
    closed_until_ms = gate.closed_until_ms if closed_until_ms is None else closed_until_ms
    closed_until_ms = closed_until_ms if closed_until_ms > now_ms else 0
    spent = [each for each in gate.spent if each[0] > now_ms]
    room = 0 if closed_until_ms else _room(terms, gate.held, gate.unspent + sum(count for _, count in spent))
    while room and (turn := gates.turns.first(credential)) is not None:
        first = gates.lines.first(line_of(credential, turn[0]))
        assert first is not None
        work.result.append_record(PermitIssued(credential, turn[0]))
        work.send(UsePermit(first[1]))
        room -= 1
    if gates.turns.first(credential) is None:
        # Only so that the gate is forgotten.
        due_ms = gate.due_ms if gate.due_ms > now_ms else max(closed_until_ms, spent[-1][0] if spent else 0)
    elif closed_until_ms:
        due_ms = closed_until_ms
    elif _room(terms, gates[credential].held, gates[credential].unspent + sum(count for _, count in spent)):
        due_ms = now_ms
    else:
        due_ms = spent[0][0] if spent else 0
    if rearm or (due_ms, closed_until_ms, len(spent)) != (gate.due_ms, gate.closed_until_ms, len(gate.spent)):
        work.result.append_record(GateSet(credential, now_ms, closed_until_ms, due_ms))


def _room(terms: Terms, held: int, counted: int) -> int:
    limits = ((terms.concurrency, held), (terms.calls, counted))
    return max(min([_PERMITS_PER_COMMAND, *(limit - used for limit, used in limits if limit)]), 0)


def _spend(work: Work, credential: str, step: StepRef) -> bool:
    if work.tables.gates.permits.get(permit_id(credential, step)) is not False:
        return False
    per_ms = work.terms(credential).per_ms
    tick_ms = max(per_ms // _TICKS_PER_SPAN, 1)
    work.result.append_record(PermitSpent(credential, step, -(-(work.result.now_ms + per_ms) // tick_ms) * tick_ms))
    return True

"""A change to a memory variable, which its home partition makes and confirms."""

from collections.abc import Callable
from functools import partial

from msgspec import Raw, json

from cauce.engine.runs import memory
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.values import OpenStep
from cauce.records.internal import ApplyToVariable
from cauce.records.run_events import MemoryChanged
from cauce.records.values import Payload, Waiting, WaitKind
from cauce.workflow.actions import UseVariable
from cauce.workflow.values import dumps, encode_payload


class VariableWait(Wait):
    kind = WaitKind.VARIABLE
    action = UseVariable
    holds_queue = True

    def prepare(self, visit: Visit, action: UseVariable) -> Opening:
        live, value = visit.live, encode_payload(action.value, visit.limits)
        change = ApplyToVariable(visit.ref, live.header.workflow, action.operation, action.key, value)
        request = dumps({"action": action.operation, "key": action.key, "value": Raw(value)})
        then = _on_own_copy(live, change) if live.header.is_draft else partial(live.work.send, change)
        return Opening(Waiting(self.kind, action.operation, action.key), request, then)

    def take_output(self, live: LiveRun, step: OpenStep, output: bytes) -> Payload:
        """The run sees its own writes."""
        operation, key = step.waiting.name, step.waiting.key
        if operation != "get" and live.header.has_memory and not live.header.is_draft:
            value = None if operation == "delete" else bytes(json.decode(output, type=dict[str, Raw])["value"])
            live.emit(MemoryChanged(live.id, {key: value}))
        return live.store(output)

    def outlasts_failure(self, step: OpenStep) -> bool:
        """It cannot be called back, so a retry would do it twice."""
        return True


def _on_own_copy(live: LiveRun, change: ApplyToVariable) -> Callable[[], None]:
    """A draft must not move a cursor or a counter that live runs rely on."""
    values = live.tables.memories[live.id]
    value = memory.value_after(change, values)
    memory.check_room(change.workflow, values, change.key, value, live.limits)

    def apply() -> None:
        live.emit(MemoryChanged(live.id, {change.key: value}))
        live.work.finish_step(change.step, memory.output_of(change.key, value))

    return apply

"""Opens a step for what a module asked for, and sets that thing in motion."""

from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import WAITS_BY_ACTION, Opening
from cauce.logstream.codec import encode
from cauce.records.flow_events import SequelSet
from cauce.records.run_events import StepOpened
from cauce.records.values import Payload, Sequel
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import MIB
from cauce.workflow.module import Result
from cauce.workflow.values import encode_payload

_LIGHT_STEP_CHARACTERS = 1_000
_MAX_SCOPE_BYTES = 8 * MIB
"""A scope is one value of the state. With `max_branches` light steps besides, it still fits in a checkpoint."""


def open_step(visit: Visit, result: Result, targets: tuple[str, ...], fixed_output: Payload | None) -> None:
    live, action = visit.live, result["_action"]
    sequel = _sequel(visit, result) if "_state" in result else None
    opening = WAITS_BY_ACTION[type(action)].prepare(visit, action)
    if opening.waiting.key or opening.timeout_path or len(targets) > 1:
        _check_weight(visit, opening, targets)
    live.emit(
        StepOpened(
            run=live.id,
            scope=visit.scope_id,
            step=visit.step,
            node=visit.node.id,
            took=visit.took,
            input=visit.payload,
            waiting=opening.waiting,
            path=visit.path,
            attempt=visit.attempt,
            started_ms=visit.started_ms,
            seed=visit.seed,
            request=opening.request,
            next=targets,
            timeout_path=opening.timeout_path,
            timeout_ms=opening.timeout_ms,
            at_most_once=visit.node.config.at_most_once,
            fixed_output=visit.payload if fixed_output is None and opening.passes_on else fixed_output,
        )
    )
    if sequel is not None:
        live.emit(SequelSet(visit.ref, sequel))
    if opening.then is not None:
        opening.then()


def _sequel(visit: Visit, result: Result) -> Sequel:
    if visit.node.module.resume is None:
        raise NodeError(ErrorType.UNKNOWN_ERROR, "the module gave a `_state` but has no `resume`")
    store, limits = visit.live.store, visit.limits
    part = store(encode_payload(result["_part"], limits)) if "_part" in result else None
    state = store(encode_payload(result["_state"], limits))
    return Sequel(state, part, bool(result.get("_catch")), bool(result.get("_keep")))


def _check_weight(visit: Visit, opening: Opening, targets: tuple[str, ...]) -> None:
    weight = sum(map(len, (str(opening.waiting.key), *targets, *(opening.timeout_path or ()))))
    if weight > _LIGHT_STEP_CHARACTERS and visit.scope.open and len(encode(visit.scope)) + weight > _MAX_SCOPE_BYTES:
        message = f"the keys and targets of the steps that wait side by side exceed {_MAX_SCOPE_BYTES:,} bytes"
        raise NodeError(ErrorType.LIMIT_EXCEEDED, message)

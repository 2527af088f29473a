"""An attempt at a node: call its module, then record a success, a failure, or something to wait for."""

import logging
from collections.abc import Mapping
from random import Random
from typing import Any

from cauce.engine.runs import actions, ending, family
from cauce.engine.runs.reporting import report_attempt
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.values import Progress
from cauce.records.failures import error_json
from cauce.records.flow_events import IterationEnded
from cauce.records.run_events import TAKEN_ALL, TAKEN_BEFORE, StepCompleted, StepFailed
from cauce.records.values import Answer, Failure, Payload, RunStatus, Sequel, Verdict
from cauce.service.tracing.traceparent import trace_id
from cauce.workflow.actions import StartChild
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Response, Result, Resumption
from cauce.workflow.templates.values import is_truthy
from cauce.workflow.values import MISSING, Json, check_size, dumps, encode_payload, is_empty, loads, parse_json

log = logging.getLogger(__name__)

_LONGEST_BACKOFF_MS = 5 * 60 * 1000
_MESSAGE_CHARACTERS = 4_000
_EMPTY_JSON = (b"null", b'""', b"[]", b"{}")


def attempt(visit: Visit) -> None:
    try:
        result = call(visit)
    except NodeError as error:
        fail(visit, error)
    else:
        settle(visit, result)


def call(visit: Visit) -> Result:
    """Raises NodeError."""
    node, data = visit.node, visit.load_input()
    if (data is None and node.module.needs_input) or (node.config.require_input and is_empty(data)):
        raise NodeError(ErrorType.EMPTY_INPUT_DATA, f"the node needs input, and got {dumps(data).decode()}")
    try:
        if (resume := node.module.resume) is not None and (progress := visit.token.progress) is not None:
            result = resume(data, node.config, visit, _resumption(visit, progress))
        else:
            result = node.module.run(data, node.config, visit)
    except NodeError:
        raise
    except Exception as error:
        ids = {"run_id": visit.live.id, "trace_id": trace_id(visit.live.header.origin.traceparent)}
        log.exception("module %s raised", node.module.type, extra=ids)
        raise NodeError(ErrorType.UNKNOWN_ERROR, f"{type(error).__name__}: {error}", retryable=True) from error
    if not isinstance(result, dict):
        raise NodeError(ErrorType.EMPTY_RETURN_DATA, "the module returned nothing", retryable=True)
    if "error" in result and (reported := result["error"]):
        fields: Mapping[str, Any] = reported if isinstance(reported, Mapping) else {"message": reported}
        kind = str(fields.get("type") or ErrorType.UNKNOWN_ERROR)
        raise NodeError(kind, str(fields.get("message", "")), fields.get("details"), retryable=True)
    return result


def settle(visit: Visit, result: Result) -> None:
    """Do what the module's result says."""
    node, data = visit.node, visit.input
    try:
        targets = chosen_targets(visit, result["nextModule"]) if "nextModule" in result else node.config.next_module
        output = result.get("data", MISSING)
        stored = None if output is data or output is MISSING else visit.live.store(encode_payload(output, visit.limits))
        if visit.took != TAKEN_ALL and visit.token.effort and not isinstance(result.get("_action"), StartChild):
            # The node has been mended, and no longer calls the child that it had.
            family.stop_children(visit.live, [visit.token], resumable=False)
        if "_action" in result:
            actions.open_step(visit, result, targets, visit.payload if output is data else stored)
        elif output is MISSING:
            raise NodeError(ErrorType.EMPTY_RETURN_DATA, "the module returned no data", retryable=True)
        else:
            succeed(visit, stored, targets, result)
    except NodeError as error:
        fail(visit, error)


def succeed(visit: Visit, output: Payload | None, targets: tuple[str, ...], result: Result | None = None) -> bool:
    """Finish the step with this output, where None passes the input on. `result` is a pure module's.

    False if the node's flags or a limit made it fail instead.
    """
    live, config = visit.live, visit.node.config
    visit.output = visit.payload if output is None else output
    answer, stop, meta, last = None, False, b"", visit.node.last
    try:
        if visit.took == TAKEN_BEFORE and _sequel(visit) is not None:
            # The node is not finished, so its flags and its successors wait.
            targets, last = (), False
        elif config.require_output and live.json(visit.output) in _EMPTY_JSON:
            came_from_outside = result is None and output is not None
            raise NodeError(ErrorType.EMPTY_RETURN_DATA, "the output is empty", retryable=came_from_outside)
        else:
            if len(targets) > 1:
                _check_branches(visit, targets)
            if config.respond_data or config.stop_flow or (result is not None and len(result) > 1):
                answer, stop, meta = _flags(visit, result)
    except NodeError as error:
        fail(visit, error)
        return False
    started_ms = 0 if visit.started_ms == live.work.result.now_ms else visit.started_ms
    live.emit(
        StepCompleted(
            live.id, visit.scope_id, visit.step, visit.node.id, visit.took, visit.payload, output,
            () if stop else targets, visit.path, visit.attempt, started_ms, visit.seed, meta,
        )
    )  # fmt: skip
    if live.traced or visit.took == TAKEN_BEFORE:
        report_attempt(visit)
    if answer is not None and live.active:
        ending.respond(live, answer)
    if (stop or last) and live.active:
        ending.end(live, RunStatus.SUCCESS, visit.output)
    return True


def fail(visit: Visit, error: NodeError) -> None:
    """Try again later, else go on with the error as data, else fail the run."""
    live, config = visit.live, visit.node.config
    retries = config.retries
    if retries is None:
        retries = 0 if config.at_most_once else visit.node.module.default_retries
    if error.retryable and visit.attempt <= retries and live.active:
        _record_failure(visit, error, retry_ms=live.work.result.now_ms + _pause_ms(visit, error))
    elif (sequel := _sequel(visit)) is not None and sequel.catches:
        _go_on(visit, error, ())
    elif config.error_path or config.continue_on_error:
        _go_on(visit, error, config.error_path or config.next_module)
    elif not _fail_branch(visit, error):
        fail_run(visit, error)


def is_handled(visit: Visit) -> bool:
    """Whether the run goes on if this step fails for good."""
    config, sequel = visit.node.config, _sequel(visit)
    return bool(config.error_path or config.continue_on_error or (sequel and sequel.catches) or _branch_of(visit))


def fail_run(visit: Visit, error: NodeError) -> None:
    step = visit.scope.open.get(visit.step)
    stays_open = step is not None and WAITS[step.waiting.kind].keeps_progress
    failure = _failure(visit, error) if stays_open else _record_failure(visit, error)
    if visit.live.active:
        effort = step and step.token.effort
        unrepeatable = visit.node.config.at_most_once or (effort and effort.verdict is Verdict.UNREPEATABLE)
        verdict = Verdict.UNREPEATABLE if unrepeatable and not error.refused else Verdict.UNKNOWN
        verdict = Verdict.GAVE_UP if visit.node.module.gives_up else verdict
        ending.end(visit.live, RunStatus.ERROR, failure=failure, verdict=verdict)


def outcome_unknown() -> NodeError:
    return NodeError(ErrorType.OUTCOME_UNKNOWN, "the effect was begun and then cut off, and it is atMostOnce")


def _sequel(visit: Visit) -> Sequel | None:
    step = visit.scope.open.get(visit.step)
    return step.sequel if step else None


def _pause_ms(visit: Visit, error: NodeError) -> int:
    first_ms: int = visit.node.config.retry_delay_ms
    pause_ms = min(first_ms << min(visit.attempt - 1, 32), max(_LONGEST_BACKOFF_MS, first_ms))
    # Runs that failed together must not all come back together.
    chance = Random(f"{visit.live.id}/{visit.step}/{visit.attempt}").random()
    return max(pause_ms, error.retry_after_ms) + int(pause_ms * chance * visit.live.work.environment.retry_jitter)


def _branch_of(visit: Visit) -> int | None:
    """The nearest scope around the visit whose failure is an outcome for the step that opened it."""
    id, scope = visit.scope_id, visit.scope
    while (frame := scope.frame) is not None:
        if visit.live.tables.loops[f"{visit.live.id}/{frame.step}"].starts is not None:
            return id
        id, scope = frame.parent, visit.live.scope(frame.parent)
    return None


def _fail_branch(visit: Visit, error: NodeError) -> bool:
    """False if there is none to fail."""
    live = visit.live
    if (id := _branch_of(visit)) is None:
        return False
    result = b'{"error":%b}' % error_json(_record_failure(visit, error))
    scopes = list(live.scopes_under(id))
    ending.interrupt(live, scopes, resumable=False, error_type=error.type)
    live.emit(IterationEnded(live.id, id, (live.store(result),), len(result)))
    if (frame := scopes[0][1].frame) is not None:
        live.runnable[frame.parent] = None
    return True


def _resumption(visit: Visit, progress: Progress) -> Resumption:
    live, shared = visit.live, visit.node.builtin

    def parts() -> list[Json]:
        return list(map(loads, live.json_of_each([part for _, part, _ in live.items_of(progress.parts)])))

    state, outcome = live.value(progress.state, shared), live.value(progress.outcome, shared)
    return (
        Resumption(state, None, outcome["error"], parts) if progress.failed else Resumption(state, outcome, None, parts)
    )


def chosen_targets(visit: Visit, chosen: Any) -> tuple[str, ...]:
    targets = (chosen,) if isinstance(chosen, str) and chosen else tuple(chosen or ())
    # Merges know what can still reach them from the definition alone.
    if not visit.node.targets.issuperset(targets):
        raise NodeError(ErrorType.UNKNOWN_ERROR, f"the module chose {chosen!r}, which its config does not name")
    return targets


def _check_branches(visit: Visit, targets: tuple[str, ...]) -> None:
    if len(visit.scope.queue) + len(visit.scope.open) - 1 + len(targets) > visit.limits.max_branches:
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the branches exceed {visit.limits.describe('max_branches')}")


def _go_on(visit: Visit, error: NodeError, targets: tuple[str, ...]) -> None:
    input = visit.live.json(visit.payload)
    try:
        if len(targets) > 1:
            _check_branches(visit, targets)
        # A cycle of failures wraps its input again each time round.
        check_size(len(input), visit.limits)
        parse_json(input, visit.limits)
    except NodeError as limit:
        fail_run(visit, NodeError(limit.type, f"{limit.message}, after {error.type}: {error.message}", error.details))
    else:
        data = b'{"error":%b,"input":%b}' % (error_json(_failure(visit, error)), input)
        if visit.took != TAKEN_ALL:
            family.stop_children(visit.live, [visit.token], resumable=False)
        _record_failure(visit, error, output=visit.live.store(data), targets=targets)


def _flags(visit: Visit, result: Result | None) -> tuple[Answer | None, bool, bytes]:
    """The answer to the caller, whether to stop, and the step's `_meta_`."""
    config = visit.node.config
    if result is None:
        result = {}
        visit.load_input()
    response = result.get("_respondata", MISSING)
    if response is MISSING and config.respond_data is not None:
        response = config.respond_data.render(visit)
    answer = None
    if isinstance(response, Response):
        check_size(sum(len(name) + len(value) for name, value in response.headers), visit.limits)
        answer = Answer(response.body, response.status, response.headers)
    elif response is not MISSING:
        answer = Answer(encode_payload(response, visit.limits))
    stop = result.get("_stopflowprocess") or (config.stop_flow is not None and config.stop_flow.probe(visit))
    meta = encode_payload(result["_meta_"], visit.limits) if result.get("_meta_") is not None else b""
    return answer, stop is not MISSING and is_truthy(stop), meta


def _failure(visit: Visit, error: NodeError) -> Failure:
    try:
        details = encode_payload(error.details, visit.limits)
    except NodeError:
        details = b"null"
    return Failure(
        str(error.type)[:_MESSAGE_CHARACTERS], str(error.message)[:_MESSAGE_CHARACTERS], visit.node.id, details
    )


def _record_failure(
    visit: Visit, error: NodeError, retry_ms: int = 0, output: Payload | None = None, targets: tuple[str, ...] = ()
) -> Failure:
    failure = _failure(visit, error)
    visit.live.emit(
        StepFailed(
            visit.live.id, visit.scope_id, visit.step, visit.node.id, visit.took, visit.payload, failure, visit.path,
            visit.attempt, visit.started_ms, visit.seed, retry_ms, output, targets,
        )
    )  # fmt: skip
    report_attempt(visit, failure, goes_elsewhere=output is not None)
    return failure

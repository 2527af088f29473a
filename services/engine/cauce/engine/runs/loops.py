"""An open loop starts its iterations one at a time, and gathers their results for the merge that closes it."""

from collections.abc import Iterable
from operator import itemgetter

import msgspec
from msgspec import Raw

from cauce.engine.runs import attempts, enclosures, merges
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.state.values import Loop, Scope
from cauce.records.flow_events import IterationEnded, IterationStarted, LoopDelivered
from cauce.workflow.errors import ErrorType, NodeError

_decode_items = msgspec.msgpack.Decoder(list[Raw]).decode
_decode_item = msgspec.msgpack.Decoder(bytes).decode
_BATCH_STEP_BYTES = len(b'{"iteration":0,"data":},,')


def turn(live: LiveRun, scope_id: int, scope: Scope, steps: Iterable[int]) -> bool:
    """Move one of the scope's loops on. False if none can."""
    for step_id in steps:
        loop = live.tables.loops[f"{live.id}/{step_id}"]
        if loop.started == loop.count and not loop.active:
            _deliver(Visit.reopened(live, scope_id, scope, step_id, scope.open[step_id]), loop)
            return True
        if loop.started < loop.count and _has_room(live, loop):
            _start_iteration(live, scope_id, step_id, loop)
            return True
    return False


def end_iteration(live: LiveRun, scope_id: int, scope: Scope) -> None:
    assert scope.frame is not None
    closer = live.workflow.graph.closer.get(scope.frame.iterator)
    results = tuple(token.data for token in merges.tokens_for(closer, scope, live.workflow)) if closer else ()
    if closer and not live.workflow.nodes[closer].config.collect:
        results = (b"",) * len(results)
    if not closer and live.tables.loops[f"{live.id}/{scope.frame.step}"].starts is not None:
        results = (live.store(b'{"output":%b}' % live.json(scope.last)),)
    if live.traced:
        enclosures.scope_ended(live, scope_id, scope)
    live.emit(IterationEnded(live.id, scope_id, results, sum(len(live.json(result)) for result in results)))
    live.runnable[scope.frame.parent] = None


def _has_room(live: LiveRun, loop: Loop) -> bool:
    # Nested loops multiply their concurrency. Past the run's limit, each goes on one item at a time.
    return not loop.active or (
        len(loop.active) < loop.concurrency and live.header.iterations < live.limits.max_branches
    )


def _start_iteration(live: LiveRun, parent: int, step_id: int, loop: Loop) -> None:
    items = _decode_items(live.json(loop.blob))
    item = live.store(_decode_item(items[loop.offset]))
    scope_id = live.work.result.position
    live.emit(IterationStarted(live.id, scope_id, parent, step_id, item, loop.offset + 1 == len(items)))
    live.runnable[scope_id] = None


def _deliver(visit: Visit, loop: Loop) -> None:
    live, workflow = visit.live, visit.live.workflow
    if loop.starts is not None:
        _deliver_outcome(visit, loop)
        return
    step = visit.scope.open[visit.step]
    finished = attempts.succeed(visit, None, step.next) and step.sequel is None
    if finished and live.active and (closer := workflow.graph.closer.get(visit.node.id)) is not None:
        results = _collected(live, loop) if workflow.nodes[closer].config.collect else None
        data = live.store(results or b'{"count":%d}' % loop.result_count)
        live.emit(LoopDelivered(live.id, visit.scope_id, visit.node.id, closer, data, results is not None))


def _deliver_outcome(visit: Visit, loop: Loop) -> None:
    live = visit.live
    if loop.result_bytes + loop.result_count >= live.limits.max_payload_bytes:
        limit = live.limits.describe("max_payload_bytes")
        attempts.fail(visit, NodeError(ErrorType.LIMIT_EXCEEDED, f"the branches' results exceed {limit}"))
        return
    results = live.json_of_each([data for _, data, _ in sorted(live.items_of(loop.results), key=itemgetter(0))])
    attempts.succeed(visit, live.store(b"[%b]" % b",".join(results)), visit.scope.open[visit.step].next)


def _collected(live: LiveRun, loop: Loop) -> bytes | None:
    """None if it would pass the limit on a payload."""
    if 2 * loop.result_bytes + _BATCH_STEP_BYTES * loop.result_count > live.limits.max_payload_bytes:
        return None
    items = sorted(live.items_of(loop.results), key=itemgetter(0))
    results = live.json_of_each([data for _, data, _ in items])
    steps = [b'{"iteration":%a,"data":%b}' % (item[0], json) for item, json in zip(items, results, strict=True)]
    text = b'{"mergedResult":[%b],"_batchSteps":[%b]}' % (b",".join(results), b",".join(steps))
    return text if len(text) <= live.limits.max_payload_bytes else None

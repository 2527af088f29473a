"""A loop: a scope for each item. `runs/loops.py` starts them, and gathers what they give."""

from collections.abc import Iterator, Sequence

from cauce.engine.appliers.loops import discard_loop
from cauce.engine.runs import attempts, ending
from cauce.engine.runs.visit import Visit
from cauce.engine.runs.wait import Opening, Wait
from cauce.engine.state.tables import Tables
from cauce.engine.state.values import Gathered, OpenStep
from cauce.logstream.codec import encode
from cauce.records.flow_events import ItemsStored, LoopBegan, LoopContinued, LoopRouted, WaitExpiring
from cauce.records.values import Payload, Waiting, WaitKind
from cauce.workflow.actions import OpenScopes
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json, dumps, encode_payload

_BLOB_ITEMS = 64
_BLOB_BYTES = 64 * 1024


class ScopesWait(Wait):
    kind = WaitKind.LOOP
    action = OpenScopes
    acts = False
    keeps_progress = True

    def prepare(self, visit: Visit, action: OpenScopes) -> Opening:
        _check(visit, action)
        live, first_blob = visit.live, visit.live.header.blobs
        earlier = progress.gathered if (progress := visit.token.progress) else None
        for number, items in enumerate(_in_blobs(action.items), first_blob):
            live.emit(ItemsStored(live.id, number, encode(items)))

        def begin() -> None:
            live.emit(LoopBegan(live.id, visit.step, len(action.items), action.concurrency, first_blob))
            if action.starts is not None:
                live.emit(LoopRouted(live.id, visit.step, tuple(action.starts)))
            elif earlier is not None:
                live.emit(LoopContinued(visit.ref))

        due_ms = earlier.due_ms if earlier else visit.deadline_ms
        return Opening(Waiting(self.kind, due_ms=due_ms if action.timed else 0), then=begin)

    def due(self, visit: Visit, step: OpenStep) -> NodeError | None:
        live = visit.live
        live.emit(WaitExpiring(visit.ref))
        if not live.active:
            # A failed run's loop keeps its progress for a retry, and loses its timeout.
            return None
        if attempts.is_handled(visit):
            ending.interrupt(live, list(live.scopes_inside(visit.step, step)), resumable=False)
        # Starting a loop again would repeat its finished iterations.
        return visit.timeout(retryable=False)

    def outlasts_failure(self, step: OpenStep) -> bool:
        return True

    def closed(self, tables: Tables, run: str, id: int, step: OpenStep) -> None:
        discard_loop(tables, run, id)

    def gathered(self, tables: Tables, run: str, id: int, step: OpenStep) -> Gathered | None:
        if (loop := tables.loops[f"{run}/{id}"]).starts is not None:
            return None
        return Gathered(loop.started, loop.results, loop.result_count, loop.result_bytes, step.waiting.due_ms)

    def onward(self, tables: Tables, run: str, id: int, output: Payload) -> Payload | None:
        loop = tables.loops[f"{run}/{id}"]
        return None if loop.starts is not None else output if loop.last is None else loop.last


def _check(visit: Visit, action: OpenScopes) -> None:
    limits, starts = visit.limits, action.starts
    most = "max_iterator_items" if starts is None else "max_branches"
    if len(action.items) > getattr(limits, most):
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{len(action.items):,} items exceed {limits.describe(most)}")
    if len(visit.path) >= limits.max_subworkflow_depth:
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"loops nest deeper than {limits.describe('max_subworkflow_depth')}")
    if starts is not None and not (
        len(starts) == len(action.items) and all(map(visit.node.branches.issuperset, starts))
    ):
        raise NodeError(ErrorType.UNKNOWN_ERROR, "the module must start each scope at some of its `branches`")
    if action.items is not visit.input:
        encode_payload(action.items, limits)


def _in_blobs(items: Sequence[Json]) -> Iterator[list[bytes]]:
    """Small groups, so that starting an iteration never needs the whole list."""
    group: list[bytes] = []
    size_bytes = 0
    for text in map(dumps, items):
        group.append(text)
        size_bytes += len(text)
        if len(group) == _BLOB_ITEMS or size_bytes >= _BLOB_BYTES:
            yield group
            group, size_bytes = [], 0
    if group:
        yield group

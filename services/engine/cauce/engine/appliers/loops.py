"""Loops, and the scopes of their iterations."""

from msgspec.structs import replace

from cauce.engine.appliers.blobs import appended
from cauce.engine.appliers.registry import applier
from cauce.engine.runs.wait import WAITS
from cauce.engine.state.tables import Tables
from cauce.engine.state.values import Frame, Loop, Pages, Scope, Token, TokenKind
from cauce.records.flow_events import (
    BlobsFreed,
    IterationEnded,
    IterationStarted,
    LoopBegan,
    LoopContinued,
    LoopDelivered,
    LoopRouted,
)


@applier
def loop_began(tables: Tables, event: LoopBegan) -> None:
    end_blob = tables.runs[event.run].blobs if tables.level >= BlobsFreed.format_level else None
    loop = Loop(event.count, event.concurrency, event.first_blob, end_blob=end_blob)
    tables.loops.create(f"{event.run}/{event.step}", loop)


@applier
def loop_routed(tables: Tables, event: LoopRouted) -> None:
    key = f"{event.run}/{event.step}"
    tables.loops.put(key, replace(tables.loops[key], starts=event.starts))


@applier
def loop_continued(tables: Tables, event: LoopContinued) -> None:
    ref = event.step
    progress = tables.scopes[f"{ref.run}/{ref.scope}"].open[ref.step].token.progress
    assert progress is not None and progress.gathered is not None
    loop, earlier = tables.loops[key := f"{ref.run}/{ref.step}"], progress.gathered
    loop = replace(loop, count=loop.count + earlier.started, started=earlier.started, results=earlier.results)
    tables.loops.put(key, replace(loop, result_count=earlier.result_count, result_bytes=earlier.result_bytes))


@applier
def iteration_started(tables: Tables, event: IterationStarted) -> None:
    parent = tables.scopes[f"{event.run}/{event.parent}"]
    step = parent.open[event.step]
    loop = tables.loops[key := f"{event.run}/{event.step}"]
    iterator = step.token.node
    path = (*parent.frame.path, loop.started) if parent.frame else (loop.started,)
    scope = Scope(
        tuple(
            Token(node, event.item, iterator)
            for node in (step.next if loop.starts is None else loop.starts[loop.started])
        ),
        {},
        {iterator: step.token.data},
        event.item,
        0,
        Frame(event.parent, event.step, iterator, path, event.item),
        Pages() if tables.runs[event.run].keeps_trail else None,
    )
    tables.scopes.create(f"{event.run}/{event.scope}", scope)
    blob, offset = (loop.blob + 1, 0) if event.ends_blob else (loop.blob, loop.offset + 1)
    active = (*loop.active, event.scope)
    tables.loops.put(key, replace(loop, blob=blob, offset=offset, started=loop.started + 1, active=active))
    _count_iterations(tables, event.run, 1)


@applier
def iteration_ended(tables: Tables, event: IterationEnded) -> None:
    scope = tables.scopes[f"{event.run}/{event.scope}"]
    assert scope.frame is not None
    loop = tables.loops[key := f"{event.run}/{scope.frame.step}"]
    results = loop.results
    for result in event.results:
        if result != b"":
            results = appended(tables, event.run, results, (scope.frame.path[-1], result, True))
    place = loop.active.index(event.scope)
    loop = replace(
        loop,
        active=loop.active[:place] + loop.active[place + 1 :],
        results=results,
        result_count=loop.result_count + len(event.results),
        result_bytes=loop.result_bytes + event.size_bytes,
        last=scope.last,
    )
    tables.loops.put(key, loop)
    tables.scopes.delete(f"{event.run}/{event.scope}")
    _count_iterations(tables, event.run, -1)


@applier
def loop_delivered(tables: Tables, event: LoopDelivered) -> None:
    scope = tables.scopes[key := f"{event.run}/{event.scope}"]
    kind = TokenKind.LOOP_RESULTS if event.collected else TokenKind.LOOP_COUNT
    added = (Token(event.merge, event.data, event.iterator, kind),)
    tables.put_scope(key, scope, replace(scope, queue=scope.queue + added), added=added)


def discard_scope(tables: Tables, run: str, id: int) -> None:
    """Delete the scope and all below it, with the steps that have outlasted their run's failure."""
    for step_id, step in tables.scopes[key := f"{run}/{id}"].open.items():
        if step.waiting.due_ms:
            tables.clear_timer(step.waiting.due_ms, f"step/{step_id}")
        WAITS[step.waiting.kind].closed(tables, run, step_id, step)
    tables.scopes.delete(key)


def discard_loop(tables: Tables, run: str, step: int) -> None:
    if active := tables.loops[f"{run}/{step}"].active:
        tables.scopes.prefetch(f"{run}/{scope}" for scope in active)
        for scope in active:
            discard_scope(tables, run, scope)
        _count_iterations(tables, run, -len(active))
    tables.loops.delete(f"{run}/{step}")


def _count_iterations(tables: Tables, id: str, change: int) -> None:
    run = tables.runs[id]
    tables.runs.put(id, replace(run, iterations=run.iterations + change))

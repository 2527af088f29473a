"""Finds the blobs that a live run can no longer read."""

from collections.abc import Iterator

from cauce.engine.appliers.blobs import SWEEP_BLOBS, unfreed
from cauce.engine.runs.live import LiveRun
from cauce.engine.state.values import BLOB_SLACK_BYTES, Pages, Token
from cauce.records.flow_events import BlobsFreed
from cauce.records.values import ROOT_SCOPE, Payload

_SLACK_BYTES_PER_REFERENCE = 256
"""A search costs time for each reference, so a run with many is searched less often."""


def free_blobs(live: LiveRun) -> None:
    references = list(_references(live))
    readable = {each for each in references if isinstance(each, int)}
    dead = [number for number in unfreed(live.tables, live.id) if number not in readable]
    slack_bytes = BLOB_SLACK_BYTES + _SLACK_BYTES_PER_REFERENCE * len(references)
    live.emit(BlobsFreed(live.id, tuple(dead[:SWEEP_BLOBS]), -1 if len(dead) > SWEEP_BLOBS else slack_bytes))


def _references(live: LiveRun) -> Iterator[Payload | None]:
    """Every payload in the run's state. A new field that holds one must be added here."""
    yield live.header.input
    if live.header.window:
        yield from _in_pages(live, live.tables.windows[live.header.window].inputs)
    for id, scope in live.scopes_under(ROOT_SCOPE):
        yield from (scope.last, scope.frame.item if scope.frame else None, *scope.outputs.values())
        yield from _in_pages(live, scope.trail)
        for token in (*scope.queue, *(step.token for step in scope.open.values())):
            yield from _in_token(live, token)
        for step in scope.open.values():
            yield from (step.fixed_output, *((step.sequel.state, step.sequel.part) if step.sequel else ()))
        for step_id in live.tables.censuses.of(f"{live.id}/{id}", scope).loops:
            loop = live.tables.loops[f"{live.id}/{step_id}"]
            yield from range(loop.blob, live.header.blobs if loop.end_blob is None else loop.end_blob)
            yield from (loop.last, *_in_pages(live, loop.results))


def _in_token(live: LiveRun, token: Token) -> Iterator[Payload | None]:
    yield from (token.data, token.effort.output if token.effort else None)
    if (progress := token.progress) is not None:
        yield from (progress.state, progress.outcome, *_in_pages(live, progress.parts))
        yield from _in_pages(live, progress.gathered.results if progress.gathered else None)


def _in_pages(live: LiveRun, pages: Pages | None) -> Iterator[Payload]:
    if pages is not None:
        yield from pages.sealed
        yield from (payload for _, payload, _ in live.items_of(pages))

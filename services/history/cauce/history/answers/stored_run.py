"""Finds a run's steps among its packs."""

from collections.abc import AsyncGenerator, Collection, Iterable
from contextlib import aclosing

import msgspec

from cauce.history.answers.reads import Snapshot
from cauce.history.storage.contents import Contents, StoredStep, Visits, steps_of
from cauce.history.storage.packs import unpack
from cauce.history.storage.rows import RunRow, decode_head
from cauce.history_client.views import NodeSummary, StepFilter, StepStatus

OPEN_STATUSES = (StepStatus.RUNNING, StepStatus.WAITING)

_DIRECTORY_ROWS = 1_000
_STEPS_AT_ONCE = 1_000

_decode_contents = msgspec.msgpack.Decoder(Contents).decode


class StoredRun:
    """A step that was open when its run ended stays open in the tables, in case the run is resumed.

    It is read as cancelled.
    """

    def __init__(self, snapshot: Snapshot, row: RunRow) -> None:
        self.snapshot = snapshot
        self.row = row
        self.head = decode_head(row.head)

    async def steps(self, wanted: StepFilter, after: int, limit: int, *, only_open: bool = False) -> list[StoredStep]:
        """The first `limit` steps that match and are numbered above `after`."""
        found = [] if only_open else self._matching(self._inline_steps(), wanted, after)
        chosen: list[int] = []
        unread = 0
        async with aclosing(self._directory(after, only_open)) as directory:
            async for first_step, contents in directory:
                # Packs overlap, since a step is packed when it ends. One that begins past the page cannot add to it.
                if len(found) >= limit and first_step > found[limit - 1][0].step:
                    break
                if self._may_match(contents, wanted):
                    chosen.append(first_step)
                    unread += sum(visits.count for visits in contents.visits)
                if unread >= _STEPS_AT_ONCE:
                    found = self._matching(found + await self._read(chosen), wanted, after)[:limit]
                    chosen, unread = [], 0
        return self._matching(found + await self._read(chosen), wanted, after)[:limit]

    async def nodes(self) -> list[NodeSummary]:
        """In the order of their first packs."""
        visits = [each async for _, contents in self._directory(-1, only_open=False) for each in contents.visits]
        if inline := self._inline_steps():
            visits += Contents.of(inline).visits
        nodes: dict[str, NodeSummary] = {}
        for each in visits:
            node = nodes.get(each.node) or nodes.setdefault(each.node, NodeSummary(node=each.node))
            status = self._status(each)
            setattr(node, status, getattr(node, status) + each.count - each.rounds)
            node.rounds += each.rounds
            node.duration_ms += each.duration_ms
            for target in each.next:
                node.next[target] = node.next.get(target, 0) + each.count
        return list(nodes.values())

    async def blobs(self, numbers: Collection[int]) -> dict[int, bytes]:
        return dict(await self.snapshot.rows("blobs", [self.row.id, list(numbers)])) if numbers else {}

    async def blob_sizes(self, numbers: Collection[int]) -> dict[int, int]:
        return dict(await self.snapshot.rows("blob_sizes", [self.row.id, list(numbers)])) if numbers else {}

    def _inline_steps(self) -> list[StoredStep]:
        return steps_of(unpack(self.row.attempts, self.row.pool)) if self.row.attempts and self.row.pool else []

    async def _directory(self, after: int, only_open: bool) -> AsyncGenerator[tuple[int, Contents], None]:
        """The segments that reach past `after`, by their first step."""
        bounds = {"run": self.row.id, "from_step": -1, "after": after, "only_open": only_open, "limit": _DIRECTORY_ROWS}
        more = self.head.segmented
        while more:
            rows = await self.snapshot.rows("directory", bounds)
            for first_step, contents in rows:
                yield first_step, _decode_contents(contents)
                bounds["from_step"] = first_step
            more = len(rows) == _DIRECTORY_ROWS

    async def _read(self, first_steps: list[int]) -> list[StoredStep]:
        packs = await self.snapshot.rows("packs", [self.row.id, first_steps]) if first_steps else []
        steps = [step for attempts, pool in packs for step in steps_of(unpack(attempts, pool))]
        if (ended_ms := self.row.ended_ms) is not None:
            for step in steps:
                if step[-1].detail.status in OPEN_STATUSES:
                    step[-1] = step[-1].cancelled(ended_ms)
        return steps

    def _status(self, visits: Visits) -> StepStatus:
        cut_short = self.row.ended_ms is not None and visits.status in OPEN_STATUSES
        return StepStatus.CANCELLED if cut_short else visits.status

    def _may_match(self, contents: Contents, wanted: StepFilter) -> bool:
        depth = len(wanted.path)
        return contents.least_path[:depth] <= wanted.path <= contents.greatest_path[:depth] and any(
            wanted.node in (None, visits.node) and wanted.status in (None, self._status(visits))
            for visits in contents.visits
        )

    @staticmethod
    def _matching(steps: Iterable[StoredStep], wanted: StepFilter, after: int) -> list[StoredStep]:
        matching = (
            step
            for step in steps
            if (last := step[-1]).step > after
            and wanted.node in (None, last.node)
            and wanted.status in (None, last.detail.status)
            and last.path[: len(wanted.path)] == wanted.path
        )
        return sorted(matching, key=lambda step: step[0].step)

"""Finds the runs that match a filter, newest first, within a limit of time.

A filter that one index answers takes one query. Any other is tried on a stretch of time after another. For each, every
index that applies tells how far back its next entries reach, and the one that reaches furthest is walked.
"""

import time
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from cauce.history.answers.conditions import parameters_of
from cauce.history.answers.reads import Snapshot
from cauce.history.storage.indexes import TRIGGER_TAG, UNTAGGED_TRIGGERS
from cauce.history.storage.rows import RunRow
from cauce.history_client.views import RunFilter
from cauce.service.queries import load_queries

PATIENCE_S = 1.5
FIRST_STRETCH_RUNS = 500
MAX_NAMED_RUNS = 1_000

_PARTS = load_queries(Path(__file__).with_name("finding.sql"))
_STRETCH_S = 0.2
_FASTEST_GROWTH = 8


class Place(NamedTuple):
    """Where a list goes on: with the runs that come after this one. An empty id is before all of its millisecond."""

    at_ms: int
    id: str
    named_shown: bool = False
    """The runs that a search names have been given already, ahead of their turn."""


class Found(NamedTuple):
    rows: list[RunRow]
    next: Place | None
    searched_to_ms: int | None = None
    """Set if time ran out before the page was full."""


class _Way(NamedTuple):
    query: str
    entries: str = "given"
    parameters: tuple[tuple[str, object], ...] = ()


_BY_START = _Way("by_start")


@cache
def _sql(name: str, way: str, entries: str, at: str) -> str:
    parts = {**_PARTS, "way": _PARTS[way], "entries": _PARTS[entries], "at": at}
    sql = parts[name]
    while "{" in sql:
        sql = sql.format_map(parts)
    return sql


class Finder:
    def __init__(self, snapshot: Snapshot, wanted: RunFilter, after: Place | None = None, packs: bool = False) -> None:
        self._snapshot = snapshot
        self._wanted = wanted
        self._after = after
        self._at = "ended_ms" if wanted.by_end else "started_ms"
        self._since, self._until = ("ended_since_ms", "ended_until_ms") if wanted.by_end else ("since_ms", "until_ms")
        self._parameters: dict[str, Any] = parameters_of(wanted) | {"packs": packs}
        self._deadline_s = time.monotonic() + PATIENCE_S
        self._searched_to_ms: int | None = None

    async def page(self, limit: int) -> Found:
        rows: list[RunRow] = []
        async for way, bounds in self._stretches():
            rows += map(RunRow._make, await self.ask("list", way, **bounds, limit=limit + 1 - len(rows)))
            if len(rows) > limit:
                return Found(rows[:limit], self.place_after(rows[limit - 1]))
        if (reached_ms := self._searched_to_ms) is None:
            return Found(rows, None)
        named_shown = self._after is not None and self._after.named_shown
        if self._parameters["named"] and not named_shown:
            # Nobody should have to page through a month to get to a run whose id or tag they typed.
            older = await self._among(self._parameters["named"], **{self._until: reached_ms})
            if named_shown := len(rows) + len(older) <= limit:
                rows += older
        return Found(rows, Place(reached_ms, "", named_shown), reached_ms)

    async def count(self, limit: int) -> tuple[int, bool]:
        """Up to `limit`, and whether that is all of them."""
        total = 0
        async for way, bounds in self._stretches():
            unordered = _Way("in_any_order") if way == _BY_START else way
            [(found,)] = await self.ask("count", unordered, **bounds, limit=limit + 1 - total)
            if (total := total + found) > limit:
                return limit, False
        return total, self._searched_to_ms is None

    async def among(self, keys: list[str]) -> list[RunRow]:
        """Those of these runs that match."""
        await self.prepare()
        return await self._among(keys)

    def place_after(self, row: RunRow) -> Place:
        return Place(getattr(row, self._at), row.id, self._after is not None and self._after.named_shown)

    async def ask(self, name: str, way: _Way = _BY_START, **parameters: object) -> list[tuple[Any, ...]]:
        sql = _sql(name, way.query, way.entries, self._at)
        return await self._snapshot.rows_of(sql, self._parameters | dict(way.parameters) | parameters)

    async def prepare(self) -> None:
        """Look up once what would else be looked up for each run."""
        parameters = self._parameters
        if self._wanted.trigger in UNTAGGED_TRIGGERS:
            [(parameters["trigger_tagged"],)] = await self.ask("trigger_is_tagged")
        if self._wanted.search is not None:
            named = [id for (id,) in await self.ask("named", limit=MAX_NAMED_RUNS)]
            parameters["named"] = named if len(named) < MAX_NAMED_RUNS else None
        if self._after is not None:
            parameters["last_ms"], parameters["last_id"], named_shown = self._after
            parameters["shown"] = parameters["named"] if named_shown else None
            until_ms, bound_ms = parameters[self._until], self._after.at_ms + bool(self._after.id)
            parameters[self._until] = bound_ms if until_ms is None else min(until_ms, bound_ms)

    async def _among(self, keys: list[str], **bounds: object) -> list[RunRow]:
        rows = await self.ask("list", _Way("through"), **bounds, given=keys, limit=len(keys))
        return list(map(RunRow._make, rows))

    async def _stretches(self) -> AsyncIterator[tuple[_Way, dict[str, object]]]:
        wanted = self._wanted
        await self.prepare()
        if wanted.by_end:
            await self._snapshot.allow_sorting()
        if wanted.runs is not None:
            yield _Way("through"), {"given": self._parameters["ids"]}
        elif not wanted.needs_sifting:
            yield _Way("by_end" if wanted.by_end else "by_start"), {}
        else:
            bounds: dict[str, object] = {}
            size = FIRST_STRETCH_RUNS
            while True:
                began_s = time.monotonic()
                way, reach_ms = await self._furthest(bounds, size)
                yield way, bounds | ({} if reach_ms is None else {self._since: reach_ms})
                if reach_ms is None:
                    return
                if (now_s := time.monotonic()) > self._deadline_s:
                    self._searched_to_ms = reach_ms
                    return
                bounds = {self._until: reach_ms}
                size = int(size * min(_STRETCH_S / (now_s - began_s), _FASTEST_GROWTH)) + 1

    async def _furthest(self, bounds: dict[str, object], size: int) -> tuple[_Way, int | None]:
        reaches: list[tuple[_Way, int]] = []
        for way in self._ways():
            [(reach_ms,)] = await self.ask(f"reach_{way.query}", way, **bounds, size=size)
            if reach_ms is None:
                return way, None
            if (way.query == "by_end") == self._wanted.by_end:
                reaches.append((way, reach_ms))
        return min(reaches, key=lambda each: each[1])

    def _ways(self) -> list[_Way]:
        wanted, parameters = self._wanted, self._parameters
        tags = list(zip(parameters["tag_names"] or (), parameters["tag_values"] or (), strict=True))
        if wanted.trigger is not None and wanted.trigger not in UNTAGGED_TRIGGERS:
            tags.append((TRIGGER_TAG, parameters["trigger"]))
        return [
            *(_Way("through", "tagged", (("tag_name", name), ("tag_value", value))) for name, value in tags),
            *([_Way("through", "failed")] if wanted.by_failure else []),
            _Way("by_start"),
            *([_Way("by_end")] if wanted.by_end else []),
        ]

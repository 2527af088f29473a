"""Lists of runs, newest first."""

from collections import defaultdict

from msgspec import Raw
from msgspec.structs import replace

from cauce.history.answers.finding import Finder, Place
from cauce.history.answers.paging import MAX_PAGE_BYTES, Key, Number, page_size, read_token, write_token
from cauce.history.answers.reads import Snapshot
from cauce.history.answers.runs import show_run, summarize
from cauce.history.answers.stored_run import StoredRun
from cauce.history.storage.packs import unpack
from cauce.history.storage.rows import RunRow, encode
from cauce.history_client.queries import CountRuns, ExportRuns, ListRuns
from cauce.history_client.views import Count, Firing, OpenWait, Page, RunSummary
from cauce.records.values import WaitKind

_MAX_EXPORTED_RUNS = 100
_NAMED_SHOWN = "."
_LISTED_WAITS = 3
_OPEN_STEPS_READ = 12
"""More than are listed, since loops are passed over."""


async def list_runs(snapshot: Snapshot, query: ListRuns) -> Page[RunSummary]:
    found = await Finder(snapshot, query.filter, read_place(query.page_token)).page(page_size(query.page_size))
    waits = await _waits(snapshot, [row.id for row in found.rows if row.ended_ms is None])
    runs = [replace(summarize(StoredRun(snapshot, row)), waiting_on=waits.get(row.id, [])) for row in found.rows]
    return Page(runs, write_place(found.next), found.searched_to_ms)


async def count_runs(snapshot: Snapshot, query: CountRuns) -> Count:
    return Count(*await Finder(snapshot, query.filter).count(query.limit))


async def export_runs(snapshot: Snapshot, query: ExportRuns) -> Page[Raw]:
    """Whole runs, already encoded, which is how their size is known."""
    finder = Finder(snapshot, query.filter, read_place(query.page_token), packs=True)
    found = await finder.page(min(page_size(query.page_size), _MAX_EXPORTED_RUNS))
    runs: list[Raw] = []
    size_bytes = 0
    for row in found.rows:
        runs.append(Raw(encode(await show_run(StoredRun(snapshot, row), with_steps=True))))
        size_bytes += len(runs[-1])
        if size_bytes >= MAX_PAGE_BYTES and row is not found.rows[-1]:
            return Page(runs, write_place(finder.place_after(row)))
    return Page(runs, write_place(found.next))


async def last_firings(snapshot: Snapshot, namespace: str) -> dict[str, Firing]:
    firings = {}
    for workflow, scheduled_ms, *columns in await snapshot.rows("firings", {"namespace": namespace}):
        row = RunRow._make(columns)
        firings[workflow] = Firing(scheduled_ms, summarize(StoredRun(snapshot, row)) if row.id else None)
    return firings


def read_place(token: str) -> Place | None:
    if not token:
        return None
    return Place(*read_token(token.removeprefix(_NAMED_SHOWN), tuple[Number, Key]), token.startswith(_NAMED_SHOWN))


def write_place(place: Place | None) -> str:
    return "" if place is None else _NAMED_SHOWN * place.named_shown + write_token(place.at_ms, place.id)


async def _waits(snapshot: Snapshot, runs: list[str]) -> dict[str, list[OpenWait]]:
    waits: defaultdict[str, list[OpenWait]] = defaultdict(list)
    for run, attempts, pool in await snapshot.rows("first_open_steps", [runs, _OPEN_STEPS_READ]) if runs else ():
        last = unpack(attempts, pool)[-1]
        if last.detail.waiting and not last.waits_for(WaitKind.LOOP) and len(waits[run]) < _LISTED_WAITS:
            waits[run].append(OpenWait(last.step, last.node, last.path, last.detail.waiting))
    return waits

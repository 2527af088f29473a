"""Lists of runs, newest first."""

from msgspec import Raw

from cauce.history.answers.paging import MAX_PAGE_BYTES, Key, Number, page_size, read_token, write_token
from cauce.history.answers.reads import Snapshot
from cauce.history.answers.runs import show_run, summarize
from cauce.history.answers.stored_run import StoredRun
from cauce.history.storage.rows import RunRow, as_key, encode
from cauce.history_client.queries import ExportRuns, ListRuns
from cauce.history_client.views import Firing, Page, RunSummary
from cauce.records.values import RunStatus

_MAX_EXPORTED_RUNS = 100


async def list_runs(snapshot: Snapshot, query: ListRuns) -> Page[RunSummary]:
    limit = page_size(query.page_size)
    found = await _find(snapshot, query, limit + 1, packs=False)
    return Page([summarize(run) for run in found[:limit]], _token(query, found, limit))


async def export_runs(snapshot: Snapshot, query: ExportRuns) -> Page[Raw]:
    """Whole runs, already encoded, which is how their size is known."""
    limit = min(page_size(query.page_size), _MAX_EXPORTED_RUNS)
    found = await _find(snapshot, query, limit + 1, packs=True)
    runs: list[Raw] = []
    size_bytes = 0
    for run in found[:limit]:
        runs.append(Raw(encode(await show_run(run, with_steps=True))))
        size_bytes += len(runs[-1])
        if size_bytes >= MAX_PAGE_BYTES:
            break
    return Page(runs, _token(query, found, len(runs)))


async def last_firings(snapshot: Snapshot, namespace: str) -> dict[str, Firing]:
    firings = {}
    for workflow, scheduled_ms, *columns in await snapshot.rows("firings", {"namespace": namespace}):
        row = RunRow._make(columns)
        firings[workflow] = Firing(scheduled_ms, summarize(StoredRun(snapshot, row)) if row.id else None)
    return firings


async def _find(snapshot: Snapshot, query: ListRuns, limit: int, *, packs: bool) -> list[StoredRun]:
    wanted = query.filter
    last_ms, last_id = read_token(query.page_token, tuple[Number, Key]) if query.page_token else (None, None)
    statuses = list(RunStatus) if wanted.error_type is None else [RunStatus.ERROR]
    parameters = {
        "statuses": [status.value for status in statuses if wanted.status in (None, status)],
        "namespace": wanted.namespace,
        "workflow": wanted.workflow and as_key(wanted.workflow),
        "error_type": wanted.error_type and as_key(wanted.error_type),
        "parent": wanted.parent and as_key(wanted.parent),
        "drafts": wanted.include_drafts,
        "since_ms": wanted.since_ms,
        "until_ms": wanted.until_ms,
        "ended_since_ms": wanted.ended_since_ms,
        "ended_until_ms": wanted.ended_until_ms,
        "last_ms": last_ms,
        "last_id": last_id,
        "limit": limit,
        "packs": packs,
    }
    if wanted.by_end:
        await snapshot.allow_sorting()
    rows = await snapshot.rows("ended_runs" if wanted.by_end else "runs", parameters)
    return [StoredRun(snapshot, RunRow._make(row)) for row in rows]


def _token(query: ListRuns, found: list[StoredRun], shown: int) -> str:
    if shown >= len(found):
        return ""
    last = found[shown - 1].row
    return write_token((last.ended_ms or 0) if query.filter.by_end else last.started_ms, last.id)

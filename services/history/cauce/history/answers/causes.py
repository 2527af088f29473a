"""Failed runs, grouped by why they failed."""

from typing import Any

from cauce.history.answers.finding import Finder
from cauce.history.answers.reads import Snapshot
from cauce.history.storage.rows import decode_head
from cauce.history_client.queries import ListCauses
from cauce.history_client.views import Cause, Causes
from cauce.records.values import RunStatus

MAX_FAILURES = 200_000
MAX_CAUSES = 100


async def list_causes(snapshot: Snapshot, query: ListCauses) -> Causes:
    wanted = query.filter
    if wanted.status not in (None, RunStatus.ERROR) or wanted.waiting_at is not None:
        return Causes([], True)
    finder = Finder(snapshot, wanted)
    await finder.prepare()
    await snapshot.allow_sorting()
    needs_runs = any(each is not None for each in (wanted.search, wanted.trigger, wanted.parent, wanted.runs))
    [(complete, *_), *_] = rows = await finder.ask(
        "causes", limit=MAX_FAILURES, causes=MAX_CAUSES, needs_runs=needs_runs or bool(wanted.tags)
    )
    return Causes([_cause(*row[1:]) for row in rows if row[1] is not None], complete)


def _cause(*columns: Any) -> Cause:
    *fields, head = columns
    failure = head and decode_head(head).failure
    fields.append(failure.message if failure else "")
    return Cause(*fields)

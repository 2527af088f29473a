"""The runs that an operation is to act on, and the instants that a backfill is to leave out."""

from cauce.history.answers.finding import Finder
from cauce.history.answers.lists import read_place, write_place
from cauce.history.answers.paging import page_size
from cauce.history.answers.reads import Snapshot
from cauce.history.storage.rows import RunRow, as_key, decode_head, decode_origin
from cauce.history_client.queries import FindInstants, SelectRuns
from cauce.history_client.views import Selected, Selection
from cauce.records.values import RunStatus


async def select_runs(snapshot: Snapshot, query: SelectRuns) -> Selection:
    found = await Finder(snapshot, query.filter, read_place(query.page_token)).page(page_size(query.page_size))
    parents = {row.id: row.parent for row in found.rows if row.parent is not None and _is_waited_for(row)}
    matching: set[str] = set()
    if query.by_family and parents:
        matching = {row.id for row in await Finder(snapshot, query.filter).among(list(set(parents.values())))}
    runs = [row for row in found.rows if parents.get(row.id) not in matching]
    selected = [Selected(row.id, RunStatus(row.status), row.id in parents) for row in runs]
    return Selection(selected, len(found.rows) - len(runs), write_place(found.next))


def _is_waited_for(child: RunRow) -> bool:
    origin = decode_head(child.head).origin
    parent = decode_origin(origin).parent if isinstance(origin, bytes) else None
    return parent is not None and parent.waits


async def instants_run(snapshot: Snapshot, query: FindInstants) -> list[int]:
    wanted = {"workflow": as_key(query.workflow), "trigger": query.trigger, "instants": query.instants_ms}
    return [ms for (ms,) in await snapshot.rows("instants_run", wanted)]

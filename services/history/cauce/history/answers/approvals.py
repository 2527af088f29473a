"""The open approvals, oldest first."""

from msgspec import Raw

from cauce.history.answers.paging import MAX_PAGE_BYTES, Key, Number, page_size, read_token, write_token
from cauce.history.answers.reads import Snapshot
from cauce.history.storage.rows import as_key
from cauce.history_client.queries import CountApprovals, ListApprovals
from cauce.history_client.views import Page


async def list_approvals(snapshot: Snapshot, query: ListApprovals) -> Page[tuple[str, Raw]]:
    limit = page_size(query.page_size)
    last_ms, last_id = read_token(query.page_token, tuple[Number, Key]) if query.page_token else (0, "")
    wanted = {"workflow": query.workflow and as_key(query.workflow), "run": query.run and as_key(query.run)}
    place = {"last_ms": last_ms, "last_id": last_id, "limit": limit + 1, "bytes": MAX_PAGE_BYTES}
    rows = await snapshot.rows("approvals", wanted | place | {"namespace": query.namespace})
    shown = [row for row in rows[:limit] if row[2] is not None]
    token = write_token(shown[-1][1], shown[-1][0]) if len(shown) < len(rows) else ""
    return Page([(id, Raw(approval)) for id, _, approval in shown], token)


async def count_approvals(snapshot: Snapshot, query: CountApprovals) -> dict[str, int]:
    return dict(await snapshot.rows("approval_counts", {"namespace": query.namespace}))
